"""Adaptive quadrature and summation along one axis, for many integrals at once.

First each ray that runs to a singular point or to infinity is probed, to see how far its mass reaches and how far the
formula can be evaluated at all. Then the panels whose errors matter are cut, or evaluated in more bits, until the total
is within the tolerance or nothing more can be done. The error that is returned holds all that is left either way.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from symz.numerics.fields import Array
from symz.numerics.job import Job, finite, in_time, known, largest_by, log_sum_by
from symz.numerics.panels import Line, Panels
from symz.numerics.rays import PLAIN, UNMOVED

# Values of u: the distance from the anchor is multiplied or divided by exp(sinh u).
_STATIONS = np.array([0, 0.75, 1.5, 2.25, 3, 3.75, 4.5, 5.25, 6, 7, 8])
_FEW_STATIONS = np.array([0, 1.375, 2.25, 3.25, 4.25, 5.25, 6.25])
_FEW_WATCHED = 4
_ROUNDS = 80


class Totals(NamedTuple):
    """For each owner, a total value * exp(scale), and the logarithms of its error and of the total of |f|.

    The rest tells how it went: `beyond` is ln of the mass past the last point that each ray reached.
    """

    value: Array
    scale: Array
    mass: Array
    error: Array
    panels: Panels | None = None
    line: Line | None = None
    beyond: Array = None


def integrate(line: Line, floor: Array, is_nested: bool) -> Totals:
    """Each owner's total. An error below exp(`floor`) is of no concern to the caller."""
    job, rays, count = line.job, line.rays, len(floor)
    level, beyond, stations = _probe(line, floor, is_nested)
    remainder = log_sum_by(rays.owner, beyond, count)
    ray, low, high = _first_panels(line, stations)
    owner = rays.owner[ray]
    asked = np.fmax(level + job.tolerance, floor)[owner] - 3 if is_nested else np.full(len(ray), np.inf, level.dtype)
    panels = line.measure(ray, low, high, asked, level[owner])
    for rounds_left in range(_ROUNDS, -1, -1):
        owner = rays.owner[panels.ray]
        totals = _added(panels, owner, remainder, job)
        size = totals.scale + np.log(abs(job.field.rough(totals.value)))
        goal = np.fmax(np.fmax(size + job.tolerance, floor), totals.mass + job.field.log_eps + 1)
        goal += 8 * np.finfo(goal.dtype).eps * abs(finite(goal))
        crowd = np.bincount(owner, minlength=count)
        is_open = (totals.error > goal) & (crowd < job.most_panels)
        if not (rounds_left and is_open.any()) or (job.allowance.left <= 0 and not job.is_inner):
            break
        # Errors that cannot be mended make it pointless to mend much smaller ones.
        share = (np.fmax(goal, finite(remainder, -np.inf) - 2) - np.log(2 * crowd))[owner]
        parents, ray, low, high, asked = _next_panels(line, panels, is_open[owner], share, is_nested)
        if not parents.any():
            break
        work = partial(line.measure, ray, low, high, asked, totals.mass[rays.owner[ray]])
        if (fresh := work() if job.is_inner else in_time(work)) is None:
            break
        panels = Panels.joined([panels.take(~parents), fresh])
    return totals._replace(panels=panels, line=line, beyond=beyond)


def _added(panels: Panels, owner: Array, remainder: Array, job: Job) -> Totals:
    field, count = job.field, len(remainder)
    scale = finite(largest_by(owner, panels.scale, count))
    value = field.cast(np.zeros(count))
    np.add.at(value, owner, panels.value * field.function("exp")(field.cast(panels.scale) - field.cast(scale)[owner]))
    error = np.logaddexp(np.logaddexp(panels.misfit, panels.doubt), panels.noise)
    error = known(np.logaddexp(log_sum_by(owner, error, count), remainder), np.inf)
    return Totals(value, scale, log_sum_by(owner, panels.mass, count), error)


