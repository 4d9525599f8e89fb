"""The signs that an expression can take, read off its shape alone.

Points where an expression is undefined or complex do not count.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy as sp

from symz.algebra.constants import sign_of_constant
from symz.core.functions import sigmoid, softplus
from symz.core.sign_sets import ANY, EACH, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO, members, plus, times


class Shape(NamedTuple):
    """A function of its last argument: its signs at negative, zero and positive arguments, range and slope."""

    signs: tuple[int, int, int]
    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo
    slope: int = 0
    inverse: Callable[[sp.Expr], sp.Expr] | None = None


_ODD, _POSITIVE, _RIGHT_POSITIVE = (NEG, ZERO, POS), (POS, POS, POS), (ANY, ANY, POS)
_SEQUENCES = (sp.fibonacci, sp.lucas, sp.bell, sp.catalan)
_0, _1 = sp.S.Zero, sp.S.One

# The range of a strictly monotone function is open, except that of asin and acos.
SHAPES: dict[type, Shape] = {
    sp.exp: Shape(_POSITIVE, _0, sp.oo, 1, sp.log),
    sp.log: Shape((ANY, ANY, ANY), -sp.oo, sp.oo, 1, sp.exp),
    sp.sinh: Shape(_ODD, -sp.oo, sp.oo, 1, sp.asinh),
    sp.asinh: Shape(_ODD, -sp.oo, sp.oo, 1, sp.sinh),
    sp.tanh: Shape(_ODD, -_1, _1, 1, sp.atanh),
    sp.atanh: Shape(_ODD, -sp.oo, sp.oo, 1, sp.tanh),
    sp.atan: Shape(_ODD, -sp.pi / 2, sp.pi / 2, 1, sp.tan),
    sp.erf: Shape(_ODD, -_1, _1, 1),
    sp.erfi: Shape(_ODD, -sp.oo, sp.oo, 1),
    sp.erfc: Shape(_POSITIVE, _0, sp.Integer(2), -1),
    sigmoid: Shape(_POSITIVE, _0, _1, 1),
    softplus: Shape(_POSITIVE, _0, sp.oo, 1),
    sp.asin: Shape(_ODD, -sp.pi / 2, sp.pi / 2),
    sp.acos: Shape((POS, POS, NONNEG), _0, sp.pi),
    sp.acosh: Shape((NONNEG, NONNEG, NONNEG), _0),
    sp.cosh: Shape(_POSITIVE, _1),
    sp.sech: Shape(_POSITIVE, _0, _1),
    sp.coth: Shape((NEG, ANY, POS)),
    sp.csch: Shape((NEG, ANY, POS)),
    sp.sin: Shape((ANY, ZERO, ANY), -_1, _1),
    sp.cos: Shape((ANY, POS, ANY), -_1, _1),
    sp.Abs: Shape((POS, ZERO, POS), _0),
    sp.sign: Shape(_ODD, -_1, _1),
    sp.floor: Shape((NEG, ZERO, NONNEG)),
    sp.ceiling: Shape((NONPOS, ZERO, POS)),
    sp.frac: Shape((NONNEG, ZERO, NONNEG), _0, _1),
    sp.gamma: Shape((NONZERO, NONZERO, POS)),
    sp.factorial: Shape((NONZERO, POS, POS)),
    sp.factorial2: Shape((NONZERO, POS, POS)),
    sp.besselk: Shape(_RIGHT_POSITIVE),
    sp.expint: Shape(_RIGHT_POSITIVE),
    sp.uppergamma: Shape(_RIGHT_POSITIVE),
    sp.elliptic_k: Shape(_POSITIVE, _0),
    sp.LambertW: Shape((NEG, ANY, ANY)),
}


@lru_cache(maxsize=1 << 16)
def evident_signs(expr: sp.Expr) -> int:
    """The signs that are left by the symbols' own assumptions."""
    if expr.is_Rational:
        return POS if expr.p > 0 else NEG if expr.p else ZERO
    if expr.is_Symbol or expr.is_Number or expr.is_Indexed:
        known = (expr.is_extended_negative, expr.is_zero, expr.is_extended_positive)
        return sum(sign for sign, possible in zip(EACH, known, strict=True) if possible is not False) or ANY
    signs = composed_signs(expr, evident_signs)
    return _sign_of_number(expr) & signs or signs if signs not in EACH and expr.is_number else signs


