"""The integrals and sums that stand inside a formula."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from symz.core.problem import Axis


def outermost_totals(expr: sp.Basic) -> list[sp.Expr]:
    """The integrals and sums in `expr` that are not inside another."""
    if isinstance(expr, sp.Integral | sp.Sum):
        return [expr]
    return list(dict.fromkeys(node for argument in expr.args for node in outermost_totals(argument)))


@lru_cache(maxsize=512)
def unnested(node: sp.Expr) -> tuple[sp.Expr, tuple[Axis, ...]]:
    """The integrand and the axes, outermost first, of directly nested totals. Each axis has a variable of its own."""
    weight, axes = node, []
    while isinstance(weight, sp.Integral | sp.Sum):
        *inner, (variable, low, high) = weight.limits
        is_sum = isinstance(weight, sp.Sum)
        fresh = sp.Dummy(variable.name, real=True, integer=is_sum or None, nonnegative=low.is_nonnegative and high.is_extended_nonnegative or None)
        weight = (weight.func(weight.function, *inner) if inner else weight.function).subs(variable, fresh)
        axes.append(Axis(fresh, low, high, is_sum))
    return weight, tuple(axes)