def _probe(line: Line, floor: Array, is_nested: bool) -> tuple[Array, Array, Array]:
    """ln of each owner's rough size and of the mass beyond each ray's end; and the curved rays' first panel edges."""
    job, field, count = line.job, line.job.field, len(floor)
    stations = _FEW_STATIONS if job.is_thrifty else _STATIONS
    curved = np.flatnonzero(line.rays.kind != PLAIN)
    unreached = np.full(len(line.rays.kind), -np.inf, floor.dtype)
    if not curved.size:
        return np.full_like(floor, -np.inf), unreached, np.empty((0, len(stations)))
    rays = line.rays.take(curved)
    # The first probe is off the ray's round start, where a removable singularity may sit.
    x, log_speed = rays.locate(field.cast(np.tile(np.maximum(stations, 0.03125), (len(curved), 1))), field)
    log_speed = field.rough(log_speed)
    log, slack = np.empty_like(log_speed), np.empty_like(log_speed)
    glance = replace(job, tolerance=-4.0, most_panels=min(job.most_panels, 40))

    rows, index = np.arange(len(curved)), np.arange(len(stations))

    def look(which: Array, columns: slice, harmless: Array) -> None:
        for group in line.by_chart(curved[which], len(stations)):
            here = which[group], columns
            samples = line.sample(rays.take(here[0]), x[here], harmless[here[0], None] - log_speed[here], glance)
            log[here], slack[here] = field.rough(samples.log) + log_speed[here], samples.slack + log_speed[here]

    if is_nested:
        # What is seen nearby tells the inner integrals further out how little they matter.
        look(rows, slice(0, 1), floor[rays.owner] - 5)
        near = largest_by(rays.owner, finite(np.fmax(log[:, 0], slack[:, 0]), -np.inf), count)
        look(rows, slice(1, None), np.fmax(near + job.tolerance - 7, floor - 5)[rays.owner])
    else:
        look(rows, slice(None), np.full(len(rows), np.inf, log.dtype))
    tried = np.full(len(curved), -1)
    while True:
        is_sharp = (slack <= log) & np.isfinite(log)
        level = largest_by(rays.owner, np.max(log, axis=1, where=is_sharp, initial=-np.inf), count)
        upper = np.logaddexp(known(log, -np.inf), slack)
        # With no sharp value to go by, a ray is judged by the bound at its start.
        size = finite(level[rays.owner], finite(upper[:, 0], -np.inf))
        negligible = np.fmax(size + job.tolerance - 6, floor[rays.owner] - 4)
        is_slight = upper <= negligible[:, None]
        last = np.max((is_sharp | is_slight) * (index + 1), axis=1) - 1
        is_cut_short = (
            (~is_slight[rows, last] | (last < 1)) & (np.maximum(last, tried) < index[-1]) & (tried <= last + 1)
        )
        if is_nested or job.is_thrifty or not is_cut_short.any():
            break
        tried = np.where(is_cut_short, np.maximum(last, tried) + 1, tried)
        for station in np.unique(tried[is_cut_short]):
            look(rows[is_cut_short & (tried == station)], slice(station, station + 1), negligible - 1)

    busy = np.max((is_sharp & ~is_slight) * index, axis=1)
    if job.is_thrifty:
        nearer = np.minimum(last, np.maximum(busy + 2, _FEW_WATCHED))
        last = np.where(is_slight[rows, nearer], nearer, last)
    # The decay across the last step is assumed to go on.
    end, rate = upper[rows, last], upper[rows, last - 1] - upper[rows, last]
    beyond = np.where(is_slight[rows, last], end, np.where(rate > 0, end + np.maximum(0, 2 - np.log(rate)), np.inf))
    beyond = np.where(last < 1, np.inf, beyond)
    # Where a moved ray meets its neighbour, the anchor's own rounding leaves a gap or an overlap.
    seam = np.log(field.rough(abs(rays.anchor) / rays.length)) + field.log_eps + known(log[:, 0], -np.inf)
    unreached[curved] = np.logaddexp(beyond, np.where(rays.chart == UNMOVED, -np.inf, seam))
    # Past the mass, a few wide panels keep watch for a far peak.
    is_edge = (index <= busy[:, None] + 1) | (index == last[:, None]) | ((index % 3 == 0) & (not job.is_thrifty))
    edges = np.where(is_edge & (index <= np.maximum(last, 1)[:, None]), stations, np.nan)
    return level, unreached, edges


