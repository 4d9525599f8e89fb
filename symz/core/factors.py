"""Factors that are given as arrays rather than formulas."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import sympy as sp

from symz.core.arguments import listed
from symz.core.errors import BadInput, NotAWeight, TooLarge
from symz.core.exact import exact, substituted

_MOST_TERMS = 20_000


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

        self.variables: tuple[sp.Expr, ...] = _symbols(variables)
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
                f"The table over {self.variables} holds {entries[index]} at {index}: "
                "weights are finite and not negative.",
                dict(zip(self.variables, index, strict=True)),
            )
        entries.flags.writeable = False
        self.array = entries

    @classmethod
    def trusted(cls, variables: tuple[sp.Expr, ...], array: Any) -> Table:
        """A table on an array that was checked before. It is not copied, so many tables can share it."""
        table = cls.__new__(cls)
        table.variables, table.array = variables, array
        return table

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def formulas(self) -> Iterable[sp.Expr]:
        """Whatever in the entries may hold a symbol."""
        return self.array.flat if self.array.dtype.hasobject else ()

    def __repr__(self) -> str:
        return f"Table({self.variables}, shape={self.shape})"


class ExponentialTable(Table):
    """The table exp(rate * statistic), for an array of integers. Its entries are slow to make, so they wait."""

    __slots__ = ("rate", "statistic")

    def __init__(self, variables: tuple[sp.Expr, ...], rate: sp.Expr, statistic: Any) -> None:
        self.variables, self.rate, self.statistic = variables, rate, statistic

    def __getattr__(self, name: str) -> Any:
        if name != "array":
            raise AttributeError(name)
        self.array = self.statistic.astype(object)
        self.array.flat = [sp.exp(self.rate * value) for value in self.array.flat]
        self.array.flags.writeable = False
        return self.array

    def __reduce__(self) -> tuple[Any, ...]:
        return ExponentialTable, (self.variables, self.rate, self.statistic)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.statistic.shape

    @property
    def formulas(self) -> Iterable[sp.Expr]:
        return () if self.rate.is_Rational else (self.rate,)


class Quadratic:
    """The factor exp(-x·Qx/2 + h·x), with a symmetric `precision` Q and an optional `linear` term h.

    `vector` is an `IndexedBase` or a list of symbols. Q is dense, SciPy sparse or a SymPy matrix. Only its
    non-zero `entries` are kept, at `rows` and `columns`; `rounding` is their relative uncertainty.

    Examples
    --------
    >>> from sympy import symbols
    >>> Quadratic(symbols("x y"), [[2, -1], [-1, 2]], [1, 0]).formula
    exp(-x**2 + x*y + x - y**2)
    """

    def __init__(self, vector: Any, precision: Any, linear: Any = None) -> None:
        import numpy as np
        from scipy import sparse

        if sparse.issparse(precision):
            precision = sparse.csr_array(precision, copy=True)
            precision.sum_duplicates()
        else:
            precision = _array(precision, "precision matrix")
        if precision.ndim != 2 or not precision.shape[0] == precision.shape[1] > 0:
            raise BadInput(f"A precision matrix must be square, not of shape {precision.shape}.")
        self.size = precision.shape[0]
        self.vector = _vector(vector, self.size)
        rows, columns = precision.nonzero()
        entries = precision.data[precision.data != 0] if sparse.issparse(precision) else precision[rows, columns]
        is_rounded = entries.dtype.kind == "f" and ((entries != entries.round()) | (np.abs(entries) > 2**24)).any()
        self.rounding = max(float(np.finfo(entries.dtype).eps), 2.0**-52) if is_rounded else 0.0
        self.rows, self.columns, self.entries = self._symmetric(rows, columns, _reals(entries, "precision matrix"))
        self.linear = np.zeros(self.size) if linear is None else _reals(_array(linear, "linear term"), "linear term")
        if self.linear.shape not in ((self.size,), (self.size, 1)):
            raise BadInput(f"The linear term needs {self.size} entries, but its shape is {self.linear.shape}.")
        self.linear = self.linear.ravel()

    def _symmetric(self, rows: Any, columns: Any, entries: Any) -> tuple[Any, Any, Any]:
        """The entries, evened out if their mirror images differ only by rounding."""
        import numpy as np
        from scipy import sparse

        if entries.dtype == object:
            listed = dict(zip(zip(rows.tolist(), columns.tolist(), strict=True), entries, strict=True))
            odd = [at for at, entry in listed.items() if sp.expand(entry - listed.get(at[::-1], 0)) != 0]
        else:
            matrix = sparse.csr_array((entries, (rows, columns)), shape=(self.size, self.size))
            gap, root = (matrix - matrix.T).tocoo(), np.sqrt(np.abs(matrix.diagonal()))
            far = np.abs(gap.data) > np.sqrt(self.rounding) * root[gap.row] * root[gap.col]
            odd = list(zip(gap.row[far][:1], gap.col[far][:1], strict=True))
            if gap.nnz:
                even = (matrix / 2 + matrix.T / 2).tocoo()
                rows, columns, entries = even.row, even.col, even.data
        for i, j in odd:
            raise BadInput(f"A precision matrix must be symmetric, but its entries [{i}, {j}] and [{j}, {i}] differ.")
        return rows, columns, entries

    @property
    def variables(self) -> tuple[sp.Expr, ...]:
        return self.vector if isinstance(self.vector, tuple) else tuple(map(self.variable, range(self.size)))

    def variable(self, row: int) -> sp.Expr:
        return self.vector[row if isinstance(self.vector, tuple) else row + 1]

    @property
    def parameters(self) -> tuple[sp.Expr, ...]:
        """The entries that hold a symbol."""
        exact_parts = (part for part in (self.entries, self.linear) if part.dtype == object)
        return tuple({e: None for part in exact_parts for e in part if isinstance(e, sp.Expr) and not e.is_number})

    @property
    def formula(self) -> sp.Expr:
        """This factor as an expression."""
        if len(self.entries) + self.size > _MOST_TERMS:
            raise TooLarge(f"A quadratic form of more than {_MOST_TERMS:,} terms is not written out as a formula.")
        x, listed = self.variables, zip(self.rows.tolist(), self.columns.tolist(), self.entries.tolist(), strict=True)
        terms = [-exact(entry) * x[i] * x[j] / (1 + (i == j)) for i, j, entry in listed if i <= j]
        return sp.exp(sp.Add(*terms, *(exact(h) * v for h, v in zip(self.linear.tolist(), x, strict=True))))

    def with_values(self, values: Mapping[Any, Any]) -> Quadratic:
        """This factor with `values` put in for parameters, or other names for its variables."""
        import numpy as np

        def filled(part: Any) -> Any:
            if part.dtype != object:
                return part
            found = {entry: substituted(exact(entry), values) for entry in set(part)}
            return _reals(np.array([found[entry] for entry in part], dtype=object), "quadratic form")

        is_listed = isinstance(self.vector, tuple)
        vector = tuple(values.get(v, v) for v in self.vector) if is_listed else values.get(self.vector, self.vector)
        return self.replaced(vector=vector, entries=filled(self.entries), linear=filled(self.linear))

    def replaced(self, **parts: Any) -> Quadratic:
        """A copy with other parts, which are not checked."""
        other = copy.copy(self)
        vars(other).update(parts)
        return other

    def __repr__(self) -> str:
        name = self.vector if self.size < 9 or not isinstance(self.vector, tuple) else f"({self.vector[0]}, ...)"
        return f"Quadratic({name}, shape={(self.size, self.size)})"


def _symbols(given: Any) -> tuple[Any, ...]:
    """One variable or several, each of which may be given by a plain name."""
    several = list(given) if isinstance(given, sp.MatrixBase | sp.Tuple | sp.FiniteSet | dict) else listed(given)
    return tuple(sp.Symbol(each) if isinstance(each, str) and each.isidentifier() else each for each in several)


def _vector(vector: Any, size: int) -> sp.IndexedBase | tuple[sp.Expr, ...]:
    if isinstance(vector, sp.IndexedBase):
        return vector
    names = _symbols(vector)
    if not all(isinstance(name, sp.Symbol | sp.Indexed) for name in names) or not len(names) == len(set(names)) == size:
        raise BadInput(f"This quadratic form needs an IndexedBase, or {size} different symbols, as its vector.")
    return names


def _array(given: Any, what: str) -> Any:
    import numpy as np

    try:
        return np.array(given.tolist() if isinstance(given, sp.MatrixBase) else given)
    except ValueError:
        raise BadInput(f"The {what} has rows of different lengths.") from None


def _reals(array: Any, what: str) -> Any:
    """An array of doubles, or of SymPy expressions where doubles would not be exact."""
    import numpy as np

    if array.dtype.kind == "f" or (array.dtype.kind in "biu" and np.abs(array.astype(float)).max(initial=0) < 2**53):
        if np.isfinite(array).all():
            return array.astype(float)
    elif array.dtype.kind in "iuO" and all(isinstance(entry, Hashable) for entry in array.flat):
        found = {entry: exact(entry) for entry in set(array.ravel().tolist())}
        if all(isinstance(e, sp.Expr) and (e.is_real or not e.is_number) for e in found.values()):
            return np.array([found[entry] for entry in array.ravel().tolist()], dtype=object).reshape(array.shape)
    raise BadInput(f"The {what} must hold finite real numbers or SymPy expressions.")


# A factor as a model holds it. Those of a `Weight` are powers, and are called `Factor`.
GivenFactor = sp.Expr | Table | Quadratic
