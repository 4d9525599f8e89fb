"""Putting sizes and data into an answer. A short sum is written out; a long one is added up as numbers."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symz.core.exact import substituted
from symz.core.quantified import Every, VectorTotal, ranges
from symz.inputs import assignment
from symz.weight.spec import written_out

_MOST_WRITTEN_OUT = 32
_TOTALS = (sp.Sum, sp.Product, Every)
_WAITING = VectorTotal | sp.Determinant | sp.Trace | MatrixElement


def with_data(expr: sp.Basic, point: Mapping[Any, Any], digits: int | None = None) -> Any:
    """`expr` at `point`. With `digits`, a long sum may become a float that has more than so many; else all is exact."""
    sizes = {name: value for name, value in point.items() if not isinstance(name, sp.Indexed)}
    point = sizes | {_placed(name, sizes): value for name, value in point.items() if name not in sizes}
    expr = _without_long_totals(expr, point, digits)
    # Matrices and totals over vectors can only be worked out once their sizes are in.
    expr = written_out(substituted(expr, sizes)).replace(lambda node: isinstance(node, _WAITING), lambda e: e.doit())
    return assignment.with_values(written_out(expr), point)


def _placed(entry: sp.Indexed, sizes: Mapping[Any, Any]) -> sp.Indexed:
    return entry if all(index.is_Integer for index in entry.indices) else substituted(entry, sizes)


def _without_long_totals(expr: sp.Basic, point: Mapping[Any, Any], digits: int | None) -> sp.Basic:
    if isinstance(expr, _TOTALS) and _terms(expr, point) > _MOST_WRITTEN_OUT:
        from symz.inputs.data_totals import NoNumber, Numbers

        with contextlib.suppress(NoNumber, ZeroDivisionError):
            return Numbers(point).value(expr, digits)
    if not expr.has(*_TOTALS) or isinstance(expr, (*_TOTALS, VectorTotal)):
        return expr
    # A comparison is decided only by exact numbers.
    digits = None if isinstance(expr, sp.Rel) else digits
    return expr.func(*(_without_long_totals(arg, point, digits) for arg in expr.args))


def _terms(total: sp.Basic, point: Mapping[Any, Any]) -> int:
    """Roughly how many terms there are: the product of the lengths of those ranges that are known."""
    limits = (limit for inner in total.atoms(*_TOTALS) for limit in ranges(inner))
    lengths = (substituted(high - low + 1, point) for _, low, high in limits)
    return math.prod(int(length) for length in lengths if length.is_Integer)
