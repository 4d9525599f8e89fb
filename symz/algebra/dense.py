"""Whether an expression is small enough for SymPy's own algorithms, which write polynomials densely.

SymPy reads exp(-(x - 5000)^2) as a polynomial of degree 25,000,000 in e, and its greatest common divisor then packs
that into one integer. A call that works on such an integer cannot be interrupted, so the degree is judged first.

Examples
--------
>>> x = sp.Symbol("x")
>>> is_small((x**2 - 1) / (x - 1)), is_small((x**10**9 - 1) / (x - 1))
(True, False)
"""

from __future__ import annotations

import math

import sympy as sp

_MOST_DEGREE, _MOST_COEFFICIENTS = 1000, 100_000


def is_small(*exprs: sp.Expr) -> bool:
    """Whether the `exprs` have modest degrees, as fractions of polynomials in their symbols, powers and functions."""
    degrees = _degrees(sp.Mul(*exprs, evaluate=False)).values()
    return max(degrees, default=0) <= _MOST_DEGREE and sum(map(math.log, degrees)) <= math.log(_MOST_COEFFICIENTS)


def _degrees(expr: sp.Basic) -> dict[sp.Basic, int]:
    """A bound on the degree in each generator, within the arguments of functions too, since SymPy expands those."""
    if expr.is_Number:
        return {}
    if expr.is_Pow or isinstance(expr, sp.exp):
        base, exponent = expr.base, expr.exp
        times = max(_height(exponent), 1)
        inner = _degrees(base) or {base: 1}
        return _degrees(exponent) | {generator: degree * times for generator, degree in inner.items()}
    found = {} if expr.is_Add or expr.is_Mul else {expr: 1}
    for argument in expr.args:
        for generator, degree in _degrees(argument).items():
            before = found.get(generator, 0)
            found[generator] = before + degree if expr.is_Mul else max(before, degree)
    return found


def _height(exponent: sp.Expr) -> int:
    """A bound on the numerators in an exponent, once it is multiplied out."""
    if exponent.is_Rational:
        return abs(exponent.p)
    if exponent.is_Add or exponent.is_Mul:
        return (sum if exponent.is_Add else math.prod)(map(_height, exponent.args))
    if exponent.is_Pow and exponent.exp.is_Integer and exponent.exp > 0:
        return _height(exponent.base) ** min(int(exponent.exp), 64)
    return 1
