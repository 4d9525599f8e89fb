"""Partial fractions of a rational weight, with coefficients that may hold parameters."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import S

from symz.algebra.dense import is_small
from symz.algebra.rational import fraction
from symz.algebra.terms import coefficients, divisors
from symz.closed_forms.site import Site
from symz.core.construct import add, mul

LARGEST_DEGREE = 16


class Fraction(NamedTuple):
    """numerator/factor**order, where the numerator has the lower degree. Both are lists of coefficients."""

    numerator: list[sp.Expr]
    factor: list[sp.Expr]
    order: int


class PartialFractions(NamedTuple):
    polynomial: list[sp.Expr]
    fractions: list[Fraction]
    decay: int
    is_reduced: bool


def partial_fractions(site: Site, powers: dict[sp.Expr, sp.Expr]) -> PartialFractions | None:
    """Expand the product of `powers`, if it is rational with linear and quadratic denominators.

    The search forks where two factors meet or a degree drops. The weight falls like x**-decay, and `is_reduced` says
    that no choice of parameters lets the numerator cancel a pole or lose its leading term.
    """
    x = site.x
    lists = [coefficients(base, x, LARGEST_DEGREE) for base in powers]
    if not all(lists) or not all(p.is_Integer for p in powers.values()) or all(p > 0 for p in powers.values()):
        return None
    if sum(abs(p) * (len(c or []) - 1) for p, c in zip(powers.values(), lists, strict=True)) > 2 * LARGEST_DEGREE:
        return None
    if not all(map(is_small, powers)):
        return None
    top = mul(*(base**power for base, power in powers.items() if power > 0))
    below = {base: -int(power) for base, power in powers.items() if power < 0}
    (numerator, *bases), _ = sp.parallel_poly_from_expr([top, *below], x, composite=True, field=True)
    orders: dict[sp.Poly, int] = {}
    for base, power in zip(bases, below.values(), strict=True):
        if site.vanishes(base.LC()):
            return None
        numerator = numerator.quo_ground(base.LC() ** power)
        for factor, order in base.factor_list()[1]:
            orders[factor.monic()] = orders.get(factor.monic(), 0) + order * power
    if any(factor.degree() > 2 for factor in orders):
        return None
    denominator = sp.prod(factor**order for factor, order in orders.items())
    whole, remainder = numerator.div(denominator)
    fractions = []
    for factor, order in orders.items():
        share = (remainder * denominator.exquo(factor**order).invert(factor**order)).rem(factor**order)
        for k in range(order, 0, -1):
            share, digit = share.div(factor)
            if not digit.is_zero:
                fractions.append(Fraction(_listed(digit), _listed(factor), k))
    if any(site.vanishes(base) for part in fractions for value in part.numerator for base in divisors(value)):
        return None
    is_reduced = not top.free_symbols - {x} and not any(f.free_symbols - {x} for f in orders if top != 1)
    is_reduced &= numerator.gcd(denominator).degree() == 0
    return PartialFractions(_listed(whole), fractions, denominator.degree() - numerator.degree(), is_reduced)


def _listed(polynomial: sp.Poly) -> list[sp.Expr]:
    return [fraction(value) for value in reversed(polynomial.all_coeffs())]


def value_at(polynomial: list[sp.Expr], point: sp.Expr) -> sp.Expr:
    return add(*(c * point**k for k, c in enumerate(polynomial))) if polynomial else S.Zero
