"""The variables of a quadratic form as rows of its matrix, without a symbol being made for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from symz.core.factors import Quadratic

_MOST_SHOWN = 8


def rows_of(form: Quadratic, names: set[Any]) -> dict[sp.Expr, int]:
    """The row of each of these names that is a variable, in order."""
    if isinstance(form.vector, tuple) or form.vector in names:
        is_whole = not isinstance(form.vector, tuple)
        return {name: k for k, name in enumerate(form.variables) if is_whole or name in names}
    entries = (name for name in names if isinstance(name, sp.Indexed) and name.base == form.vector and name.rank == 1)
    rows = sorted(int(name.indices[0]) - 1 for name in entries if name.indices[0].is_Integer)
    return {form.variable(row): row for row in rows if 0 <= row < form.size}


class Coordinates(Mapping[sp.Expr, Any]):
    """Values by variable. `array` has the variables on its last axis."""

    def __init__(self, form: Quadratic, array: np.ndarray) -> None:
        self._form, self.array = form, array
        self._listed = {name: k for k, name in enumerate(form.vector)} if isinstance(form.vector, tuple) else None

    def __getitem__(self, name: sp.Expr) -> Any:
        if isinstance(name, sp.IndexedBase) and name == self._form.vector:
            return self.array
        return self.array.T[(self._listed or rows_of(self._form, {name}))[name]]

    def __iter__(self) -> Iterator[sp.Expr]:
        return map(self._form.variable, range(len(self)))

    def __len__(self) -> int:
        return self._form.size

    def __repr__(self) -> str:
        return repr(dict(self) if len(self) <= _MOST_SHOWN else self.array)


def in_words(form: Quadratic, direction: np.ndarray) -> Any:
    """A direction as its entries, or as a combination of variables, cut short if there are many."""
    shown = [sp.Float(e, 4) if isinstance(e, float) else sp.Integer(e) for e in direction[:_MOST_SHOWN].tolist()]
    moved = np.flatnonzero(direction)
    if form.size <= _MOST_SHOWN:
        return tuple(shown)
    if len(moved) == form.size:
        return (*shown[:4], "...")
    entries = ", ".join(f"{form.variable(k)}: {direction[k]:.4g}" for k in moved[:_MOST_SHOWN].tolist())
    more = f" and {len(moved) - _MOST_SHOWN:,} more" if len(moved) > _MOST_SHOWN else ""
    return f"({entries}{more}; 0 elsewhere)"
