"""The ratio of successive terms of a series, read from the gamma functions in its term."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy import S
from sympy.logic.boolalg import Boolean

from symz.algebra import negative, positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import coefficients, depends, exp_of, is_natural, linear
from symz.closed_forms.site import Site
from symz.closed_forms.values.special import as_gammas
from symz.core.construct import add, div, mul, neg, power_of, sub
from symz.core.logic import all_of
from symz.core.subexpressions import has

LARGEST_SLOPE = 6


def ratio_of(rate: sp.Expr) -> sp.Expr:
    return exp_of(neg(rate))


def inside_circle(site: Site, z: sp.Expr) -> Boolean:
    """The condition |z| < 1."""
    if isinstance(z, sp.exp):
        return negative(z.exp)
    signs = site.context.signs(z)
    return all_of(*(positive(sub(1, mul(side, z))) for side in (1, -1) if side in signs))


@dataclass(frozen=True)
class HypergeometricTerm:
    """core(n) * polynomial(n), where core is a multiple of z**n times each gamma(intercept + slope*n)**power.

    `may_stop` says that a pole of some gamma function is no pole of the term: the series may end there instead.
    `zeros` has the gamma functions that truly divide the term, each with the argument of the one above it in the same
    function. A pole below makes the term 0 only where that one has none: binomial(-1, 2) is 1.
    """

    core: sp.Expr
    polynomial: sp.Expr
    z: sp.Expr
    gammas: dict[tuple[sp.Expr, int], int]
    may_stop: bool
    zeros: dict[tuple[sp.Expr, int], sp.Expr]

    def arguments(self, n: sp.Expr) -> list[tuple[sp.Expr, int, int]]:
        """(argument at n, slope, power) of each gamma function."""
        return [
            (flat(add(intercept, mul(slope, n))), slope, power) for (intercept, slope), power in self.gammas.items()
        ]

    def series(self, start: sp.Expr, step: int = 1) -> tuple[list[sp.Expr], list[sp.Expr], sp.Expr]:
        """The upper and lower parameters and the argument of the series of core(start + step*k)/core(start)."""
        upper, z = [S.One], self.z**step
        lower: list[sp.Expr] = []
        for argument, slope, power in self.arguments(start):
            slope *= step
            # gamma(a + m*k) is a product of m rising factorials; for m < 0 they go below, by reflection.
            first = argument if slope > 0 else 1 - argument
            indices = [flat(div(add(first, j), abs(slope))) for j in range(abs(slope))]
            (upper if slope * power > 0 else lower).extend(indices * abs(power))
            z = mul(z, power_of(slope, slope * power))
        for index in list(upper):
            if index in lower:
                upper.remove(index)
                lower.remove(index)
        return upper, lower, factored(z)


def read_term(site: Site) -> HypergeometricTerm | None:
    """None unless the ratio of successive terms is a rational function with known zeros and poles."""
    form, n = site.form, site.x
    if not (rates := form.rates(1)):
        return None
    gammas: dict[tuple[sp.Expr, int], int] = {}
    zeros: dict[tuple[sp.Expr, int], sp.Expr] = {}
    core, polynomial = [form.scale, exp_of(sub(form.offset, mul(rates[0], n)))], []
    for base, power in form.powers.items():
        sign, function = base.as_coeff_Mul()
        if is_natural(power) and coefficients(base, n):
            polynomial.append(power_of(base, power))
            continue
        if line := linear(base, n):
            if site.vanishes(line[1]):
                return None
            parts = [(n + line[0] / line[1] + 1, 1), (n + line[0] / line[1], -1)]
        elif not (parts := as_gammas(function) or []):
            return None
        is_function = not line
        core.append(power_of(base, power))
        for argument, side in parts:
            if depends(argument := flat(argument), n):
                line = linear(argument, n)
                if not (line and power.is_Integer and line[1].is_Integer and abs(line[1]) <= LARGEST_SLOPE):
                    return None
                key = factored(line[0]), int(line[1])
                gammas[key] = gammas.get(key, 0) + side * int(power)
                if is_function and side * power < 0:
                    zeros[key] = _above(function, parts, argument) if side < 0 else S.One
    gammas = {key: power for key, power in gammas.items() if power}
    may_stop = any(slope < 0 for _, slope in gammas) or has(site.expr, sp.RisingFactorial, sp.FallingFactorial)
    return HypergeometricTerm(mul(*core), mul(*polynomial), ratio_of(rates[0]), gammas, may_stop, zeros)


def _above(function: sp.Expr, parts: list[tuple[sp.Expr, int]], below: sp.Expr) -> sp.Expr:
    """A binomial coefficient is 0 at a negative lower index, whatever the upper one is."""
    if isinstance(function, sp.binomial) and below == flat(function.args[1] + 1):
        return S.One
    return sp.Min(*(flat(argument) for argument, side in parts if side > 0))
