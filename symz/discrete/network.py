"""A finite model as arrays: numbered variables, and tables over them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from symz.discrete.entries import Array, Entries, Exponential, Listed, logs
from symz.domains import Domain, OneHot, States, states
from symz.weight.spec import Key

Scope = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Network:
    """The weight of a joint state is the product of `tables[f]` at the states of `scopes[f]`.

    Variable k has `sizes[k]` states and is the user's `variables[k]`: a symbol, or the tuple of symbols of a
    one-hot group, whose state j turns on its j-th member. Any variables past those are auxiliary: each is a
    function of the others, and stands for a part of a formula that is too wide for one table.

    A scope names no variable twice and may be empty; a variable may be in no scope. Factors may share a table.
    """

    variables: tuple[Key, ...]
    domains: tuple[Domain, ...]
    sizes: Sequence[int]
    scopes: Sequence[Scope]
    tables: Sequence[Entries]

    @cached_property
    def logs(self) -> list[Array]:
        """The natural logarithm of each table, with -inf for a zero. Needs a network without parameters."""
        distinct = {key: logs(table) for key, table in self.distinct.items()}
        return [distinct[id(table)] for table in self.tables]

    @cached_property
    def distinct(self) -> dict[int, Entries]:
        """Each table once, by its `id`."""
        return {id(table): table for table in self.tables}

    @cached_property
    def is_numeric(self) -> bool:
        """Whether no entry holds a parameter."""
        formulas = [table for table in self.distinct.values() if not isinstance(table, np.ndarray)]
        lists = {table if isinstance(table, Listed) else table.statistic for table in formulas}
        rates = [table.rate for table in formulas if isinstance(table, Exponential)]
        return all(value.is_number for value in (*rates, *(value for table in lists for value in table.values)))

    def times(self, scopes: Sequence[Scope], tables: Sequence[Entries]) -> Network:
        """This network with more factors."""
        return replace(self, scopes=[*self.scopes, *scopes], tables=[*self.tables, *tables])

    def symbols(self) -> Iterator[tuple[sp.Expr, int, Array | None]]:
        """Each of the user's symbols, its variable, and for a one-hot member its bit in each state of the group."""
        for k, key in enumerate(self.variables):
            if isinstance(key, tuple):
                yield from ((member, k, (np.arange(len(key)) == j).astype(np.intp)) for j, member in enumerate(key))
            else:
                yield key, k, None

    def by_symbol(self, marginals: Sequence[Array]) -> dict[sp.Expr, Array]:
        """One distribution for each variable, as one for each of the user's symbols."""
        return {
            symbol: marginals[k] if bits is None else np.bincount(bits, marginals[k], 2)
            for symbol, k, bits in self.symbols()
        }

    def values(self, drawn: Sequence[Array] | Array) -> dict[sp.Expr, Array]:
        """State numbers, one array for each variable, as the numbers that the user's symbols take."""
        numbers = {domain: _numbers(domain) for domain in set(self.domains) if not isinstance(domain, OneHot)}
        return {
            symbol: (numbers[self.domains[k]] if bits is None else bits)[drawn[k]] for symbol, k, bits in self.symbols()
        }

    def point(self, state: Sequence[int] | Array) -> dict[sp.Expr, Any]:
        """One joint state, as the exact value or the state name of each of the user's symbols."""
        point: dict[sp.Expr, Any] = {}
        for symbol, k, bits in self.symbols():
            domain = self.domains[k]
            if bits is not None:
                point[symbol] = sp.Integer(bits[state[k]])
            else:
                point[symbol] = (domain.names if isinstance(domain, States) else states(domain))[state[k]]
        return point


def _numbers(domain: Domain) -> Array:
    values = states(domain)
    return np.array([int(v) for v in values] if all(v.is_Integer for v in values) else [float(v) for v in values])
