"""Weights with an elementary antiderivative: a polynomial times an exponential, and one power of a linear function."""

from __future__ import annotations

import sympy as sp
from sympy import S

from symz.algebra import negative, positive
from symz.algebra.sizes import raised
from symz.algebra.terms import distributed, exp_of, linear
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site
from symz.core.construct import add, call, div, mul, power_of, sub
from symz.core.subexpressions import is_whole

EVALUATE = "An antiderivative is {antiderivative}; evaluate it at the ends."


@rule(Priority.KERNEL, quick=True, exponent=[])
def linear_power(site: Site) -> Found | None:
    form = site.form
    powers = form.powers
    if len(powers) != 1:
        return None
    [(base, power)] = powers.items()
    line = linear(base, site.x)
    if line is None or site.vanishes(line[1]):
        return None
    slope, shape = line[1], add(power, 1)
    edges = [site.at(base, end) for end in site.ends if not end.is_infinite]
    if not edges:
        return site.diverges("power", "A power cannot be integrable both in the tails of {x} and at its zero.")
    needs = [Need(negative(shape), "The tail falls no faster than 1/{x}.")] if len(edges) == 1 else []
    if power.is_Integer and power < 0:
        apart = positive(
            edges[0] * (edges[1] if len(edges) == 2 else slope if not site.axis.low.is_infinite else -slope)
        )
        needs.append(Need(apart, "The pole where {base} vanishes lies in the range."))
    elif not power.is_Integer:
        if site.sign_inside(base) != 1 and not (is_whole(power) and site.knows(positive(shape))):
            return None
        if any(site.vanishes(edge) for edge in edges):
            needs.append(Need(positive(shape), "Too much mass piles up where {base} vanishes."))
    may_converge = site.context.possible(*(need.condition for need in needs))
    is_logarithm = may_converge and len(edges) == 2 and 0 not in edges and site.vanishes(shape)
    if not may_converge:
        value = S.Infinity
    elif is_logarithm:
        value = div(mul(form.constant, call(sp.log, div(edges[1], edges[0]))), slope)
    else:
        ends = [(side, site.at(base, end)) for side, end in zip((-1, 1), site.ends, strict=True) if not end.is_infinite]
        rise = add(*(mul(side, raised(edge, shape)) for side, edge in ends if edge != 0))
        value = mul(form.constant, div(rise, mul(slope, shape)))

    def antiderivative() -> sp.Expr:
        return form.constant * (sp.log(base) / slope if is_logarithm else base**shape / (slope * shape))

    return site.found("power", EVALUATE, value, needs, antiderivative=antiderivative, base=base)


@rule(Priority.ELEMENTARY, quick=True, exponent=[1])
def exponential_polynomial(site: Site) -> Found | None:
    form, x, (low, high) = site.form, site.x, site.ends
    if (polynomial := form.polynomial()) is None:
        return None
    rate = form.rate(1)
    tails = [(high, positive(rate)), (low, negative(rate))]
    needs = [
        Need(falls, f"The weight does not decay as {{x}} goes to {{{name}}}.")
        for (end, falls), name in zip(tails, ("high", "low"), strict=True)
        if end.is_infinite
    ]
    if rate == 0 or (not needs and site.vanishes(rate)):
        factor = add(*(div(mul(c, power_of(x, k + 1)), k + 1) for k, c in enumerate(polynomial)))
    else:
        parts, carried = [], S.Zero
        for k in reversed(range(len(polynomial))):
            carried = distributed(div(sub(mul(k + 1, carried), polynomial[k]), rate))
            parts.append(mul(carried, power_of(x, k)))
        factor = add(*parts)
    exponent = sub(form.offset, mul(rate, x))
    ends = [(side, end) for side, end in ((-1, low), (1, high)) if not end.is_infinite]
    value = mul(
        form.scale, add(*(mul(side, site.at(factor, end), exp_of(site.at(exponent, end))) for side, end in ends))
    )
    names = {"antiderivative": lambda: form.scale * factor * exp_of(exponent), "low": low, "high": high}
    return site.found("exponential", EVALUATE, value, needs, **names)
