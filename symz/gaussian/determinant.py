"""The logarithm of a sparse determinant, with its error, in doubles or in any number of decimal digits.

Elimination in precision ε factors A + E exactly, for some E of order ε. While B = (A + E)⁻¹E is small, ln|det| is
off by tr B. In doubles B is applied to a few random vectors y, since E[y·By] = tr B and E‖By‖² = ‖B‖². In decimals
‖B‖ is bounded through ‖A⁻¹‖ and the largest number met. Comparing two precisions would not do instead: a small
term that both absorb and then cancel leaves them in agreement on a wrong value.
"""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from symz.core.errors import TooLarge
from symz.core.exact import decimal_context
from symz.core.progress import progress

EPSILON = float(np.finfo(float).eps)
_FIRST_ORDER = 0.1  # Above this, an error estimate that is linear in E means nothing.
_MOST_WORK = 4e8  # Multiplications of numbers of up to 60 digits.
_PROBES = 3


@dataclass(frozen=True)
class LogDeterminant:
    """ln|det A|, its absolute error, and the decimal digits of the arithmetic that gave it."""

    value: Any
    error: Any
    digits: int = 16


UNKNOWN = LogDeterminant(math.nan, math.inf)


def factorize(matrix: sparse.sparray, symmetric: bool) -> SuperLU | None:
    """LU factors, with pivots on the diagonal if `symmetric`. None if a pivot vanishes."""
    diagonal = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
    try:
        return splu(sparse.csc_array(matrix), **(diagonal if symmetric else {}))
    except RuntimeError:
        return None


def in_doubles(matrix: sparse.sparray, factors: SuperLU | None) -> LogDeterminant:
    """ln|det| from LU factors; the error is infinite if rounding may have swamped it."""
    if factors is None:
        return UNKNOWN
    size = matrix.shape[0]
    probes = np.random.default_rng(0).standard_normal((size, _PROBES if size > 1000 else 16))
    with np.errstate(all="ignore"):
        images = factors.solve(matrix @ probes) - probes
        drift = abs(np.sum(probes * images)) / probes.shape[1] + np.linalg.norm(images)
    if not drift < _FIRST_ORDER:
        return UNKNOWN
    logs = _log_pivots(factors)
    return LogDeterminant(math.fsum(logs), float(4 * drift + EPSILON * (size + np.abs(logs).sum())))


def by_repetition(matrix: sparse.sparray, first: LogDeterminant) -> LogDeterminant:
    """A sharper error for a large matrix, from eliminations in other orders and scales.

    Near-singular directions that lie far apart make ‖B‖ much larger than tr B. `first` must rule out gross error.
    """
    rng, size = np.random.default_rng(0), matrix.shape[0]
    spread = 0.0
    for _ in range(_PROBES):
        scale = rng.uniform(0.7, 1.4, size)
        other = sparse.csc_array(sparse.diags_array(scale) @ matrix)[:, rng.permutation(size)]
        if (factors := factorize(other, symmetric=False)) is None:
            return first
        spread = max(spread, abs(math.fsum([*_log_pivots(factors), *-np.log(scale), -first.value])))
    return LogDeterminant(first.value, min(first.error, 100 * spread + 10 * EPSILON * (size + abs(first.value))))


