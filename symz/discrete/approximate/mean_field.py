"""The mean-field lower bound.

For any distribution q, ln Z ≥ E_q[ln weight] + H(q), since the gap is a Kullback-Leibler divergence. Over products
q = Π q_v the best q_v, given the others, is proportional to exp E[ln weight | v]; each such update raises the bound.
With zeros the bound is finite only if the support of q avoids them all. They start as a penalty that grows. That
may end in conflict, so one more ascent starts from a single state that a satisfiability solver finds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, softmax

from symz.discrete.approximate.bethe import propagate
from symz.discrete.approximate.colours import colours
from symz.discrete.approximate.support import MOST_GUIDED, possible_state
from symz.discrete.batches import Batch, Batches
from symz.discrete.entries import Array

_FEWEST_SWEEPS, _MOST_SWEEPS, _MOST_UPDATES = 20, 300, 20_000
_TOLERANCE = 1e-9
_PENALTIES = np.geomspace(1, 300, 20)


@dataclass(frozen=True)
class MeanField:
    """The product of `marginals`, and the bound that it gives: -inf if it puts mass on a zero."""

    bound: float
    marginals: Array


def best_product(model: Batches) -> MeanField:
    """The best of several ascents: from the variables' own weights, from a tilt, and from belief propagation."""
    ascent = _Ascent(model)
    tilt = -np.arange(len(model.unary))[:, None]
    noise = np.random.default_rng(0).uniform(0.9, 1.1, model.unary.shape)
    beliefs = propagate(model, most_rounds=50).marginals * noise
    starts = [softmax(model.unary, 0), softmax(model.unary + tilt, 0), beliefs / beliefs.sum(axis=0)]
    found = list(map(ascent.annealed, starts))
    may_gain = len(model.sizes) <= MOST_GUIDED or all(each.bound == -math.inf for each in found)
    if model.has_zeros and may_gain and (state := possible_state(model, beliefs)) is not None:
        found.append(ascent.climbed((np.arange(len(model.unary))[:, None] == state).astype(float)))
    return max(found, key=lambda each: each.bound)


class _Ascent:
    def __init__(self, model: Batches) -> None:
        self.model, self.colours = model, colours(model)
        self.split = [[_split(part) for part in colour.parts] for colour in self.colours]

    def annealed(self, q: Array) -> MeanField:
        for penalty in _PENALTIES if self.model.has_zeros else ():
            self._sweep(q, penalty)
        return self.climbed(q)

    def climbed(self, q: Array) -> MeanField:
        sweeps = _MOST_UPDATES // (1 + sum(map(len, self.split)))
        for _ in range(min(_MOST_SWEEPS, max(_FEWEST_SWEEPS, sweeps))):
            if self._sweep(q) < _TOLERANCE:
                break
        return MeanField(self._bound(q), q)

    def _sweep(self, q: Array, penalty: float | None = None) -> float:
        """Update each variable in place. Without a penalty it keeps only the states that meet the fewest zeros."""
        change = 0.0
        for colour, split in zip(self.colours, self.split, strict=True):
            field = self.model.unary[:, colour.variables]
            conflicts = np.where(field > -math.inf, 0, math.inf)
            counted = q if penalty or not self.model.has_zeros else np.sign(q)
            for part, gather, (finite, zeros) in zip(colour.parts, colour.gathers, split, strict=True):
                field[: len(finite)] += (gather @ _averaged(finite, part.scopes[1:], q).T).T
                if zeros is not None:
                    conflicts[: len(zeros)] += (gather @ _averaged(zeros, part.scopes[1:], counted).T).T
            if self.model.has_zeros:
                field -= penalty * conflicts if penalty else np.where(conflicts > conflicts.min(axis=0), math.inf, 0)
            new = softmax(field, 0)
            change = max(change, float(np.abs(new - q[:, colour.variables]).max()))
            q[:, colour.variables] = new
        return change

    def _bound(self, q: Array) -> float:
        terms = [self.model.constant, entr(q).sum(), (q[q > 0] * self.model.unary[q > 0]).sum()]
        for batch in self.model.batches:
            finite, zeros = _split(batch)
            if zeros is not None and _averaged(zeros, batch.scopes, np.sign(q)).any():
                return -math.inf
            terms.append(_averaged(finite, batch.scopes, q).sum())
        return math.fsum(terms)


def _split(batch: Batch) -> tuple[Array, Array | None]:
    """The logs with 0 in place of -inf, and the indicator of those places if there are any."""
    is_zero = batch.logs == -math.inf
    return np.where(is_zero, 0, batch.logs), is_zero.astype(float) if is_zero.any() else None


def _averaged(tables: Array, scopes: Array, q: Array) -> Array:
    """The mean over the last axes of each table, whose variables are `scopes`."""
    for variables in scopes[::-1]:
        tables = np.einsum("...kf,kf->...f", tables, q[: tables.shape[-2], variables])
    return tables