def _first_panels(line: Line, stations: Array) -> tuple[Array, Array, Array]:
    field, rays = line.job.field, line.rays
    plain = np.flatnonzero(rays.kind == PLAIN)
    length = rays.length[plain, None]
    if line.is_discrete:
        longest = float(np.log(field.rough(length).max(initial=1))) / math.log(8)
        steps = field.cast(np.append(0, line.job.order * np.longdouble(8) ** np.arange(int(longest) + 1)))
        edges = np.where(steps < length, steps, length)
    else:
        edges = length * field.cast([0, 1] if line.job.is_thrifty else [0, 0.5, 1])
    parts = [_between(plain, edges), _between(np.flatnonzero(rays.kind != PLAIN), field.cast(np.sort(stations)))]
    ray, low, high = map(np.concatenate, zip(*parts, strict=True))
    return ray, low, high


def _between(labels: Array, edges: Array) -> tuple[Array, Array, Array]:
    """The non-empty stretches between the edges of each row, with the row's label."""
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    return labels[row], edges[row, column], edges[row, column + 1]


def _next_panels(line: Line, panels: Panels, is_open: Array, share: Array, is_nested: bool) -> tuple[Array, ...]:
    """Which panels to replace, and the ray, ends and asked error of those that replace them."""
    job, field = line.job, line.job.field
    is_unfit = panels.misfit > np.maximum(share, panels.noise + 2)
    is_doubted = panels.doubt > share
    # A panel with no usable value at all may owe that to one bad point, which cutting will isolate.
    is_blind = (panels.noise == np.inf) & (panels.asked < np.inf) & line.is_discrete
    has_room = panels.high - panels.low > 64 * field.eps * abs(panels.high)
    if line.is_discrete:
        has_room &= (line.rays.kind[panels.ray] != PLAIN) | (panels.high - panels.low > job.order)
    is_cut = is_open & has_room & (is_unfit | is_doubted | is_blind)
    is_noisy = (
        is_open & ~is_cut & (panels.noise > share) & (panels.asked > share + 1) & (is_nested or not job.is_thrifty)
    )
    if not is_nested and (is_cut & (panels.misfit > share + 12)).any():
        is_noisy &= panels.noise > panels.mass - 5  # More bits can wait until the total is roughly known.
    parents = is_cut | is_noisy
    chosen, is_cut, is_unfit, share = panels.take(parents), is_cut[parents], is_unfit[parents], share[parents]

    cuts = np.where((is_cut & (chosen.doubt > share))[:, None], chosen.cuts, np.nan)
    is_even = is_cut & ((is_unfit & ~chosen.is_kinked) | np.isnan(cuts).all(axis=1) | line.is_discrete)
    is_far_off = (chosen.misfit > np.maximum(share + 10, chosen.mass - 9)) & (not job.is_thrifty)
    even = np.where(np.array([is_even & is_far_off, is_even, is_even & is_far_off]).T, [0.25, 0.5, 0.75], np.nan)
    even = _in_proportion(line, chosen, even)
    places = np.sort(np.concatenate([np.zeros((len(cuts), 1)), cuts, even, np.ones((len(cuts), 1))], axis=1))
    places = known(places[:, : np.isfinite(places).sum(axis=1).max(initial=2)], 1)
    low, high = chosen.low[:, None], chosen.high[:, None]
    edges = np.where(places < 1, low + (high - low) * field.cast(places), high)
    if line.is_discrete:
        edges = np.where((line.rays.kind[chosen.ray] == PLAIN)[:, None], field.function("floor")(edges), edges)
    parent, low, high = _between(np.arange(len(edges)), edges)
    asked = np.where(is_cut & (chosen.asked == np.inf), np.inf, share - 1)
    return parents, chosen.ray[parent], low, high, asked[parent]


def _in_proportion(line: Line, panels: Panels, even: Array) -> Array:
    """The cuts `even`, but geometric ones where a plain panel spans many orders of magnitude from its anchor."""
    rough, rays = line.job.field.rough, line.rays.take(panels.ray)
    ratio, reach = rough(panels.low / panels.high), rough(panels.high / rays.length)
    # One that has shrunk against the anchor again and again holds a singularity, or a much finer scale.
    ratio = np.where((ratio == 0) & (reach <= 1 / 16), np.minimum(reach, 1 / 256), ratio)
    is_wide = (rays.kind == PLAIN) & (ratio > 0) & (ratio < 1 / 32) & np.isfinite(even[:, 1])
    return np.where(is_wide[:, None], ratio[:, None] ** np.array([0.75, 0.5, 0.25]), even)
