"""Sums whose coefficients are linearly dependent but for rounding, and the same sums made exactly dependent.

The sums are the rows of a matrix, with a column for each kind of term: for a regression, the design matrix and the
responses. A column that lies within rounding of the span of those before it is replaced by its projection on them.

Examples
--------
>>> a, b = sp.symbols("a b")
>>> list(exactly_dependent([a + 3 * b, a / 10 + sp.Rational(repr(0.1 + 0.2)) * b], 1e-14).values())
[a/10 + 3*b/10]
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy as sp

from symz.core.columns import Column

Row = dict[sp.Expr, sp.Rational]


def exactly_dependent(sums: Sequence[sp.Expr], tolerance: float) -> dict[sp.Expr, sp.Expr]:
    """The new form of each sum that changes. `tolerance` is the relative rounding of the coefficients."""
    rows: list[Row] = [dict(term.as_coeff_Mul()[::-1] for term in sp.Add.make_args(each)) for each in sums]
    # The constants come last, so that a dependence among the variables alone is found as such.
    shapes = sorted({shape for row in rows for shape in row}, key=lambda s: (s.is_number, sp.default_sort_key(s)))
    matrix = np.array([[float(row.get(shape, 0)) for shape in shapes] for row in rows])
    changed = set()
    for column, mixture in _dependent_columns(matrix, tolerance).items():
        for k, row in enumerate(rows):
            projection = sp.Add(*(share * row.get(shapes[other], 0) for other, share in mixture.items()))
            if projection != row.get(shapes[column], 0):
                row[shapes[column]] = projection
                changed.add(k)
    return {sums[k]: sp.Add(*(scale * shape for shape, scale in rows[k].items())) for k in sorted(changed)}


def _dependent_columns(matrix: np.ndarray, tolerance: float) -> dict[int, dict[int, sp.Rational]]:
    """Each column that the ones before it nearly span, as a combination of them."""
    if not np.isfinite(matrix).all() or not matrix.any(axis=0).all() or not matrix.any(axis=1).all():
        return {}
    sizes = np.abs(matrix).max(axis=0)
    scaled = matrix / sizes
    scaled /= np.abs(scaled).max(axis=1, keepdims=True)
    basis: list[int] = []
    found = {}
    for column, target in enumerate(scaled.T):
        if len(basis) == len(scaled):
            break
        shares = _combination(scaled[:, basis], target, tolerance)
        if shares is None:
            basis.append(column)
            continue
        # A column that is there only to fit the rounding would spoil an exact zero.
        needed = [k for k, share in zip(basis, shares, strict=True) if abs(share) > tolerance**0.5 * abs(shares).max()]
        if (fewer := _combination(scaled[:, needed], target, tolerance)) is None:
            needed, fewer = basis, shares
        unscaled = fewer * sizes[column] / sizes[needed]
        found[column] = {k: simplest(float(share), tolerance) for k, share in zip(needed, unscaled, strict=True)}
    return found


def _combination(columns: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray | None:
    shares = np.linalg.lstsq(columns, target, rcond=None)[0]
    size = np.linalg.norm(np.abs(columns) @ np.abs(shares) + np.abs(target))
    return shares if np.linalg.norm(columns @ shares - target) <= tolerance * size else None


def exactly_dependent_columns(columns: Sequence[Column], tolerance: float) -> dict[int, Column]:
    """The same for columns of data, by their places. A single value stands for a constant column."""
    matrix = np.column_stack(np.broadcast_arrays(*(column.floats() for column in columns)))
    used = np.flatnonzero(matrix.any(axis=0)).tolist()
    found = {}
    for k, mixture in _dependent_columns(matrix[:, used], tolerance).items():
        parts = (columns[used[other]] * Column.of([share]) for other, share in mixture.items())
        projection = sum(parts, Column(np.zeros(len(matrix), object)))
        if (projection + columns[used[k]] * Column.of([-1])).signs().any():
            found[used[k]] = projection
    return found


def simplest(value: float, tolerance: float) -> sp.Rational:
    """The first convergent of the continued fraction of `value` that is within a relative `tolerance` of it."""
    [top], [bottom] = simplest_fractions(np.array([abs(value)]), np.array([tolerance]), np.array([2.0**100]))
    return sp.Rational(int(np.sign(value) * top), int(bottom)) if bottom else sp.Rational(value)


def simplest_fractions(sizes: np.ndarray, tolerances: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The numerators p and denominators q of those convergents. Both are 0 where pq would not be below `most`."""
    found, places, rest = np.zeros((2, len(sizes))), np.arange(len(sizes)), sizes
    new, old = np.eye(2)[..., None] * np.ones(len(sizes))
    with np.errstate(all="ignore"):
        while len(places):
            new, old = np.floor(rest) * new + old, new
            is_simple = (new.prod(axis=0) < most[places]) & np.isfinite(new[1])
            is_near = abs(new[0] / new[1] - sizes[places]) <= (sizes * tolerances)[places]
            found[:, places[is_simple & is_near]] = new[:, is_simple & is_near]
            left = is_simple & ~is_near
            places, new, old, rest = places[left], new[:, left], old[:, left], 1 / (rest[left] % 1)
    return found
