"""Whether a sparse symmetric matrix is positive definite, with a proof either way.

Definite: a positive vector v that makes every row diagonally dominant, or else positive pivots for Q - cI with c
above everything that rounding can have added. Either proof leaves room for the rounding of Q's own entries, so a
singular matrix never passes because its floats do not quite cancel. Not definite: a vector v with v·Qv ≤ 0, found in
floats and confirmed exactly, and not negative by mere rounding. Where floats show neither, elimination in fractions
decides if it stays small.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU

from symz.algebra.linear_algebra import LDL, Entries, lifted
from symz.gaussian.determinant import EPSILON, elimination_order, factorize

_LARGEST_DENSE = 400
_MOST_BITS = 4e7  # Summed over all the fractions of an exact elimination.


@dataclass(frozen=True)
class Definiteness:
    """`holds` is None if the matrix is singular to within rounding. Unless it is True, `direction` is to blame."""

    holds: bool | None
    proof: Literal["dominance", "pivots", "flat", "rising"]
    direction: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Symmetric:
    """A matrix by its non-zero entries: floats that stand for the decimals they print as, or rationals."""

    size: int
    rows: np.ndarray
    columns: np.ndarray
    entries: np.ndarray
    rounding: float

    @cached_property
    def scale(self) -> np.ndarray:
        """Powers of two that bring the diagonal near 1."""
        return np.ldexp(1.0, -(np.frexp(self.floats.diagonal())[1] // 2))

    @cached_property
    def floats(self) -> sparse.csr_array:
        return sparse.csr_array((self.entries.astype(float), (self.rows, self.columns)), shape=(self.size,) * 2)

    @cached_property
    def scaled(self) -> sparse.csr_array:
        return sparse.csr_array(self.floats * self.scale[:, None] * self.scale)

    @cached_property
    def factors(self) -> SuperLU | None:
        return factorize(self.scaled, symmetric=True)

    @cached_property
    def definiteness(self) -> Definiteness:
        for row in np.flatnonzero(self.floats.diagonal() <= 0)[:1]:
            if found := self._refuted(np.arange(self.size) == row):
                return found
        if self._is_dominant(1 / self.scale):
            return Definiteness(True, "dominance")
        if found := self._refuted(np.ones(self.size)):
            return found
        if self.factors is not None and _has_positive_pivots(self.factors):
            if self._is_dominant(np.abs(self.factors.solve(self.scale))):
                return Definiteness(True, "dominance")
            if self._stays_definite(self.factors):
                return Definiteness(True, "pivots")
        weakest = self._weakest_direction()
        for direction in _whole_multiples(weakest):
            if found := self._refuted(direction):
                return found
        found = self._in_fractions()
        # A curvature that only fractions can tell from 0 is within the rounding of rounded entries.
        is_sure = found is not None and (not self.rounding or found.proof == "flat")
        return found if found and is_sure else Definiteness(None, "flat", weakest)

    @cached_property
    def _slack(self) -> np.ndarray:
        """How far, relatively, the sum of each row may be off."""
        return (np.diff(self.scaled.indptr) + 4) * (EPSILON + self.rounding)

    def _is_dominant(self, weights: np.ndarray) -> bool:
        sums = abs(self.scaled) @ weights
        return bool((2 * self.scaled.diagonal() * weights - sums > self._slack * sums).all())

    def _stays_definite(self, factors: SuperLU) -> bool:
        lowest = _inverse_iteration(factors)
        shift = lowest @ (self.scaled @ lowest) / (lowest @ lowest) / 8
        shifted = factorize(self.scaled - shift * sparse.eye_array(self.size), symmetric=True) if shift > 0 else None
        if shifted is None or not _has_positive_pivots(shifted):
            return False
        # Q - cI = LDLᵀ + L(U - DLᵀ) - E, where |E| ≤ kε|L||U| in a row of k entries, and ‖M‖² ≤ ‖M‖₁‖M‖∞.
        lower, upper, ones = abs(shifted.L), abs(shifted.U), np.ones(self.size)
        lopsided = abs(shifted.U - sparse.diags_array(upper.diagonal()) @ shifted.L.T)
        rounded = lopsided + (np.bincount(lower.indices).max() + 4) * EPSILON * upper
        noise = np.sqrt((lower @ (rounded @ ones)).max() * (ones @ lower @ rounded).max())
        return bool(shift > 2 * (noise + (self._slack * (abs(self.scaled) @ ones)).max()))

    def _weakest_direction(self) -> np.ndarray:
        """A direction of least or negative curvature, within one connected part, whose largest entry is 1."""
        vector = np.ones(self.size)
        if self.size <= _LARGEST_DENSE:
            vector = np.linalg.eigh(self.scaled.toarray())[1][:, 0]
        elif factors := factorize(self.scaled + 1e-12 * sparse.eye_array(self.size), symmetric=True):
            bad = np.flatnonzero(factors.U.diagonal() <= 0)
            if len(bad):
                # Then Lᵀv is a multiple of that pivot's unit vector, so v·Qv has the pivot's sign.
                vector = factors.solve(factors.L[:, bad[:1]].toarray()[factors.perm_r, 0])
            else:
                vector = _inverse_iteration(factors)
        vector = vector * self.scale
        top = np.abs(vector).round(12 - int(np.log10(np.abs(vector).max()))).argmax()
        part = csgraph.connected_components(self.floats, directed=False)[1]
        return np.where(part == part[top], vector / vector[top], 0)

    def _refuted(self, direction: np.ndarray) -> Definiteness | None:
        """The refutation that this vector of whole numbers gives, if v·Qv ≤ 0."""
        v = direction.astype(float)
        curvature, extent = v @ (self.floats @ v), np.abs(v) @ (abs(self.floats) @ np.abs(v))
        if abs(curvature) <= extent * self.size * 4 * EPSILON:
            whole = v.astype(np.int64).astype(object)
            weights: dict[Any, int] = {}
            for entry, weight in zip(self.entries.tolist(), whole[self.rows] * whole[self.columns], strict=True):
                weights[entry] = weights.get(entry, 0) + weight
            curvature = sum(Fraction(str(entry)) * weight for entry, weight in weights.items())
        if not (curvature == 0 or curvature < -2 * self.rounding * extent):
            return None
        return Definiteness(False, "rising" if curvature else "flat", v.astype(np.int64))

    def _in_fractions(self) -> Definiteness | None:
        place, work = elimination_order(self.rows, self.columns)
        # Rounded entries are long fractions, and cannot be proved definite anyway.
        most_bits = _MOST_BITS / 20 if self.rounding else _MOST_BITS
        if 200 * work > most_bits:
            return None
        cells = zip(place[self.rows].tolist(), place[self.columns].tolist(), self.entries, strict=True)
        # Each entry off the diagonal comes twice, so this is the form of twice the matrix.
        form = LDL((i, j, fmpq(*Fraction(str(entry)).as_integer_ratio())) for i, j, entry in cells)
        bits = 0
        for p in range(len(place)):
            if (pivot := form.pivot(p)) <= 0:
                direction = Entries([]).point(lifted({p: 1}, form.squares), len(place))
                return Definiteness(False, "rising" if pivot else "flat", np.array(direction, dtype=object)[place])
            bits += len(form.rows[p]) ** 2 * (100 + pivot.p.bit_length() + pivot.q.bit_length())
            if bits > most_bits:
                return None
            form.eliminate(p)
        return Definiteness(True, "pivots")


def _has_positive_pivots(factors: SuperLU) -> bool:
    return bool((factors.perm_r == factors.perm_c).all() and (factors.U.diagonal() > 0).all())


def _inverse_iteration(factors: SuperLU) -> np.ndarray:
    vector = np.random.default_rng(0).standard_normal(factors.shape[0])
    for _ in range(6):
        vector = factors.solve(vector / np.abs(vector).max())
    return vector / np.abs(vector).max()


def _whole_multiples(vector: np.ndarray) -> Iterator[np.ndarray]:
    """Vectors of whole numbers near this direction, the plainest first."""
    return (np.rint(vector * multiple) for multiple in (*range(1, 13), 60, 10**3, 10**6, 10**15))
