"""The Gaussian weight exp(-x·Qx/2 + h·x) for a positive definite, sparse Q.

Completing the square gives ln Z = (n ln 2π - ln det Q + h·Q⁻¹h)/2, the mean Q⁻¹h and the covariance Q⁻¹. One sparse
factorization Q = LDLᵀ serves them all, and Q⁻¹L√D z has that covariance when z is standard normal.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
from scipy.sparse.linalg import SuperLU

from symz.core.errors import TooLarge
from symz.gaussian.determinant import EPSILON, LogDeterminant, in_decimals, in_doubles
from symz.gaussian.positive_definite import Symmetric

_MOST_NUMBERS = 5 * 10**8


@dataclass(frozen=True, eq=False)
class Field:
    precision: Symmetric
    linear: np.ndarray

    def log_total(self) -> tuple[float, float]:
        """ln Z in doubles and its error, which is infinite if they cannot give it."""
        q, h = self.precision, self.linear.astype(float)
        found = self._determinant
        if found.error == math.inf:
            return math.nan, math.inf
        mean = self._solve(h)
        # This form of h·Q⁻¹h is stationary, so an error in the mean enters only at second order.
        square = 2 * math.fsum(h * mean) - math.fsum(mean * (q.floats @ mean))
        size = float(np.abs(mean) @ (abs(q.floats) @ np.abs(mean) + 2 * np.abs(h)))
        terms = [q.size * math.log(2 * math.pi), -found.value, 2 * math.fsum(np.log(q.scale)), square]
        return math.fsum(terms) / 2, found.error / 2 + 2 * EPSILON * (size + sum(map(abs, terms)))

    def precise_log_total(self, places: int) -> tuple[Any, Any]:
        """ln Z and its error, in decimals, at the current precision of mpmath."""
        q = self.precision
        half = q.rows <= q.columns
        rows, columns, entries = q.rows[half], q.columns[half], q.entries[half].tolist()
        log_det, error = _log_determinant(rows, columns, entries, places)
        square = mpmath.mpf(0)
        if len(pushed := np.flatnonzero(self.linear)):
            # Bordered by h and -1, the matrix has determinant -(1 + h·Q⁻¹h) det Q and no zero pivot in any order.
            rows, columns = np.r_[rows, pushed, q.size], np.r_[columns, np.full(len(pushed) + 1, q.size)]
            bordered, more = _log_determinant(rows, columns, [*entries, *self.linear[pushed].tolist(), -1], places)
            square = mpmath.expm1(bordered - log_det)
            error += (1 + square) * (error + more)
        return (q.size * mpmath.log(2 * mpmath.pi) - log_det + square) / 2, error

    def marginal(self, chosen: list[int]) -> tuple[np.ndarray, np.ndarray, float]:
        """The precision matrix and the linear term of some coordinates, and their relative error."""
        self._check_room(len(chosen) + 1)
        right = np.zeros((self.precision.size, len(chosen) + 1))
        right[chosen, range(len(chosen))], right[:, -1] = 1, self.linear
        solved = self._solve(right)
        # Solving is exact for a right side that is off by the rounding of each row, in this direction or at random.
        rounding = 4 * EPSILON * (abs(self.precision.floats) @ np.abs(solved))
        signs = np.random.default_rng(0).standard_normal(rounding.shape)
        noise = np.abs([self._solve(rounding * side)[chosen] for side in (np.sign(solved), signs)]).sum(axis=0)
        moments = _above(solved[chosen], noise)
        covariance, mean = (moments[:, :-1] + moments[:, :-1].T) / 2, moments[:, -1]
        inverse = np.linalg.inv(covariance)
        inverse = (inverse + inverse.T) / 2
        size, spread = np.abs(inverse), noise[:, :-1] + noise[:, :-1].T
        doubts = size @ spread @ size, size @ (noise[:, -1] + spread @ np.abs(inverse @ mean))
        precision, linear = _above(inverse, doubts[0]), _above(inverse @ mean, doubts[1])
        pairs = zip((precision, linear), doubts, strict=True)
        error = max((doubt[part != 0] / np.abs(part[part != 0])).max(initial=EPSILON) for part, doubt in pairs)
        if not precision.diagonal().all():
            raise TooLarge("These coordinates are too closely correlated for their joint law to be found in doubles.")
        return precision, linear, float(error)

    @cached_property
    def mean(self) -> np.ndarray:
        return self._solve(self.linear.astype(float))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws, one in each row."""
        self._check_room(count)
        factors, scale = self._factors, self.precision.scale
        noise = np.sqrt(factors.U.diagonal())[:, None] * rng.standard_normal((len(scale), count))
        return self.mean + scale * factors.solve((factors.L @ noise)[factors.perm_r]).T

    @cached_property
    def _determinant(self) -> LogDeterminant:
        return in_doubles(self.precision.scaled, self.precision.factors)

    @cached_property
    def _factors(self) -> SuperLU:
        if self._determinant.error == math.inf:
            raise TooLarge("The precision matrix is too close to singular for its inverse to be found in doubles.")
        return self.precision.factors

    def _solve(self, right: np.ndarray) -> np.ndarray:
        scale = self.precision.scale
        return (scale * self._factors.solve((scale * right.T).T).T).T

    def _check_room(self, vectors: int) -> None:
        if vectors * self.precision.size > _MOST_NUMBERS:
            raise TooLarge(f"That takes {vectors * self.precision.size:,} numbers; the limit is {_MOST_NUMBERS:,}.")


def _above(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The values, with 0 for those that are only rounding."""
    return np.where(np.abs(values) > 10 * noise, values, 0)


def _log_determinant(rows: np.ndarray, columns: np.ndarray, entries: list[Any], places: int) -> tuple[Any, Any]:
    fractions = {entry: Fraction(str(entry)) for entry in set(entries)}

    def decimals() -> list[Decimal]:
        rounded = {entry: Decimal(value.numerator) / value.denominator for entry, value in fractions.items()}
        return [rounded[entry] for entry in entries]

    found = in_decimals(rows, columns, decimals, places)
    return mpmath.mpf(str(found.value)), mpmath.mpf(str(found.error))
