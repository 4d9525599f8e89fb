"""An axis cut into rays, each of which starts at an anchor and has its own coordinate u >= 0.

The distance from the anchor is u on a plain ray. It is length * exp(-sinh u) on a ray that closes in on a singular
anchor, and length * exp(sinh u) on one that leaves for infinity: there a power of the distance becomes a double
exponential in u, and a few panels cover hundreds of orders of magnitude.

Many integrals are laid out at once; `owner` says to which one a ray belongs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symz.numerics.fields import Array, Field

PLAIN, INWARD, OUTWARD = 0, -1, 1
UNMOVED = -1
_FIRST_ROOT = 3


class Rays(NamedTuple):
    """`chart` is the anchor to which the formula is moved on this ray, or `UNMOVED`."""

    owner: Array
    anchor: Array
    chart: Array
    direction: Array
    kind: Array
    length: Array

    def take(self, index: Array) -> Rays:
        return Rays(*(part[index] for part in self))

    def locate(self, u: Array, field: Field) -> tuple[Array, Array]:
        """The formula's input at u (a row for each ray), and the logarithm of its speed."""
        distance, log_speed = u.copy(), field.cast(np.zeros(u.shape))
        if (curved := self.kind != PLAIN).any():
            of = field.function
            rising = of("exp")(u[curved])
            exponent = (rising - 1 / rising) / 2 * self.kind[curved, None]
            distance[curved] = self.length[curved, None] * of("exp")(exponent)
            log_speed[curved] = of("log")(distance[curved] * (rising + 1 / rising) / 2)
        origin: Array = np.where(self.chart == UNMOVED, self.anchor, field.cast(0))
        return origin[:, None] + distance * self.direction[:, None], log_speed


def lay_out(places: Array, is_singular: Array, tail_start: Array, is_discrete: bool, field: Field) -> Rays:
    """Two rays for each gap between anchors. `places` has a row (low, high, 0, roots...) for each owner."""
    count, size = places.shape
    low, high = places[:, :1], places[:, 1:2]
    rough = field.rough(places)
    blur: Array = np.where(np.isfinite(rough), 8 * field.eps * abs(places), 0 * field.eps)
    is_inside = np.isfinite(rough) & (places >= low - blur) & (places <= high + blur)
    is_inside[:, :2] = True
    # Of anchors that coincide, the best known stands for all: a root, else a singular end.
    rank = np.where(is_inside & is_singular, 1 + (np.arange(size) >= _FIRST_ROOT), 0)
    places = np.where(is_inside, places, low)
    rows, chart = np.arange(count)[:, None], np.argsort(places, axis=1, kind="stable")
    places, rank, blur = places[rows, chart], rank[rows, chart], np.where(is_inside, blur, 0 * field.eps)[rows, chart]
    left, right = places[:, :-1], places[:, 1:]
    is_gap = (right > left) & (is_discrete | (right - left > blur[:, 1:] + blur[:, :-1]))
    if rank.any():
        for source, target in [*((k, k + 1) for k in range(size - 1)), *((k + 1, k) for k in range(size - 2, -1, -1))]:
            wins = ~is_gap[:, min(source, target)] & (rank[:, source] >= rank[:, target])
            for column in (rank, chart, places):
                column[wins, target] = column[wins, source]

    owner, gap = np.nonzero(is_gap)
    width = places[owner, gap + 1] - places[owner, gap]
    half = field.function("floor")(width / 2) if is_discrete else width / 2
    owner, end, other = np.tile(owner, 2), np.concatenate([gap, gap + 1]), np.concatenate([gap + 1, gap])
    is_tail = abs(places[owner, end]) == np.inf
    start = np.where(is_tail, other, end)
    length = np.concatenate([half, width - half])
    length = np.where(np.tile(width == np.inf, 2), field.cast(tail_start), length)
    is_moved = rank[owner, start] > 0
    anchor = places[owner, start]
    rays = Rays(
        owner,
        anchor,
        np.where(is_moved & (anchor != 0), chart[owner, start], UNMOVED),
        np.where(is_tail, end - other, other - end),
        np.where(is_tail, OUTWARD, np.where(is_moved & (not is_discrete), INWARD, PLAIN)),
        length,
    )
    return rays.take(length > 0)
