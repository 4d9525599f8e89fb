"""Users' numbers and formulas, as exact SymPy objects."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, cmp_to_key
from typing import Any

import mpmath
import sympy as sp

from symz.core.errors import BadInput, TooLarge

_MOST_BITS, _LARGEST_FACTORIAL = 10**7, 2 * 10**5
_UNEVALUATED = (sp.Rel, sp.log, sp.gamma, sp.erf, sp.erfc, sp.cosh, sp.sinh, sp.sin, sp.cos, sp.Abs, sp.Piecewise)
_ORDER = cmp_to_key(sp.Basic.compare)
_FACTORIALS = (sp.gamma, sp.factorial, sp.binomial, sp.loggamma, sp.RisingFactorial)


def exact(value: Any) -> Any:
    """`value` as a SymPy object in which each float is the decimal that was typed. Text is never evaluated."""
    if isinstance(value, float) and math.isfinite(value):
        return sp.Rational(*Decimal(repr(float(value))).as_integer_ratio())
    try:
        expr = sp.sympify(value, strict=True)
    except sp.SympifyError:
        hint = " Typed maths goes through symz.parse." if isinstance(value, str) else ""
        raise BadInput(f"Expected a number or a SymPy expression, not {type(value).__name__}.{hint}") from None
    floats = expr.atoms(sp.Float)
    return expr.xreplace({number: _decimal(number) for number in floats}) if floats else expr


def _decimal(number: sp.Float) -> sp.Rational:
    # A double's shortest round-trip text is what was typed; a longer Float prints its own digits.
    is_double = number._prec <= 53 and mpmath.mpf(float(number)) == mpmath.mpf(number._mpf_)
    return sp.Rational(repr(float(number)) if is_double else str(number))


def last_place(number: sp.Float) -> sp.Rational:
    """The most that one unit in the last printed digit of a float can be, relative to its size."""
    return sp.Rational(10, 10 ** mpmath.libmp.prec_to_dps(number._prec))


def substituted(expr: sp.Basic, values: Mapping[Any, Any]) -> Any:
    """`expr` with `values` put in all at once. Refuses an exact number too long to hold, as 2**(10**9) is."""
    if expr in values:
        return values[expr]
    if bound := [limit[0] for limit in getattr(expr, "limits", ()) if limit[0] in values]:
        values = {key: value for key, value in values.items() if key not in bound}
    args = tuple(substituted(arg, values) for arg in expr.args)
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if all(arg.is_Rational for arg in args):
        if expr.is_Pow and abs(args[1]) * (max(abs(args[0].p), args[0].q).bit_length() - 1) > _MOST_BITS:
            raise TooLarge(f"{args[0]}^{args[1]} has too many digits to hold exactly.")
        if isinstance(expr, _FACTORIALS) and min(map(abs, args)) > _LARGEST_FACTORIAL:
            raise TooLarge(f"{expr.func} of {args[-1]} has too many digits to hold exactly.")
    try:
        return expr.func(*args)
    except TypeError:
        raise BadInput(f"{expr} is not real at these values.") from None


def renamed(expr: sp.Basic, twins: Mapping[Any, Any], settle: bool) -> Any:
    """`expr` with symbols swapped for others that differ only in their assumptions.

    Evaluating every node again, as `xreplace` does, is a large part of a simple question's time. So only
    with `settle` are those nodes evaluated that new assumptions can change, such as |x| and sqrt(x**2).
    """

    @cache
    def walk(node: sp.Basic) -> tuple[sp.Basic, bool]:
        if node in twins or not node.args:
            return twins.get(node, node), False
        args, changes = zip(*map(walk, node.args), strict=True)
        if all(new is old for new, old in zip(args, node.args, strict=True)):
            return node, False
        if not any(changes):
            if node.is_Add or node.is_Mul:
                start = int(args[0].is_Number)
                return node.func._from_args((*args[:start], *sorted(args[start:], key=_ORDER)), True), False
            is_plain = isinstance(node, sp.exp) and not node.has(sp.log) or node.is_Pow and node.exp.is_Integer
            if is_plain or (not settle and (node.is_Pow or isinstance(node, _UNEVALUATED))):
                return node.func(*args, evaluate=False), False
        rebuilt = node.func(*args)
        return rebuilt, rebuilt.func is not node.func or set(rebuilt.args) != set(args)

    return walk(expr)[0] if twins else expr
