"""One formula as tables.

The expression tree is evaluated from its leaves. Each node is a table of distinct values, so a function is applied
once for each combination of values that occurs, and not once for each joint state. Where a formula holds too many
variables for one table, a node becomes an auxiliary variable whose states are its values, tied to its inputs by a
0/1 table. A clause of 500 literals, or a function of a sum of 100 bits, is then a chain of small tables.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy as sp

from symz.core.errors import TooLarge
from symz.discrete.entries import Array, Listed
from symz.discrete.network import Scope
from symz.weight.spec import written_out

MAX_ENTRIES = 2**25
MAX_EVALUATIONS = 300_000
_ONE_TABLE = 2**14
_SMALL = 8

Node = tuple[Scope, Listed]


class Circuit:
    """Evaluates formulas in the `leaves`, whose variables are numbered from 0 and have `sizes` states.

    Auxiliary variables are appended to `sizes`, and the tables that define them to `ties`.
    """

    def __init__(self, leaves: Mapping[sp.Basic, Node], sizes: list[int]) -> None:
        self.leaves, self.sizes = leaves, sizes
        self.ties: list[tuple[Scope, Array]] = []
        self._is_wide = len(sizes) > 3 and math.prod(sizes) > _ONE_TABLE
        self._evaluations = self._entries = 0

    def evaluate(self, expr: sp.Basic) -> Node:
        if expr in self.leaves:
            return self.leaves[expr]
        if not expr.args or expr.is_number:
            return (), Listed(np.zeros((), np.intp), (expr,))
        if isinstance(expr, sp.Piecewise):
            node = self.evaluate(sp.nan)
            for value, condition in reversed(expr.args):
                node = self._apply(_choose, self.evaluate(condition), self.evaluate(value), node)
            return node
        parts = [self.evaluate(arg) for arg in expr.args]
        if isinstance(expr, sp.Add | sp.Mul | sp.And | sp.Or | sp.Xor | sp.Max | sp.Min):
            # Constants come last, so that running sums and products stay integers for as long as they can.
            parts.sort(key=lambda part: (not part[0], part[0]))
            return reduce(partial(self._apply, expr.func), parts)
        if isinstance(expr, sp.Sum | sp.Product):
            return self._apply(lambda *args: written_out(expr.func(*args)), *parts)
        return self._apply(expr.func, *parts)

    def _apply(self, function: Callable[..., Any], *parts: Node) -> Node:
        scope = _joint(parts)
        if self._is_wide and all(len(own) < len(scope) for own, _ in parts):
            parts = tuple(map(self._named, parts))
            scope = _joint(parts)
        shape = [self.sizes[v] for v in scope]
        self._spend(entries=math.prod(shape))
        codes = [
            np.broadcast_to(table.codes.reshape([self.sizes[v] if v in own else 1 for v in scope]), shape).ravel()
            for own, table in parts
        ]
        lists = [table.values for _, table in parts]
        if function in (sp.Add, sp.Mul) and all(v.is_Integer and abs(v.p) < 2**31 for vs in lists for v in vs):
            left, right = (np.array([v.p for v in vs], np.int64)[c] for vs, c in zip(lists, codes, strict=True))
            numbers, inverse = np.unique(left + right if function is sp.Add else left * right, return_inverse=True)
            self._spend(evaluations=len(numbers) // 10)
            return scope, Listed(inverse.reshape(shape), tuple(map(sp.Integer, numbers.tolist())))
        inverse, first = np.zeros_like(codes[0]), np.zeros(1, np.intp)
        for values, own_codes in zip(lists, codes, strict=True):
            if len(values) > 1:
                _, first, inverse = np.unique(inverse * len(values) + own_codes, return_index=True, return_inverse=True)
        self._spend(evaluations=len(first))
        columns = ([values[code] for code in own[first].tolist()] for values, own in zip(lists, codes, strict=True))
        position: dict[Any, int] = {}
        results = [position.setdefault(_call(function, args), len(position)) for args in zip(*columns, strict=True)]
        return scope, Listed(np.array(results)[inverse].reshape(shape), tuple(position))

    def _named(self, node: Node) -> Node:
        """The node as an auxiliary variable, if that has fewer states than the node's inputs."""
        scope, table = node
        count = len(table.values)
        if len(scope) < 2 or table.codes.size < max(_SMALL, count + 1):
            return node
        self._spend(entries=table.codes.size * count)
        name = len(self.sizes)
        self.sizes.append(count)
        self.ties.append(((*scope, name), table.codes[..., None] == np.arange(count)))
        return (name,), Listed(np.arange(count), table.values)

    def _spend(self, entries: int = 0, evaluations: int = 0) -> None:
        self._entries += entries
        self._evaluations += evaluations
        if self._entries > MAX_ENTRIES or self._evaluations > MAX_EVALUATIONS:
            raise TooLarge(
                f"A factor needs more than {MAX_ENTRIES:,} table entries or {MAX_EVALUATIONS:,} exact evaluations. "
                "Write it as a product of factors with fewer variables, or give it as a Table."
            )


def _joint(parts: tuple[Node, ...]) -> Scope:
    return tuple(sorted({v for scope, _ in parts for v in scope}))


def _choose(condition: Any, value: Any, otherwise: Any) -> Any:
    return sp.nan if condition is sp.nan else sp.Piecewise((value, condition), (otherwise, True))


def _call(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    try:
        return function(*args)
    except (TypeError, ValueError, ZeroDivisionError):
        # SymPy raises where a comparison or a remainder is undefined. A branch that is not taken may hold one.
        return sp.nan
