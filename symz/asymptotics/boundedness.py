"""Expressions whose shape shows that they are bounded, with no expansion and no case distinction."""

from __future__ import annotations

from collections.abc import Collection

import sympy as sp

from symz.algebra.signs import evident_signs
from symz.core.sign_sets import NEG, POS
from symz.functions import heads

BOUNDED_FUNCTIONS: tuple[type[sp.Expr], ...] = (*heads(lambda record: record.is_bounded), sp.Heaviside)
AS_BOUNDED_AS_ARGUMENTS = (sp.Add, sp.Mul, sp.exp, sp.Abs, sp.Max, sp.Min, sp.floor, sp.ceiling)
_ENTIRE = heads(lambda record: record.is_analytic)


def is_bounded(expr: sp.Expr, variables: Collection[sp.Symbol], locally: bool = False) -> bool:
    """Whether |expr| is evidently bounded: for all values of the `variables`, or `locally` on each bounded set.

    Examples
    --------
    >>> x, y = sp.symbols("x y", real=True)
    >>> is_bounded(sp.cos(x * y) / (1 + y**2), [x, y]), is_bounded(sp.exp(x), [x]), is_bounded(sp.exp(x), [x], True)
    (True, False, True)
    """
    if not expr.has(*variables) or isinstance(expr, BOUNDED_FUNCTIONS):
        return True
    if expr.is_Symbol:
        return locally
    if expr.is_Pow:
        return is_bounded_power(expr.base, expr.exp, variables, locally)
    if isinstance(expr, sp.Piecewise):
        return all(is_bounded(value, variables, locally) for value, _ in expr.args)
    follows_arguments = isinstance(expr, AS_BOUNDED_AS_ARGUMENTS + _ENTIRE)
    if follows_arguments and all(is_bounded(part, variables, locally) for part in expr.args):
        return True
    return isinstance(expr, sp.exp) and not evident_signs(expr.args[0]) & POS


def is_bounded_power(base: sp.Expr, power: sp.Expr, variables: Collection[sp.Symbol], locally: bool = False) -> bool:
    """`is_bounded` for base**power."""
    if evident_signs(power) == NEG and base.has(*variables):
        offset, rest = base.as_independent(*variables, as_Add=True)
        if evident_signs(offset) != POS or evident_signs(rest) & NEG:
            return False
        return not evident_signs(offset - 1) & NEG or is_bounded(power, variables, locally)
    fixed = base if power.has(*variables) else power
    if fixed.has(*variables) or evident_signs(fixed) != POS:
        return False
    return is_bounded(base, variables, locally) and is_bounded(power, variables, locally)
