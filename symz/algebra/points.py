"""The value of a formula at a point where it may have none."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp

from symz.algebra.kinks import STAIRS
from symz.algebra.sizes import evaluated
from symz.core.subexpressions import has

# SymPy raises, where other functions give nan, if these meet an argument that is undefined or not real.
_PARTICULAR = (sp.Rel, sp.Max, sp.Min, sp.Heaviside, *STAIRS, sp.Mod, sp.meijerg)


def at_point(expr: sp.Expr, point: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """`expr` at `point`, or nan if a comparison or a G-function in it is undefined there.

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> [at_point(sp.Max(1 / x, 2), {x: sp.S(value)}) for value in (1, 0)]
    [2, nan]
    """
    for part in sp.postorder_traversal(expr) if has(expr, *_PARTICULAR) else ():
        if isinstance(part, _PARTICULAR) and not isinstance(part, sp.Eq | sp.Ne):
            arguments = [evaluated(argument, point) for argument in part.args]
            if any(map(_is_undefined, arguments)) or (isinstance(part, sp.Mod) and arguments[1] == 0):
                return sp.nan
            if isinstance(part, sp.meijerg) and _poles_meet(*arguments):
                return sp.nan
    return evaluated(expr, point)


def _is_undefined(value: sp.Basic) -> bool:
    return value.has(sp.nan, sp.zoo) or (isinstance(value, sp.Expr) and value.is_extended_real is False)


def _poles_meet(upper: sp.Tuple, lower: sp.Tuple, z: sp.Expr) -> bool:
    return any((a - b).is_integer and (a - b).is_positive for a in upper[0] for b in lower[0])
