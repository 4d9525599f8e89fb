"""Writing a table as a product of smaller ones, exactly.

Take state 0 of each variable as a reference, and along each axis in turn divide the later states by the first. What
is left where just the variables of a set A are away from 0 is A's interaction; the table is the product of all its
interactions, and they do not depend on how it was first factorized (Möbius inversion). So a positive table
factorizes over some sets exactly when every interaction that lies in none of them is 1.

With zeros, two things are needed instead: each zero must be explained by a combination, on one of the sets, that
never occurs; and on the other states the logarithm must solve a linear system.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from symz.algebra.linear_algebra import Echelon, Row
from symz.discrete.entries import Array
from symz.discrete.network import Scope

Exact = tuple[Scope, Array]
Test = Callable[[sp.Expr], bool]


def interactions(tables: Iterable[Exact]) -> dict[Scope, Array]:
    """The interactions of a product of positive tables, by their sorted variables, over the states from 1 on."""
    found: dict[Scope, Array] = {}
    for scope, table in tables:
        ratios, scope = np.array(table.transpose(np.argsort(scope).tolist())), tuple(sorted(scope))
        for axis in range(len(scope)):
            line = np.moveaxis(ratios, axis, 0)
            line[1:] /= line[:1]
        for away in itertools.product((False, True), repeat=len(scope)):
            part = ratios[(*(slice(1, None) if is_away else 0 for is_away in away), ...)]
            key = tuple(itertools.compress(scope, away))
            found[key] = np.asarray(found[key] * part) if key in found else part
    return found


def multiplied(sizes: Sequence[int], scope: Scope, tables: Iterable[Exact]) -> Array:
    """The product of tables over a sorted scope that holds all their variables."""
    product = np.full([sizes[v] for v in scope], sp.S.One)
    for own, table in tables:
        product *= table.transpose(np.argsort(own).tolist()).reshape([sizes[v] if v in own else 1 for v in scope])
    return product


def padded(interaction: Array) -> Array:
    """An interaction as a table: 1 wherever a variable is at its reference state."""
    table = np.full([size + 1 for size in interaction.shape], sp.S.One)
    table[(slice(1, None),) * interaction.ndim] = interaction[()]
    return table


def unexplained_zero(support: Array, sets: Sequence[Scope]) -> tuple[int, ...] | None:
    """A state of weight 0 whose part on each of the sets does occur in some other state."""
    unexplained = ~support
    for own in sets:
        unexplained &= support.any(axis=tuple(set(range(support.ndim)) - set(own)), keepdims=True)
    return next((tuple(state) for state in np.argwhere(unexplained).tolist()), None)


def solved(table: Array, support: Array, sets: Sequence[Scope], is_one: Test) -> list[Array] | None:
    """Tables over the sets whose product is `table` on its support, and that are 0 elsewhere; None if there are none.

    The logarithms of their cells satisfy one linear equation for each state, in which the state has a column too.
    """
    states = [tuple(state) for state in np.argwhere(support).tolist()]
    cells = {state: [(k, tuple(state[v] for v in own)) for k, own in enumerate(sets)] for state in states}
    values = {cell: sp.S.One for own in cells.values() for cell in own}

    def lead(row: Row) -> Any:
        """A pivot of 1 takes no root."""
        return min(row.keys() & values.keys(), key=lambda cell: (abs(row[cell]) != 1, cell), default=None)

    echelon = Echelon(lead)
    for state, own in cells.items():
        echelon.add([*((cell, fmpq(1)) for cell in own), (state, fmpq(-1))])
    for cell, row in echelon.rows.items():
        values[cell] = sp.Mul(*(table[s] ** -sp.Rational(int(e.p), int(e.q)) for s, e in row.items() if s in cells))
    if not all(is_one(table[state] / sp.Mul(*(values[cell] for cell in own))) for state, own in cells.items()):
        return None
    factors = [np.full([table.shape[v] for v in own], sp.S.Zero) for own in sets]
    for (k, place), value in values.items():
        factors[k][place] = value
    return factors
