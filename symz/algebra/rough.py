"""Quick floating-point values, for guesses that are then checked or that cannot make an answer wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import sympy as sp
from mpmath.libmp import NoConvergence

from symz.algebra.formula import Opaque

_FUNCTIONS: dict[type, Callable[..., float]] = {
    sp.Add: lambda *terms: math.fsum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: math.pow,
    sp.Abs: abs,
    sp.Max: max,
    sp.Min: min,
    sp.ceiling: math.ceil,
    sp.factorial: lambda x: math.gamma(x + 1),
}
_IN_MATH = "exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf erfc gamma floor"
_FUNCTIONS.update((getattr(sp, name), getattr(math, name)) for name in _IN_MATH.split())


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
    if function := _FUNCTIONS.get(expr.func):
        return function(*(_value(arg, point) for arg in expr.args))
    if expr.has(sp.Integral, sp.Sum, sp.Product, sp.hyper, sp.meijerg, Opaque):
        return math.nan
    return float(expr.xreplace({symbol: sp.Float(point[symbol]) for symbol in expr.free_symbols}))
