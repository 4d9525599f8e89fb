"""Factors that are given as arrays rather than formulas."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sympy as sp

from symz.core.errors import BadInput, NotAWeight
from symz.core.exact import exact


class Table:
    """A factor listed state by state: axis k runs over the states of variable k, in increasing order.

    Entries are floats, integers, fractions or SymPy expressions.

    Examples
    --------
    >>> from sympy import symbols
    >>> Table(symbols("a b"), [[4, 1], [1, 2]]).array.shape
    (2, 2)
    """

    __slots__ = ("array", "variables")

    def __init__(self, variables: Any, array: Any) -> None:
        import numpy as np

        self.variables: tuple[sp.Expr, ...] = tuple(variables) if isinstance(variables, Iterable) else (variables,)
        if not all(isinstance(variable, sp.Symbol | sp.Indexed) for variable in self.variables):
            raise BadInput("A table's variables must be SymPy symbols.")
        if len(set(self.variables)) != len(self.variables):
            raise BadInput(f"A table names a variable twice: {self.variables}.")
        try:
            entries = np.array(array)
        except ValueError:
            raise BadInput(f"The table over {self.variables} has rows of different lengths.") from None
        if entries.ndim != len(self.variables):
            raise BadInput(f"The table over {self.variables} has {entries.ndim} axes, not one for each variable.")
        if entries.dtype == object:
            entries = np.array([exact(entry) for entry in entries.flat], dtype=object).reshape(entries.shape)
            valid = np.array([entry.is_nonnegative is not False and entry is not sp.nan for entry in entries.flat])
        elif entries.dtype.kind in "biuf":
            valid = (entries >= 0) & (entries < np.inf)
        else:
            raise BadInput(f"The table over {self.variables} must hold real numbers or SymPy expressions.")
        if not valid.all():
            index = tuple(map(int, np.unravel_index(valid.argmin(), entries.shape)))
            raise NotAWeight(
                f"The table over {self.variables} holds {entries[index]} at {index}: weights are finite and not negative.",
                dict(zip(self.variables, index, strict=True)),
            )
        entries.flags.writeable = False
        self.array = entries

    def __repr__(self) -> str:
        return f"Table({self.variables}, shape={self.array.shape})"


class Quadratic:
    """The factor exp(-x·Qx/2 + h·x) on a real vector x, with Q a dense or SciPy sparse matrix."""

    __slots__ = ("linear", "precision", "vector")

    def __init__(self, vector: sp.IndexedBase, precision: Any, linear: Any = None) -> None:
        self.vector, self.precision, self.linear = vector, precision, linear


Factor = sp.Expr | Table | Quadratic