def composed_signs(expr: sp.Expr, signs_of: Callable[[sp.Expr], int]) -> int:
    """The signs of `expr`, given those of its parts."""
    if expr.is_Add:
        return reduce(plus, map(signs_of, expr.args))
    if expr.is_Mul:
        return reduce(times, map(signs_of, expr.args))
    if expr.is_Pow:
        return _power_signs(signs_of(expr.base), expr.exp, signs_of)
    if expr.func is sp.log:
        return signs_of(expr.args[0] - 1)
    if shape := SHAPES.get(expr.func):
        if shape.signs == _POSITIVE:
            return POS
        inner = signs_of(expr.args[-1])
        return reduce(int.__or__, (signs for sign, signs in zip(EACH, shape.signs, strict=True) if sign & inner))
    if isinstance(expr, sp.Max | sp.Min):
        pick = max if isinstance(expr, sp.Max) else min
        return reduce(lambda a, b: sum({pick(s, t) for s in members(a) for t in members(b)}), map(signs_of, expr.args))
    if isinstance(expr, sp.Piecewise):
        return reduce(int.__or__, (signs_of(value) for value, _ in expr.args))
    if isinstance(expr, sp.KroneckerDelta) or (isinstance(expr, sp.Heaviside) and signs_of(expr.args[1]) & NEG == 0):
        return NONNEG
    if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
        return _total_signs(expr)
    if isinstance(expr, sp.binomial) and expr.args[1].is_integer and expr.args[0].is_integer:
        needs = positive_when(expr)
        return (
            POS if all(signs_of(part) == POS for part, _ in needs) else ANY if signs_of(expr.args[0]) & NEG else NONNEG
        )
    if isinstance(expr, sp.harmonic) or (isinstance(expr, _SEQUENCES) and len(expr.args) == 1):
        place = signs_of(expr.args[0]) if expr.args[0].is_integer else ANY
        return ANY if place & NEG else place if isinstance(expr, sp.harmonic | sp.fibonacci) else POS
    if isinstance(expr, sp.besseli) and expr.args[0].is_Integer and expr.args[0] != 0:
        return _power_signs(signs_of(expr.args[1]), abs(expr.args[0]), signs_of)
    needs = positive_when(expr)
    return POS if needs and all(signs_of(part) & ~mask == 0 for part, mask in needs) else ANY


def positive_when(expr: sp.Expr) -> list[tuple[sp.Expr, int]]:
    """Signs of other expressions that together make a special function positive; empty if none are known."""
    args = expr.args
    if isinstance(expr, sp.beta | sp.lowergamma):
        return [(args[0], POS), (args[-1], POS)]
    if isinstance(expr, sp.binomial):
        return [(args[0] + 1, POS), (args[1] + 1, POS), (args[0] - args[1] + 1, POS)]
    if isinstance(expr, sp.RisingFactorial):
        return [(args[0], POS), (args[0] + args[1], POS)]
    if isinstance(expr, sp.FallingFactorial):
        return [(args[0] + 1, POS), (args[0] - args[1] + 1, POS)]
    if isinstance(expr, sp.besseli):
        return [(_1, POS)] if args[0] == 0 else [(args[0] + 1, POS), (args[1], POS)]
    if isinstance(expr, sp.zeta):
        return [(args[0] - 1, POS), *((shift, POS) for shift in args[1:])]
    if isinstance(expr, sp.chebyshevt | sp.chebyshevu | sp.legendre):
        return [(args[0], NONNEG), (args[1] - 1, NONNEG)]
    if isinstance(expr, sp.polylog):
        return [(args[1], POS), (1 - args[1], POS)]
    if isinstance(expr, sp.hyper):
        return [*((index, POS) for index in (*expr.ap, *expr.bq)), (expr.argument, NONNEG)]
    return []


def _power_signs(base: int, power: sp.Expr, signs_of: Callable[[sp.Expr], int]) -> int:
    signs = base & POS
    if base & NEG:
        if power.is_integer:
            signs |= POS if power.is_even else NEG if power.is_odd else NONZERO
        elif not power.is_number:
            signs |= NONZERO
    if base & ZERO:
        exponent = signs_of(power)
        signs |= (ZERO if exponent & POS else 0) | (POS if exponent & ZERO else 0)
    return signs or ANY


def _total_signs(total: sp.Expr) -> int:
    signs = evident_signs(total.function)
    if signs & NEG or isinstance(total, sp.Product):
        return ANY if signs & NEG else signs | POS
    if any(len(limit) != 3 for limit in total.limits):
        return ANY
    gap = 0 if isinstance(total, sp.Integral) else 1
    lengths = [evident_signs(high - low + gap) for _, low, high in total.limits]
    return POS if signs == POS and set(lengths) == {POS} else NONNEG


def _sign_of_number(number: sp.Expr) -> int:
    return {-1: NEG, 0: ZERO, 1: POS, None: ANY}[sign_of_constant(number)]
