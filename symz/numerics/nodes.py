"""The integrals and sums that stand inside a formula."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp

from symz.core.axes import Axis
from symz.core.exact import substituted


@lru_cache(maxsize=4096)
def name_of(part: sp.Basic) -> sp.Dummy:
    """A symbol to stand for `part`: always the same, so that programs are compiled once."""
    return sp.Dummy(real=True)


def without_dead_cases(
    expr: sp.Expr, values: Mapping[sp.Symbol, sp.Expr], continuous: Sequence[sp.Symbol] = ()
) -> sp.Expr:
    """`expr` without the cases that the values rule out: the integrals in those may diverge.

    A case for one value of a `continuous` variable has no mass, and goes too.
    """
    if isinstance(expr, sp.Integral | sp.Sum) or not (expr.has(sp.Piecewise) and expr.has(sp.Integral, sp.Sum)):
        return expr
    if not isinstance(expr, sp.Piecewise):
        return expr.func(*(without_dead_cases(argument, values, continuous) for argument in expr.args))

    def truth(condition: Any) -> Any:
        if isinstance(condition, sp.Eq | sp.Ne) and condition.lhs in continuous and condition.rhs.is_number:
            return sp.S(isinstance(condition, sp.Ne))
        return condition if condition.has(sp.Integral, sp.Sum) else substituted(condition, values)

    cases = ((case, truth(case.cond)) for case in expr.args)
    return sp.Piecewise(*((without_dead_cases(b, values, continuous), t if t.is_Atom else c) for (b, c), t in cases))


def complex_constants(expr: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> list[sp.Expr]:
    """The largest parts that hold the imaginary unit but no total, and are numbers at these values."""
    if not expr.has(sp.I):
        return []
    if isinstance(expr, sp.Expr) and expr.free_symbols <= values.keys() and not expr.has(sp.Integral, sp.Sum):
        return [expr]
    return [part for argument in expr.args for part in complex_constants(argument, values)]


def parts_outside_totals(expr: sp.Basic) -> Iterator[sp.Basic]:
    """Each part of `expr` that neither holds an integral or a sum nor stands in one."""
    if not expr.has(sp.Integral, sp.Sum):
        yield from sp.preorder_traversal(expr)
    elif not isinstance(expr, sp.Integral | sp.Sum):
        for argument in expr.args:
            yield from parts_outside_totals(argument)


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
