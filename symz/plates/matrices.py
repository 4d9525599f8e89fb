"""A Gaussian whose form holds a matrix symbol: Z = (2 pi)^(n/2) det(Q)^(-1/2), iff Q is positive definite.

The form x'Ax sees only the symmetric part of A, so Q is (A + A')/2.
"""

from __future__ import annotations

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symz.core.quantified import IsDefinite
from symz.core.steps import Proof, Step
from symz.domains import is_product
from symz.plates.state import State
from symz.weight.plate import Plate, entries, log_form_of, summed

_ROW, _COLUMN = sp.symbols("i_1 i_2", integer=True, positive=True)


def gaussian(state: State, vector: sp.IndexedBase) -> State | None:
    """Remove a real vector with weight exp(-c x'Qx/2 + h'x), for c > 0."""
    domain = state.domains[vector]
    if not is_product(domain) or domain.coordinate != sp.S.Reals:
        return None
    mine, rest = state.split(vector)
    coefficients = [sp.S.Zero] * 3
    for plate in mine:
        if (term := _coefficient(state, plate, vector, domain.size)) is None:
            return None
        coefficients[term[0]] += term[1]
    _, linear, quadratic = coefficients
    scale, entry = (-2 * quadratic).as_independent(_ROW, _COLUMN, as_Add=False)
    matrix = _matrix_of(entry, domain.size)
    if matrix is None or state.context.sign(scale) != 1 or state.pins(rest, vector) != [] or linear.has(*state.vectors):
        return None
    matrix = sp.MatMul(sp.S.Half, sp.MatAdd(matrix, sp.Transpose(matrix)))
    value = (2 * sp.pi / scale) ** (domain.size / 2) / sp.sqrt(sp.Determinant(matrix))
    if linear != 0:
        term = linear * MatrixElement(sp.Inverse(matrix), _ROW - 1, _COLUMN - 1) * linear.xreplace({_ROW: _COLUMN})
        for index in (_COLUMN, _ROW):
            term = summed(term, (index, sp.S.One, domain.size), state.variables)
        value *= sp.exp(term / (2 * scale))
    definite, names = IsDefinite(matrix), {"Q": matrix}
    rotate = "Each eigenvector of {Q} gives a Gaussian integral, and the eigenvalues multiply to the determinant."
    flat = "Along an eigenvector of {Q} whose eigenvalue is not positive, the weight does not decay."
    steps = (
        Step("gaussian-matrix", rotate, None, value, names, definite, shows="finite"),
        Step("gaussian-matrix", flat, names=names, requires=~definite, shows="infinite"),
    )
    return state.after([vector], rest * value, {}, Proof(definite, ~definite, steps))


def _coefficient(state: State, plate: Plate, vector: sp.IndexedBase, size: sp.Expr) -> tuple[int, sp.Expr] | None:
    """The degree of a plate's exponent in the vector, and its coefficient."""
    degree, moved = len(entries(plate.body, vector)), plate
    for index in (_ROW, _COLUMN)[:degree]:
        position = next(e.indices[0] for e in entries(moved.body, vector) if e.indices[0] != _ROW)
        renamed = moved.reindexed(position, index)
        if renamed is None or renamed.limits[-1] != (index, 1, size):
            return None
        moved = renamed
    exponent, powers = log_form_of(moved.body, state.context)
    coefficient = exponent / sp.Mul(*(vector[index] for index in (_ROW, _COLUMN)[:degree]))
    for limit in moved.limits[:-degree]:
        coefficient = summed(coefficient, limit, state.variables)
    return None if powers or coefficient.has(vector) else (degree, coefficient)


def _matrix_of(entry: sp.Expr, size: sp.Expr) -> sp.MatrixSymbol | None:
    if isinstance(entry, MatrixElement) and isinstance(entry.parent, sp.MatrixSymbol):
        is_whole = {entry.i, entry.j} in ({_ROW - 1, _COLUMN - 1}, {_ROW, _COLUMN})
        return entry.parent if is_whole and entry.parent.shape == (size, size) else None
    if isinstance(entry, sp.Indexed) and entry.rank == 2 and set(entry.indices) == {_ROW, _COLUMN}:
        return sp.MatrixSymbol(entry.base.name, size, size)
    return None
