"""A power of a quadratic: Student's kernel on the line, and its Mellin transform on the half-line."""

from __future__ import annotations

import sympy as sp
from sympy import S

from symz.algebra import negative, positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import coefficients, is_natural
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site, Span
from symz.closed_forms.values.hypergeometric import hypergeometric
from symz.closed_forms.values.special import beta
from symz.core.construct import div, mul, neg, power_of, sqrt, sub
from symz.core.subexpressions import is_whole

SLOW_TAIL = "The tail falls no faster than 1/{x}."


def _quadratic(site: Site) -> tuple[sp.Expr, list[sp.Expr], sp.Expr] | None:
    [(base, power)] = site.form.factors.items()
    polynomial = coefficients(base, site.x, 2)
    return (base, polynomial, power) if polynomial and len(polynomial) == 3 and not is_natural(power) else None


@rule(Priority.KERNEL, quick=True, over=Span.LINE, exponent=[], factors=1)
def student(site: Site) -> Found | None:
    if site.form.degree != 0 or (parts := _quadratic(site)) is None:
        return None
    base, (a, b, c), power = parts
    if not is_whole(power) and site.sign(c) < 0:
        return None
    lowest, shape = factored(sub(a, div(power_of(b, 2), mul(4, c)))), flat(sub(neg(power), S.Half))
    if -1 in site.context.signs(c):
        width = mul(power_of(c, power), power_of(factored(div(lowest, c)), neg(shape)))
    else:
        width = div(power_of(lowest, neg(shape)), sqrt(c))
    no_root = Need(
        positive(factored(sub(mul(4, a, c), power_of(b, 2)))), "The quadratic {base} is constant or has a real zero."
    )
    return site.found(
        "student",
        "Measured from {centre}, this is Student's kernel with {freedom} degrees of freedom: a beta integral.",
        mul(site.form.constant, width, beta(S.Half, shape)),
        [
            no_root if is_whole(power) or site.knows(no_root.condition) else Need(no_root.condition),
            Need(positive(shape), SLOW_TAIL),
        ],
        base=base,
        centre=lambda: factored(-b / (2 * c)),
        freedom=lambda: 2 * shape,
    )


@rule(Priority.SPECIAL, over=Span.HALF_LINE, exponent=[], factors=1)
def trinomial(site: Site) -> Found | None:
    """For k > -1, x**(s - 1)/(1 + 2*k*x + x**2)**p gives B(s, 2*p - s) 2F1(s, 2*p - s; p + 1/2; (1 - k)/2)."""
    if (parts := _quadratic(site)) is None:
        return None
    base, (a, b, c), power = parts
    if b == 0 or site.sign(a) <= 0 or site.sign(c) <= 0:
        return None
    near, far = site.form.degree + 1, flat(-2 * power - site.form.degree - 1)
    mean = sqrt(factored(a * c))
    needs = [Need(positive(near), "Too much mass piles up at {x} = 0."), Need(positive(far), SLOW_TAIL)]
    has_poles = site.knows(negative(power + S.Half)) and is_whole(power)
    needs.append(Need(positive(b + 2 * mean), "The quadratic {base} has a zero in the range." if has_poles else None))
    inner = site.assuming(*(need.condition for need in needs))
    series = hypergeometric(inner, [near, far], [S.Half - power], (1 - b / (2 * mean)) / 2)
    value = mul(site.form.constant, power_of(a, power), power_of(a / c, near / 2), beta(near, far), series)
    return site.found(
        "trinomial", "This is the Mellin transform of a power of the quadratic {base}.", value, needs, base=base
    )
