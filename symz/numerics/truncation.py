"""How far the mass reaches along each ray to a singular point or to infinity, and how far the formula can follow it.

A formula in which large parts cancel turns to noise far out. If its mass has died away by then, the ray ends there;
if not, the next probe is taken in more bits. What lies beyond the end of a ray is counted as error.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symz.numerics.accuracy import finite, known, largest_by
from symz.numerics.fields import Array
from symz.numerics.panels import AxisIntegrals
from symz.numerics.rays import PLAIN, UNMOVED

# Values of u: the distance from the anchor is multiplied or divided by exp(sinh u).
_STATIONS = np.array([0, 0.75, 1.5, 2.25, 3, 3.75, 4.5, 5.25, 6, 7, 8])
_FEW_STATIONS = np.array([0, 1.375, 2.25, 3.25, 4.25, 5.25, 6.25])
_FEW_WATCHED = 4  # So many of those few are kept, however soon the mass ends.
_PAST_THE_MASS = 2  # And so many after the last with mass.
_WATCH_STRIDE = 3  # Past the mass, a panel spans so many stations.
_NEAR_ANCHOR = 0.75  # Of a ray's length.
_GLANCE_TOLERANCE, _GLANCE_PANELS = -4.0, 40
# Margins, as logarithms: below the tolerance and below the caller's floor, for a value that is negligible.
_BELOW_TOLERANCE, _BELOW_FLOOR = 6, 4
_SLOW_DECAY = 2  # ln of the allowance on a geometric tail, whose rate was seen across one step only.
_FIRST = 0.03125  # Off a ray's round start, where a removable singularity may sit.


class Truncation(NamedTuple):
    """ln of each owner's rough size and of the mass beyond each ray; and the first panel edges of the curved rays."""

    level: Array
    beyond: Array
    edges: Array


def truncation(line: AxisIntegrals, floor: Array) -> Truncation:
    job, field, count = line.job, line.job.field, len(floor)
    stations = _FEW_STATIONS if job.is_thrifty else _STATIONS
    curved = np.flatnonzero(line.rays.kind != PLAIN)
    level, beyond = np.full_like(floor, -np.inf), np.full(len(line.rays.kind), -np.inf, floor.dtype)
    harmless = np.full(len(curved), np.inf, floor.dtype)
    if line.is_nested:
        # What is seen near the anchors tells the inner integrals elsewhere how little they matter.
        first = np.minimum(field.rough(line.rays.length), 1)[:, None] * (0.5 if line.is_discrete else _NEAR_ANCHOR)
        log, slack = _look(line, np.arange(len(first)), first, floor[line.rays.owner] - _BELOW_FLOOR - 1)
        level = largest_by(line.rays.owner, finite(np.fmax(log, slack)[:, 0], -np.inf), count)
        harmless = np.fmax(level + job.tolerance - _BELOW_TOLERANCE, floor - _BELOW_FLOOR)[line.rays.owner[curved]] - 1
    if not curved.size:
        return Truncation(level, beyond, np.empty((0, len(stations))))

    rays, rows, index = line.rays.take(curved), np.arange(len(curved)), np.arange(len(stations))
    places = np.tile(np.maximum(stations, _FIRST), (len(curved), 1))
    log, slack = _look(line, curved, places, harmless)
    tried = np.full(len(curved), -1)
    while True:
        is_sharp, upper = (slack <= log) & np.isfinite(log), np.logaddexp(known(log, -np.inf), slack)
        level = np.fmax(level, largest_by(rays.owner, np.max(log, axis=1, where=is_sharp, initial=-np.inf), count))
        # With no sharp value to go by, a ray is judged by the bound at its start.
        size = finite(level[rays.owner], finite(upper[:, 0], -np.inf))
        negligible = np.fmax(size + job.tolerance - _BELOW_TOLERANCE, floor[rays.owner] - _BELOW_FLOOR)
        is_slight = upper <= negligible[:, None]
        last = np.max((is_sharp | is_slight) * (index + 1), axis=1) - 1
        # A weight that is rising where it was last seen may do anything, however small it is.
        is_rising = is_sharp & (upper > np.roll(upper, 1, axis=1)) & (index > 0)
        is_over = (is_slight & ~is_rising)[rows, last] & (last > 0)
        is_cut_short = ~is_over & (np.maximum(last, tried) < index[-1]) & (tried <= last + 1)
        if line.is_nested or job.is_thrifty or not is_cut_short.any():
            break
        again = rows[is_cut_short]
        tried[again] = np.maximum(last, tried)[again] + 1
        found = _look(line, curved[again], places[again, tried[again], None], negligible[again] - 1)
        log[again, tried[again]], slack[again, tried[again]] = (part[:, 0] for part in found)

    busy = np.max((is_sharp & ~is_slight) * index, axis=1)
    if job.is_thrifty:
        nearer = np.minimum(last, np.maximum(busy + _PAST_THE_MASS, _FEW_WATCHED))
        last = np.where((is_slight & ~is_rising)[rows, nearer], nearer, last)
        is_over = is_slight[rows, last]
    # The decay across the last step is assumed to go on.
    end, rate = upper[rows, last], upper[rows, last - 1] - upper[rows, last]
    rest = np.where(rate > 0, end + np.maximum(0, _SLOW_DECAY - np.log(rate)), np.inf)
    rest = np.where(last < 1, np.inf, np.where(is_over, end, rest))
    # Where a moved ray meets its neighbour, the anchor's own rounding leaves a gap or an overlap.
    seam = np.log(field.rough(abs(rays.anchor) / rays.length)) + field.log_eps + known(log[:, 0], -np.inf)
    beyond[curved] = np.logaddexp(rest, np.where(rays.chart == UNMOVED, -np.inf, seam))
    # Past the mass, a few wide panels keep watch for a far peak.
    is_edge = (
        (index <= busy[:, None] + 1) | (index == last[:, None]) | ((index % _WATCH_STRIDE == 0) & (not job.is_thrifty))
    )
    return Truncation(level, beyond, np.where(is_edge & (index <= np.maximum(last, 1)[:, None]), stations, np.nan))


def _look(line: AxisIntegrals, ray: Array, u: Array, harmless: Array) -> tuple[Array, Array]:
    """ln of the integrand per unit of u, and of its error, to a digit or two."""
    field = line.job.field
    glance = replace(line.job, tolerance=_GLANCE_TOLERANCE, most_panels=min(line.job.most_panels, _GLANCE_PANELS))
    log, slack = np.empty((2, *u.shape), harmless.dtype)
    for group in line.by_chart(ray, u.shape[1]):
        rays = line.rays.take(ray[group])
        x, log_speed = rays.locate(field.cast(u[group]), field)
        log_speed = field.rough(log_speed)
        samples = line.sample(rays, x, harmless[group, None] - log_speed, glance)
        log[group], slack[group] = field.rough(samples.log) + log_speed, samples.slack + log_speed
    return log, slack
