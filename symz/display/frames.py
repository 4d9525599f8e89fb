"""Which stretch of each axis a plot shows: where the mass is, and steady while a parameter moves."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

Span = tuple[float, float]

_SHARES = (0.002, 0.25, 0.75, 0.998)


def massive(log_weight: Callable[..., np.ndarray], domains: Sequence[Span], whole: bool = False) -> list[Span]:
    """For each axis, the stretch that holds nearly all the mass, or the middle of it if the tails are heavy.

    The first grid covers every scale. Each round adds points between the quantiles that the last one found.
    """
    size = 240 // len(domains) ** 2
    edges = [_every_scale(*domain, size) for domain in domains]
    spans = [plain(domain) for domain in domains]
    for _ in range(4):
        edges = [np.unique(np.round(each)) for each in edges] if whole else edges
        if min(map(len, edges)) < 2:
            break
        points = (each[:-1] + np.diff(each) * (0 if whole else 0.5) for each in edges)
        logs = log_weight(*np.ix_(*points)) + sum(np.ix_(*(np.log(np.diff(each)) for each in edges)))
        if not (is_finite := np.isfinite(logs)).any():
            break
        mass = np.exp(np.where(is_finite, logs - logs[is_finite].max(), -np.inf))
        for axis, each in enumerate(edges):
            along = np.moveaxis(mass, axis, 0).reshape(len(each) - 1, -1).sum(axis=1).cumsum()
            cells = np.searchsorted(along, along[-1] * np.array(_SHARES))
            low, lower, upper, high = each[cells + np.array([0, 0, 1, 1])]
            low, high = max(low, lower - 3.5 * (upper - lower)), min(high, upper + 3.5 * (upper - lower))
            spans[axis] = _padded(float(low), float(high), domains[axis])
            finer = np.linspace(low - (high - low) / 2, high + (high - low) / 2, size // 2)
            edges[axis] = np.union1d(each, finer.clip(*domains[axis]))
    return spans


def _every_scale(low: float, high: float, size: int) -> np.ndarray:
    if math.isfinite(high - low):
        return np.unique(np.linspace(low, high, size))
    steps = np.r_[0, np.geomspace(1e-7, 1e9, size // 2)]
    return np.unique(low + steps if math.isfinite(low) else high - steps if math.isfinite(high) else [-steps, steps])


def _padded(low: float, high: float, domain: Span) -> Span:
    width = high - low
    if domain[1] - domain[0] < 5 * width:
        return domain
    return (
        domain[0] if low - domain[0] < width else low - width / 4,
        domain[1] if domain[1] - high < width else high + width / 4,
    )


def plain(domain: Span, points: Sequence[float] = ()) -> Span:
    """A stretch for a weight that has no bulk: the domain's finite ends and `points`, and a little of each tail."""
    marks = [x for x in (*domain, *points) if math.isfinite(x)] or [0.0]
    reach = 3 if math.isinf(domain[0]) and math.isinf(domain[1]) else 6
    return max(domain[0], min(marks) - reach), min(domain[1], max(marks) + reach)


def steady(needed: Span, last: Span | None, domain: Span) -> Span:
    """The last stretch, for as long as it shows what is needed at a useful size: else one would see only axes move."""
    width = needed[1] - needed[0]
    if last and domain[0] <= last[0] < last[1] <= domain[1]:
        shown = min(needed[1], last[1]) - max(needed[0], last[0])
        if shown > 0.75 * width and last[1] - last[0] < 5 * width:
            return last
    return needed


def ticks(low: float, high: float, whole: bool = False, most: int = 7) -> list[tuple[float, str]]:
    """A few round numbers between `low` and `high`, with their labels."""
    if not 0 < high - low < math.inf:
        return []
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = max(next(unit * k for k in (1, 2, 5, 10) if (high - low) / (unit * k) <= most), whole)
    marks = (k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1))
    return [(mark, f"{mark:.10g}".replace("-", "−")) for mark in marks]
