"""A gamma or beta kernel times a hypergeometric function: expand that in powers and integrate each term.

The kernel's moments are ratios of gamma functions, so the result is again a hypergeometric series.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import S, oo

from symz.algebra import positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import CONSTANT, by_degree, depends, is_natural, join, monomial, terms
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site
from symz.closed_forms.values.hypergeometric import hypergeometric
from symz.closed_forms.values.special import beta
from symz.core.construct import exp, mul, sqrt
from symz.core.subexpressions import atoms
from symz.weight.form import Form

HALF = S.Half
LARGEST_STRIDE = 3


class PowerSeries(NamedTuple):
    """factor * y**lead * pFq(upper; lower; scale * y**stride)."""

    factor: sp.Expr
    lead: sp.Expr
    upper: list[sp.Expr]
    lower: list[sp.Expr]
    scale: sp.Expr
    stride: int


def _bessel(sign: int, v: sp.Expr) -> PowerSeries:
    return PowerSeries(2**-v / sp.gamma(v + 1), v, [], [v + 1], S(sign) / 4, 2)


def _bessel_squared(sign: int, v: sp.Expr) -> PowerSeries:
    return PowerSeries(4**-v / sp.gamma(v + 1) ** 2, 2 * v, [v + HALF], [v + 1, 2 * v + 1], S(sign), 2)


# Each pair differs by the sign of the series' argument.
_PAIRS: dict[tuple[type, type, int], Callable[..., PowerSeries]] = {
    (sp.cosh, sp.cos, 1): lambda sign: PowerSeries(1, 0, [], [HALF], S(sign) / 4, 2),
    (sp.sinh, sp.sin, 1): lambda sign: PowerSeries(1, 1, [], [3 * HALF], S(sign) / 4, 2),
    (sp.sinh, sp.sin, 2): lambda sign: PowerSeries(1, 2, [1], [2, 3 * HALF], sign, 2),
    (sp.besseli, sp.besselj, 1): _bessel,
    (sp.besseli, sp.besselj, 2): _bessel_squared,
    (sp.erfi, sp.erf, 1): lambda sign: PowerSeries(2 / sqrt(sp.pi), 1, [HALF], [3 * HALF], sign, 2),
    (sp.atanh, sp.atan, 1): lambda sign: PowerSeries(1, 1, [1, HALF], [3 * HALF], sign, 2),
    (sp.asin, sp.asinh, 1): lambda sign: PowerSeries(1, 1, [HALF, HALF], [3 * HALF], sign, 2),
    (sp.Shi, sp.Si, 1): lambda sign: PowerSeries(1, 1, [HALF], [3 * HALF, 3 * HALF], S(sign) / 4, 2),
}
_SINGLES: dict[type, Callable[..., PowerSeries]] = {
    sp.exp: lambda: PowerSeries(1, 0, [], [], 1, 1),
    sp.elliptic_k: lambda: PowerSeries(sp.pi / 2, 0, [HALF, HALF], [1], 1, 1),
    sp.elliptic_e: lambda: PowerSeries(sp.pi / 2, 0, [-HALF, HALF], [1], 1, 1),
    sp.lowergamma: lambda a: PowerSeries(1 / a, a, [a], [a + 1], -1, 1),
    sp.hyper: lambda upper, lower: PowerSeries(1, 0, list(upper), list(lower), 1, 1),
}


def _series(base: sp.Expr, power: sp.Expr, x: sp.Symbol) -> tuple[PowerSeries, sp.Expr] | None:
    """The series of base**power, and its variable y."""
    sign, base = base.as_coeff_Mul()
    if sign != 1:
        found = _series(base, power, x) if power.is_Integer else None
        return found and (found[0]._replace(factor=found[0].factor * sign**power), found[1])
    if base.is_Add:
        return _sum_as_series(base, power, x)
    if not isinstance(base, sp.Function) or any(depends(index, x) for index in base.args[:-1]):
        return None
    *indices, y = base.args
    for (plus, minus, its_power), series in _PAIRS.items():
        if base.func in (plus, minus) and power == its_power:
            return series(1 if base.func is plus else -1, *indices), y
    if power == 1 and isinstance(base, sp.log):
        return PowerSeries(1, 1, [1, 1], [2], -1, 1), y - 1
    is_listed = power == 1 and base.func in _SINGLES and (base.func is not sp.elliptic_e or not indices)
    return (_SINGLES[base.func](*indices), y) if is_listed else None


def _sum_as_series(base: sp.Expr, power: sp.Expr, x: sp.Symbol) -> tuple[PowerSeries, sp.Expr] | None:
    """A binomial, or a function less its value at 0."""
    parts = dict(terms(base, x, True))
    level = parts.pop(CONSTANT, None)
    if level is None or len(parts) != 1:
        return None
    [((degree, rest), size)] = parts.items()
    if rest == 1:
        is_plain = not is_natural(power) and level.is_positive
        return (PowerSeries(level**power, 0, [-power], [], -1, 1), size / level * x**degree) if is_plain else None
    found = _series(rest, S.One, x) if degree == 0 and power == 1 else None
    if found is None or found[0].lead != 0 or size * found[0].factor != -level:
        return None
    (_, _, upper, lower, scale, stride), y = found
    factor = -level * scale * mul(*upper) / mul(*lower)
    return PowerSeries(factor, stride, [1, *(a + 1 for a in upper)], [2, *(b + 1 for b in lower)], scale, stride), y


@rule(Priority.TERMWISE)
def termwise(site: Site) -> Found | None:
    """A series on its circle of convergence is slow to evaluate, so it waits until the other rules have failed."""
    found = termwise_at_any_cost(site)
    return None if found and any(series.argument == 1 for series in atoms(found.value, sp.hyper)) else found


@rule(Priority.GENERAL)
def termwise_at_any_cost(site: Site) -> Found | None:
    form, x = site.form, site.x
    if site.axis.low != 0 or len(form.factors) + len(form.exponent) > 2:
        return None
    choices = [(base, power, form.without(base)) for base, power in form.factors.items()]
    if len(form.exponent) == 1 and site.axis.high is not oo:
        choices.append((exp(join(form.exponent, x)), S.One, replace(form, exponent={})))
    for base, power, kernel in choices:
        found = _series(base, power, x)
        argument = found and monomial(found[1], x)
        if found and argument and (answer := _integrate(site, kernel, found[0], *argument, base**power)):
            return answer
    return None


def _integrate(
    site: Site, kernel: Form, series: PowerSeries, size: sp.Expr, degree: sp.Expr, function: sp.Expr
) -> Found | None:
    high, step = site.axis.high, degree * series.stride
    if high is oo:
        powers = None if kernel.factors else by_degree(kernel.exponent)
        if not powers or len(powers) != 1:
            return None
        [(unit, slope)], b = powers.items(), None
    else:
        [(base, power)] = (
            kernel.factors.items() or [(1 - (site.x / high) ** step, S.Zero)]
            if len(kernel.factors) < 2
            else [(site.x, 0)]
        )
        powers = by_degree(terms(base, site.x, True))
        if kernel.exponent or not powers or len(powers) != 2 or 0 not in powers or site.at(base, high) != 0:
            return None
        unit, b = max(powers, key=bool), power + 1
    stride = factored(step / unit)
    if not (stride.is_Integer and 0 < stride <= LARGEST_STRIDE) or site.sign(unit) <= 0:
        return None
    if len(series.upper) + (stride if b is None else 0) > len(series.lower) + 1:
        return None
    if not site.knows(*map(positive, series.lower)) or (not S(series.lead).is_integer and site.sign(size) <= 0):
        return None
    a = factored((kernel.degree + 1 + degree * series.lead) / unit)
    upper, lower = [*series.upper, *((a + k) / stride for k in range(stride))], series.lower
    needs, z = [Need(positive(a))], series.scale * size**series.stride
    if b is None:
        needs.append(Need(positive(-slope)))
        front, z = sp.gamma(a) / (-slope) ** a, z * (stride / -slope) ** stride
    elif site.sign(powers[S.Zero]) > 0:
        needs.append(Need(positive(b)))
        front, z = powers[S.Zero] ** (b - 1) * high ** (a * unit) * beta(a, b), z * high**step
        lower = [*lower, *((a + b + k) / stride for k in range(stride))]
    else:
        return None
    known = site.assuming(*(need.condition for need in needs))
    if len(upper) > len(lower):
        if known.sign(factored(1 - z)) < 0:
            return None
        if known.sign(factored(1 - z)) == 0:
            z = S.One
            needs.append(Need(positive(flat(sum(lower) - sum(upper)))))
    if not known.context.possible(needs[-1].condition):
        return None
    total = hypergeometric(known.assuming(needs[-1].condition), upper, lower, z)
    value = kernel.constant * series.factor * size**series.lead * front / unit * total
    says = (
        "Expand {function} in powers of {x}. Each term is a {kind} integral, and their sum is a hypergeometric series."
    )
    return site.found("termwise", says, value, needs, function=function, kind="gamma" if b is None else "beta")
