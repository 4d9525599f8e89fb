"""Factors that are bounded on sight."""

from __future__ import annotations

import sympy as sp

from symz.algebra.signs import evident_signs
from symz.core.sign_sets import NEG, POS


def is_bounded(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> bool:
    """Whether the shape of `expr` shows that its absolute value is bounded."""
    if not expr.has(*variables) or isinstance(expr, sp.sin | sp.cos | sp.erf | sp.erfc | sp.tanh | sp.atan):
        return True
    if isinstance(expr, sp.Heaviside | sp.sign | sp.KroneckerDelta | sp.sinc | sp.sech):
        return True
    if isinstance(expr, sp.Piecewise):
        return all(is_bounded(value, variables) for value, _ in expr.args)
    if isinstance(expr, sp.exp):
        return not evident_signs(expr.args[0]) & POS or is_bounded(expr.args[0], variables)
    if expr.is_Pow and expr.exp.is_negative:
        offset, rest = expr.base.as_independent(*variables, as_Add=True)
        return evident_signs(offset) == POS and not evident_signs(rest) & NEG
    if expr.is_Pow:
        return bool(expr.exp.is_positive) and not expr.exp.has(*variables) and is_bounded(expr.base, variables)
    return isinstance(expr, sp.Add | sp.Mul | sp.Abs) and all(is_bounded(arg, variables) for arg in expr.args)
