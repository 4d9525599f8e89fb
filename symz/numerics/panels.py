"""One pass of the rule over some panels: their totals, and everything that could be wrong with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from symz.algebra.budget import spend
from symz.numerics.accuracy import Integration, Samples, finite, known
from symz.numerics.crossings import inspect
from symz.numerics.fields import Array, Machine
from symz.numerics.gauss_legendre import rule
from symz.numerics.rays import OUTWARD, PLAIN, Rays

_CHUNK = 1 << 14
# Logarithms: how far below the tolerance a summand still counts; how far above all that was seen a weight without an
# enclosure is taken to get; and the factor on the first Euler-Maclaurin term.
_DEPTH, _UNENCLOSED, _EULER_MACLAURIN = 5, 10, 6


class Integrand(Protocol):
    """A function of the outer inputs and one more. `watches` counts its switches and its ramps."""

    watches: tuple[int, int]

    def sample(self, inputs: Sequence[Array], job: Integration, harmless: Array) -> Samples: ...

    def ceiling(self, boxes: Sequence[Array], job: Integration) -> Array: ...


class Panels(NamedTuple):
    """Stretches [low, high] of rays. A total is value * exp(scale); the fields after `value` are logarithms.

    `misfit` and `doubt` are the errors that cutting a panel reduces: of the rule, and of what may be hidden. `noise`
    is the error of the values, which were asked to add no more than `asked`. `least` and `most` are the
    ranges of the watched quantities. Once a panel `is_checked`, its doubt covers what enclosures leave open.
    """

    ray: Array
    low: Array
    high: Array
    asked: Array
    value: Array
    scale: Array
    mass: Array
    misfit: Array
    doubt: Array
    noise: Array
    cuts: Array
    is_kinked: Array
    has_dip: Array
    least: Array
    most: Array
    is_checked: Array

    def take(self, index: Array) -> Panels:
        return Panels(*(part[index] for part in self))

    @staticmethod
    def joined(parts: Sequence[Panels]) -> Panels:
        return parts[0] if len(parts) == 1 else Panels(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class AxisIntegrals:
    """One axis of many integrals: its rays, the integrand in each chart, and each owner's outer inputs.

    If it `is_nested`, the integrand holds totals of its own. `watches` counts the switches and ramps whose
    ranges are kept for an axis further out.
    """

    rays: Rays
    charts: Any
    inputs: Sequence[Array]
    is_discrete: bool
    is_nested: bool
    job: Integration
    watches: tuple[int, int]

    def sample(self, rays: Rays, x: Array, harmless: Array, job: Integration) -> Samples:
        """The integrand at a row of inputs for each ray, all in one chart."""
        outer = [values[rays.owner, None] for values in self.inputs]
        return self.charts(int(rays.chart[0])).sample([*outer, x], job, harmless)

    def by_chart(self, ray: Array, nodes: int) -> list[Array]:
        """Indices into `ray`, in groups that share a chart and fit the processor's cache."""
        charts, step = self.rays.chart[ray], _CHUNK // nodes
        groups = [np.flatnonzero(charts == chart) for chart in sorted(set(charts.tolist()))]
        return [group[start : start + step] for group in groups for start in range(0, len(group), step)]

    def measure(self, ray: Array, low: Array, high: Array, asked: Array, level: Array) -> Panels:
        """`level` is ln of the size of each panel's whole integral, as far as it is known."""
        groups = self.by_chart(ray, self.job.order + 4)
        return Panels.joined([self._measure(*(part[g] for part in (ray, low, high, asked, level))) for g in groups])

    def _measure(self, ray: Array, low: Array, high: Array, asked: Array, level: Array) -> Panels:
        job, field, rays = self.job, self.job.field, self.rays.take(ray)
        spend(8 + len(ray) * job.order * (3e-3 if isinstance(field, Machine) else field.bits / 300))
        gauss, width = rule(job.order, field), high - low
        u = low[:, None] + width[:, None] * gauss.places
        weights, is_listed = gauss.weights, np.zeros(len(ray), bool)
        if self.is_discrete:
            weights, is_listed = self._for_sums(rays, low, width, u)
        x, log_speed = rays.locate(u, field)
        stretch = log_speed + field.function("log")(width)[:, None]
        rough_stretch = field.rough(stretch)
        harmless = asked[:, None] - rough_stretch
        samples = self.sample(rays, x, harmless, job)

        exact_log = samples.log + stretch
        log = field.rough(exact_log)
        is_usable = log[:, 2:-2] < np.inf
        scale = np.max(log[:, 2:-2], axis=1, where=is_usable, initial=-np.inf)
        terms = field.function("exp")(exact_log[:, 2:-2] - field.cast(finite(scale))[:, None])
        terms = np.where(is_usable, terms, field.cast(0))
        sizes, rough_weights = field.rough(terms), abs(field.rough(weights))
        if samples.sign is not None:
            terms = np.where(sizes > 0, terms * samples.sign[:, 2:-2], terms)
        value = (terms * weights).sum(axis=1)
        mass = scale + np.log((sizes * rough_weights).sum(axis=1))

        misfit = scale + np.log(gauss.misfit(terms, self.is_discrete))

        def ceiling(panel: Array, first: Array, final: Array) -> Array:
            boxes = [np.array([values[rays.owner[panel]]] * 2) for values in self.inputs]
            bound = self.charts(int(rays.chart[0])).ceiling([*boxes, np.array([x[panel, first], x[panel, final]])], job)
            bound = bound + np.maximum(rough_stretch[panel, first], rough_stretch[panel, final])
            return np.where(bound < np.inf, bound, finite(np.fmax(level[panel], scale[panel]), np.inf) + _UNENCLOSED)

        doubt, cuts, is_kinked, has_dip = inspect(log, samples, gauss.rough_places, _DEPTH - job.tolerance, ceiling)
        if self.is_discrete:
            # Far out, the integral stands for the sum; they differ by the first Euler-Maclaurin term.
            gap = np.where(rays.kind == OUTWARD, mass + _EULER_MACLAURIN - 2 * rough_stretch[:, 1], -np.inf)
            misfit, doubt = (np.where(is_listed, -np.inf, part) for part in (np.logaddexp(misfit, gap), doubt))

        # A node is off by a rounding of u and of x, which moves the total by that much times the variation.
        jitter = abs(field.rough(high)) / field.rough(width) + np.exp(
            np.log(abs(field.rough(x[:, 2]))) - rough_stretch[:, 2]
        )
        variation = abs(sizes[:, 1:] - sizes[:, :-1]).sum(axis=1) + sizes[:, 0] + sizes[:, -1]
        rounding = sizes * rough_weights * (2 + abs(finite(log[:, 2:-2])) + abs(rough_stretch[:, 2:-2]))
        rounding = rounding.sum(axis=1) / 2 + np.where(is_listed, 0, jitter * variation / 2)
        slack = np.where(rough_weights > 0, samples.slack[:, 2:-2] + rough_stretch[:, 2:-2], -np.inf)
        worst = finite(slack.max(axis=1))
        slack = worst + np.log((np.exp((slack - worst[:, None]).astype(float)) * rough_weights).sum(axis=1))
        noise = known(np.logaddexp(slack, scale + np.log(rounding) + field.log_eps), np.inf)

        least = most = np.full((len(ray), sum(self.watches)), np.nan, log.dtype)
        if any(self.watches) and self.watches == (len(samples.switches), len(samples.ramps)):
            watched = np.concatenate([samples.switches, samples.ramps])[:, :, 2:-2]
            least, most = np.fmin.reduce(watched, axis=2).T, np.fmax.reduce(watched, axis=2).T
        errors, is_checked = (misfit, doubt, noise), np.zeros(len(ray), bool)
        return Panels(
            ray, low, high, asked, value, scale, mass, *errors, cuts, is_kinked, has_dip, least, most, is_checked
        )

    def _for_sums(self, rays: Rays, low: Array, width: Array, u: Array) -> tuple[Array, Array]:
        """Weights that sum over the integers. Where those are few, they become the nodes: `u` is changed in place."""
        field, order = self.job.field, self.job.order
        gauss = rule(order, field)
        weights = np.tile(gauss.weights, (len(low), 1))
        is_listed = (rays.kind == PLAIN) & (width <= order)
        if (is_long := (rays.kind == PLAIN) & ~is_listed).any():
            weights[is_long] = gauss.summing_weights(width[is_long])
        counts, steps = width[is_listed, None], field.cast(np.arange(-2, order + 2))
        is_term = (steps >= 0) & (steps < counts)
        u[is_listed] = low[is_listed, None] + np.where(is_term, steps, field.cast(0)) + field.cast(0.5)
        weights[is_listed] = np.where(is_term[:, 2:-2], 1 / counts, field.cast(0))
        return weights, is_listed