def in_decimals(
    rows: np.ndarray,
    columns: np.ndarray,
    entries: Callable[[], Sequence[Decimal]],
    digits: int,
    skew: bool = False,
    lost: int = 0,
) -> LogDeterminant:
    """ln|det| to `digits` places after the point, in as long an arithmetic as that takes.

    `entries()` gives one of each pair of mirrored entries, in the current decimal precision. The matrix is
    positive definite, or else `skew` with pivots (2k, 2k + 1) that do not vanish in any order. `lost` is a
    guess at the digits that will cancel.
    """
    width = 2 if skew else 1
    place, work = elimination_order(rows // width, columns // width)
    rows, columns = (width * place[index // width] + index % width for index in (rows, columns))
    length = digits + 24 + lost
    while work * width**2 * max(1.0, length / 60) ** 1.6 <= _MOST_WORK:
        with localcontext(decimal_context(length)), progress(f"determinant to {length} digits", len(place)) as advance:
            upper: list[dict[int, Decimal]] = [{} for _ in range(width * len(place))]
            for i, j, entry in zip(rows.tolist(), columns.tolist(), entries(), strict=True):
                if i > j:
                    i, j, entry = j, i, -entry if skew else entry
                upper[i][j] = upper[i].get(j, 0) + entry
            found = _eliminate(upper, skew, digits, advance)
        if found is not None and found.error.adjusted() < -digits:
            return found
        trusted = found is not None and found.error < _FIRST_ORDER
        length = length + digits + found.error.adjusted() + 4 if found and trusted else 2 * length
    raise TooLarge(
        f"This determinant of order {width * len(place):,} needs arithmetic of at least {length} digits, "
        "which is past the limit at that size."
    )


def elimination_order(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, float]:
    """Each index's place in a minimum-degree order of this pattern, and the multiplications that it takes."""
    size = int(max(rows.max(), columns.max())) + 1
    pattern = sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=(size, size))
    pattern = pattern + pattern.T
    factors = factorize(sparse.diags_array(2 * pattern.sum(axis=0) + 1) - pattern, symmetric=True)
    assert factors is not None
    return factors.perm_c, float(np.sum((np.diff(factors.L.indptr) + _PROBES + 1.0) ** 2)) / 2


def _log_pivots(factors: SuperLU) -> np.ndarray:
    return np.log(np.abs(factors.U.diagonal()))


def _eliminate(
    upper: list[dict[int, Decimal]], skew: bool, digits: int, advance: Callable[[int], Any]
) -> LogDeterminant | None:
    """Eliminate in place. Random extra columns y end as the numbers y·A⁻¹y', which measure the inverse.

    None as soon as the arithmetic proves too short.
    """
    size, length = len(upper), decimal.getcontext().prec
    probes = range(size, size + _PROBES + 1)
    noise = np.random.default_rng(0).integers(-1732, 1733, (size, len(probes))).tolist()
    for row, draws in zip(upper, noise, strict=True):
        row.update((j, Decimal(draw) / 1000) for j, draw in zip(probes, draws, strict=True))
    upper += [{} for _ in probes]
    product = largest = Decimal(1)
    for p in range(0, size, 2 if skew else 1):
        advance(1)
        q = p + skew
        pivot = upper[p].pop(q, Decimal(0))
        if not pivot:
            return None
        product *= pivot
        first, second = sorted((j, entry / pivot) for j, entry in upper[p].items()), sorted(upper[q].items())
        upper[p] = upper[q] = {}
        ratio, top = (max(Decimal(1), *(abs(value) for _, value in row)) for row in (first, second))
        largest = max(largest, ratio * top, ratio * abs(pivot))
        if largest.adjusted() > length - digits:
            return None
        _subtract(upper, first, second, skew)
        if skew:
            _subtract(upper, [(j, -entry) for j, entry in second], first, skew)
    inverse_norm = max(abs(entry) for row in upper[size:] for entry in row.values())
    error = (largest * size * (inverse_norm + 1)).scaleb(3 - length)
    with localcontext(decimal_context(digits + 24)):
        return LogDeterminant((1 + skew) * abs(product).ln(), error + Decimal(1).scaleb(-digits - 2), length)


def _subtract(
    upper: list[dict[int, Decimal]], left: list[tuple[int, Decimal]], right: list[tuple[int, Decimal]], skew: bool
) -> None:
    """Take the outer product of two sorted sparse vectors from the upper triangle."""
    start, zero = 0, Decimal(0)
    for i, factor in left:
        while start < len(right) and right[start][0] < i + skew:
            start += 1
        row = upper[i]
        for j, entry in right[start:]:
            row[j] = row.get(j, zero) - factor * entry
