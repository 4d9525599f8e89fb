"""What may lie between the nodes of a panel.

Nodes alone would miss a narrow peak. But a formula is built of smooth parts, and a feature finer than its parts
arises only where one of them comes near a zero: the argument of a kink, an exponent, the log of a summand or of the
ratio of two. Those quantities, and ln f itself, are broad even where f is sharp: for 1e3·exp(-1e6 (x - 37)²) +
exp(-x²), the log of the ratio is a parabola that points at 37 from afar. So each is followed from node to node, and
wherever it crosses zero, or dips in a way that could reach zero, all the mass that might be there is added to the
panel's error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symz.numerics.accuracy import Samples, finite, known
from symz.numerics.fields import Array

_STEEP = 8  # A logarithm that changes by more from one node to the next is not resolved.
_NEAREST_CUT = 1e-12
_OVERFLOWED = -1e300  # A logarithm below this is lost.
_OVERSHOOT = 2  # Between nodes, a quantity goes on by at most so many times its last step.


class Hidden(NamedTuple):
    """For each panel: ln of the mean that may be missed, where in (0, 1) to cut it (nan: nowhere), and why."""

    doubt: Array
    cuts: Array
    is_kinked: Array
    has_dip: Array


def inspect(log: Array, samples: Samples, places: Array, depth: float, ceiling: Callable[..., Array]) -> Hidden:
    """`log` is the integrand at `places`. `ceiling(panels, first, last)` bounds it between two of them."""
    count, size = log.shape
    found = Hidden(np.full(count, -np.inf, log.dtype), np.full_like(log, np.nan), *np.zeros((2, count), bool))

    def zoom(panel: Array, first: Array, last: Array, height: Array) -> None:
        np.fmax.at(found.doubt, panel, height + np.log(places[last] - places[first]))
        found.cuts[panel, first], found.cuts[panel, last] = places[first], places[last]

    rise = finite(log[:, 1:] - log[:, :-1])
    reach = np.maximum(rise[:, :-1], -rise[:, 1:])
    # Beside a value that overflowed, the slope tells nothing of how high the weight gets.
    is_lost = np.isnan(log) & (samples.slack < _OVERFLOWED)
    is_lost[:, [0, 1, -2, -1]] = False
    is_brink = (is_lost[:, :-2] | is_lost[:, 2:]) & (reach > 0)
    is_steep = (reach > _STEEP) | is_brink
    if is_steep.any():
        panel, node = np.nonzero(is_steep & (rise[:, :-1] >= 0) & (rise[:, 1:] <= 0))
        if panel.size:
            # Slopes tell how high a peak gets only while one summand leads throughout.
            is_shared = (samples.ramps[..., 1:] * samples.ramps[..., :-1] <= 0).any(axis=(0, 2))
            is_blind = is_brink[panel, node] | is_shared[panel]
            guess = np.where(is_blind, np.inf, log[panel, node + 1] + _OVERSHOOT * reach[panel, node])
            zoom(panel, node, node + 2, np.minimum(guess, ceiling(panel, node, node + 2)))
        is_jump = (samples.switches[:, :, [0, -3]] * samples.switches[:, :, [2, -1]] <= 0).any(axis=0)
        panel, side = np.nonzero((rise[:, [1, -2]] * [-1, 1] > _STEEP) & ~is_jump)
        zoom(panel, 1 + side * (size - 4), 2 + side * (size - 4), log[panel, 1 + side * (size - 3)])

    watched = np.concatenate([samples.switches, samples.ramps])
    if len(watched):
        is_ramp = np.arange(len(watched)) >= len(samples.switches)
        panel, node = np.nonzero(_dips(watched, is_ramp, depth))
        if panel.size:
            zoom(panel, node, node + 2, ceiling(panel, node, node + 2))
            found.has_dip[panel] = True
        _add_crossings(found, log, watched, is_ramp, places, depth, ceiling)
    found.cuts[(found.cuts <= 0) | (found.cuts >= 1)] = np.nan
    return found


def _dips(watched: Array, is_ramp: Array, depth: float) -> Array:
    """The nodes around which a quantity keeps its sign, but may come near enough to zero to matter."""
    # A summand that vanishes at a node makes its ramp endless there, and may peak right beside it.
    size = np.where(is_ramp[:, None, None], known(abs(watched), np.inf), abs(watched))
    before, here, after = size[..., :-2], size[..., 1:-1], size[..., 2:]
    which, panel, node = np.nonzero((here < before) & (here <= after))
    before, here, after = (watched[which, panel, node + step] for step in range(3))
    reach = np.maximum(finite(abs(before)), finite(abs(after))) - abs(here)
    is_in_reach = (abs(here) - _OVERSHOOT * reach < depth) | np.isnan(before + after)
    is_near = np.where(is_ramp[which], is_in_reach & (reach > _STEEP), abs(here) < _OVERSHOOT * reach)
    is_near &= (finite(before, here) * here > 0) & (here * finite(after, here) > 0)
    dips = np.zeros(size.shape[1:], bool)[:, 2:]
    dips[panel[is_near], node[is_near]] = True
    return dips


def _add_crossings(
    found: Hidden,
    log: Array,
    watched: Array,
    is_ramp: Array,
    places: Array,
    depth: float,
    ceiling: Callable[..., Array],
) -> None:
    last = len(places) - 3
    before, after = watched[..., 1:-2], watched[..., 2:-1]
    crosses = ((before < 0) & (after >= 0)) | ((before > 0) & (after <= 0))
    # A ramp that starts near zero at an end may finish its turn before the first node.
    ends = np.ix_(is_ramp, np.arange(len(log)), np.array([0, -1]))
    crosses[ends] |= np.minimum(abs(before[ends]), abs(after[ends])) < depth
    which, panel, gap = np.nonzero(crosses)
    before, after, gap = before[which, panel, gap], after[which, panel, gap], gap + 1
    keep = np.isfinite(before - after) & (~is_ramp[which] | (abs(after - before) > _STEEP))
    if not keep.any():
        return
    is_kink, panel, gap, before, after = ~is_ramp[which[keep]], panel[keep], gap[keep], before[keep], after[keep]
    width = places[gap + 1] - places[gap]
    ahead, behind = before / (before - after), after / (after - before)
    height = np.fmax(log[panel, gap], log[panel, gap + 1])
    # Between two crossings in one gap the weight may be anything, and so it may where another summand takes over.
    _, index, repeats = np.unique(panel * len(places) + gap, return_inverse=True, return_counts=True)
    if (unsure := np.flatnonzero((repeats[index] > 1) | ~(height < np.inf) | ~is_kink)).size:
        height[unsure] = ceiling(panel[unsure], gap[unsure], gap[unsure] + 1)
    # A kink just inside an end spoils only the sliver that it cuts off.
    share = np.where(is_kink & (gap == 1), 2 * ahead, np.where(is_kink & (gap == last), 2 * behind, 1))
    np.fmax.at(found.doubt, panel, height + np.log(width * share))
    root = np.clip(places[gap] + width * ahead, _NEAREST_CUT, 1 - _NEAREST_CUT)
    outer = np.where(gap == 1, places[2], np.where(gap == last, places[last], root))
    found.cuts[panel[share > 0], gap[share > 0]] = np.where(is_kink, root, outer)[share > 0]
    found.is_kinked[panel[is_kink & (gap > 1) & (gap < last)]] = True
