"""Quick floating-point values, for guesses that are then checked or that cannot make an answer wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import sympy as sp
from mpmath.libmp import NoConvergence

from symz.algebra.formula import Opaque
from symz.functions import record_of

_OPERATIONS: dict[type, Callable[..., float]] = {
    sp.Add: lambda *terms: math.fsum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: math.pow,
    sp.Max: max,
    sp.Min: min,
}


def rough(expr: sp.Expr, point: Mapping[sp.Expr, float]) -> float:
    """The value of `expr` at `point`, or nan where it is not a real double."""
    try:
        return _value(expr, point)
    except (ArithmeticError, ValueError, TypeError, NoConvergence):
        return math.nan


def _value(expr: sp.Expr, point: Mapping[sp.Expr, float]) -> float:
    if expr.is_Rational:
        return expr.p / expr.q
    if expr.is_Symbol:
        return point[expr]
    if function := _OPERATIONS.get(expr.func) or record_of(expr).double:
        return function(*(_value(arg, point) for arg in expr.args))
    if expr.has(sp.Integral, sp.Sum, sp.Product, sp.hyper, sp.meijerg, Opaque):
        return math.nan
    return float(expr.xreplace({symbol: sp.Float(point[symbol]) for symbol in expr.free_symbols}))
