"""Weights with an elementary antiderivative: a polynomial times an exponential, and one power of a linear function."""

from __future__ import annotations

import sympy as sp
from sympy import S

from symz.algebra import negative, positive
from symz.algebra.sizes import raised
from symz.algebra.terms import exp_of, linear
from symz.closed_forms.rules import Stage, rule
from symz.closed_forms.site import Found, Need, Site

EVALUATE = "An antiderivative is {antiderivative}; evaluate it at the ends."


@rule(Stage.KERNEL, quick=True)
def linear_power(site: Site) -> Found | None:
    form = site.form
    powers = form.powers
    if form.exponent or len(powers) != 1:
        return None
    [(base, power)] = powers.items()
    line = linear(base, site.x)
    if line is None or site.vanishes(line[1]):
        return None
    slope, shape = line[1], power + 1
    edges = [site.at(base, end) for end in site.ends if not end.is_infinite]
    if not edges:
        return site.diverges("power", "A power cannot be integrable both in the tails of {x} and at its zero.")
    needs = [Need(negative(shape), "The tail falls no faster than 1/{x}.")] * (len(edges) == 1)
    if power.is_Integer and power < 0:
        apart = positive(
            edges[0] * (edges[1] if len(edges) == 2 else slope if not site.axis.low.is_infinite else -slope)
        )
        needs.append(Need(apart, "The pole where {base} vanishes lies in the range."))
    elif not power.is_Integer:
        if site.sign_inside(base) != 1 and not (power.is_integer and site.knows(positive(shape))):
            return None
        if any(site.vanishes(edge) for edge in edges):
            needs.append(Need(positive(shape), "Too much mass piles up where {base} vanishes."))
    antiderivative = base**shape / (slope * shape)
    if not site.context.possible(sp.And(*(need.condition for need in needs))):
        return site.found("power", EVALUATE, S.Infinity, needs, antiderivative=antiderivative, base=base)
    if len(edges) == 2 and 0 not in edges and site.vanishes(shape):
        antiderivative, value = sp.log(base) / slope, sp.log(edges[1] / edges[0]) / slope
    else:
        ends = [(side, site.at(base, end)) for side, end in zip((-1, 1), site.ends, strict=True) if not end.is_infinite]
        value = sp.Add(*(side * raised(edge, shape) for side, edge in ends if edge != 0)) / (slope * shape)
    antiderivative *= form.constant
    return site.found("power", EVALUATE, form.constant * value, needs, antiderivative=antiderivative, base=base)


@rule(Stage.ELEMENTARY, quick=True)
def exponential_polynomial(site: Site) -> Found | None:
    form, x, (low, high) = site.form, site.x, site.ends
    rates = form.rates(1)
    if not rates or (polynomial := form.polynomial()) is None:
        return None
    [rate] = rates
    tails = [(high, positive(rate)), (low, negative(rate))]
    needs = [
        Need(falls, f"The weight does not decay as {{x}} goes to {{{name}}}.")
        for (end, falls), name in zip(tails, ("high", "low"), strict=True)
        if end.is_infinite
    ]
    if rate == 0 or (not needs and site.vanishes(rate)):
        factor = sp.Add(*(c * x ** (k + 1) / (k + 1) for k, c in enumerate(polynomial)))
    else:
        parts, carried = [], S.Zero
        for k in reversed(range(len(polynomial))):
            carried = sp.expand_mul(((k + 1) * carried - polynomial[k]) / rate, deep=False)
            parts.append(carried * x**k)
        factor = sp.Add(*parts)
    exponent = form.offset - rate * x
    ends = [(side, end) for side, end in ((-1, low), (1, high)) if not end.is_infinite]
    value = form.scale * sp.Add(*(side * site.at(factor, end) * exp_of(site.at(exponent, end)) for side, end in ends))
    antiderivative = form.scale * factor * exp_of(exponent)
    return site.found("exponential", EVALUATE, value, needs, antiderivative=antiderivative, low=low, high=high)
