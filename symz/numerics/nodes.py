"""The integrals and sums that stand inside a formula."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import sympy as sp

from symz.core.exact import substituted
from symz.core.problem import Axis


@lru_cache(maxsize=4096)
def name_of(part: sp.Basic) -> sp.Dummy:
    """A symbol to stand for `part`: always the same, so that programs are compiled once."""
    return sp.Dummy(real=True)


def without_dead_cases(expr: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """`expr` without the cases that the values rule out: the integrals in those may diverge."""

    def pruned(*cases: Any) -> sp.Expr:
        truths = (c if c.has(sp.Integral, sp.Sum) else substituted(c, values) for _, c in cases)
        return sp.Piecewise(*((b, t if t.is_Atom else c) for (b, c), t in zip(cases, truths, strict=True)))

    return expr.replace(sp.Piecewise, pruned) if expr.has(sp.Piecewise) else expr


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
        fresh = sp.Dummy(
            variable.name,
            real=True,
            integer=is_sum or None,
            nonnegative=low.is_nonnegative and high.is_extended_nonnegative or None,
        )
        weight = (weight.func(weight.function, *inner) if inner else weight.function).subs(variable, fresh)
        axes.append(Axis(fresh, low, high, is_sum))
    return weight, tuple(axes)
