"""Loopy belief propagation, and the Bethe estimate of ln Z at its fixed point (Yedidia, Freeman and Weiss 2005).

A variable's belief b is its own weight times the messages m from its factors. A factor's message to a variable sums
the factor times b/m of its other variables. With Z_v the total of b, Z_f the total of the factor times all its b/m,
and d_v the number of factors at v, the estimate is Σ ln Z_f + Σ (1 - d_v) ln Z_v. All messages change at once.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import softmax

from symz.discrete.batches import Batch, Batches
from symz.discrete.entries import Array

_TOLERANCE = 1e-8
_NEVER = -1e200  # A finite ln 0, so that differences of logs are never NaN.
_FIRST_DAMPING, _LAST_DAMPING = 0.15, 0.85


@dataclass(frozen=True)
class Beliefs:
    """`change` is how far some message still wanted to move in the last round."""

    log_total: float
    marginals: Array
    rounds: int
    change: float

    @property
    def converged(self) -> bool:
        return self.change <= _TOLERANCE


def is_forest(model: Batches) -> bool:
    """Whether the graph that joins each factor to its variables has no cycle."""
    if not model.batches:
        return True
    first = np.concatenate([np.tile(batch.scopes[0], len(batch.scopes) - 1) for batch in model.batches])
    rest = np.concatenate([batch.scopes[1:].ravel() for batch in model.batches])
    links = sparse.coo_array((np.ones(len(first)), (first, rest)), shape=(len(model.sizes),) * 2)
    return len(first) == len(model.sizes) - csgraph.connected_components(links, directed=False)[0]


def propagate(model: Batches, most_rounds: int = 1000) -> Beliefs:
    """Pass messages from uniform ones, with more damping as the rounds go by, until they settle."""
    unary = np.maximum(model.unary, _NEVER)
    groups = [_Messages(batch, model) for batch in model.batches]
    slots = np.concatenate([np.zeros(0, np.intp), *(slot.ravel() for group in groups for slot in group.slots)])

    def beliefs() -> Array:
        incoming = np.concatenate([np.zeros(0), *(message.ravel() for group in groups for message in group.messages)])
        return unary + np.bincount(slots, incoming, unary.size).reshape(unary.shape)

    rounds, change = 0, np.inf
    while rounds < most_rounds and change > _TOLERANCE:
        damping = _FIRST_DAMPING + (_LAST_DAMPING - _FIRST_DAMPING) * rounds / most_rounds
        current = beliefs().ravel()
        change = max((group.update(current, damping) for group in groups), default=0.0)
        rounds += 1
    final = beliefs()
    totals = log_sum(final, (0,))
    final = final - totals
    value = model.constant + totals.sum() + sum(group.log_totals(final.ravel()).sum() for group in groups)
    return Beliefs(float(value), np.exp(final), rounds, change)


class _Messages:
    """The log-messages of one batch: an array of shape (states, factors) for each axis, with a largest entry near 0."""

    def __init__(self, batch: Batch, model: Batches) -> None:
        self.batch, self.logs, self.has_zeros = batch, np.maximum(batch.logs, _NEVER), model.has_zeros
        # Round a loop of hard constraints a log can double each time. No true message is lower than this.
        self.floor, count = -2 * model.magnitude - 100, len(model.sizes)
        self.slots = [np.arange(k)[:, None] * count + v for k, v in zip(batch.logs.shape, batch.scopes, strict=False)]
        self.messages = [np.zeros(slot.shape) for slot in self.slots]

    def update(self, beliefs: Array, damping: float) -> float:
        cavities, change = self._cavities(beliefs), 0.0
        for axis, message in enumerate(self.messages):
            others = self.batch.others(axis)
            new = log_sum(reduce(np.add, (cavities[k] for k in others)) + self.logs, others)
            new -= new.max(axis=0)
            step = np.maximum(new, self.floor) - message
            if not self.has_zeros:
                change = max(change, float(np.abs(step).max()))
            elif change <= _TOLERANCE:
                # Here a message may sink towards 0 for ever, so only its effect on the belief counts.
                belief = beliefs[self.slots[axis]]
                change = max(change, float(np.abs(softmax(belief + step, 0) - softmax(belief, 0)).max()))
            message += (1 - damping) * step
        return change

    def log_totals(self, beliefs: Array) -> Array:
        return log_sum(reduce(np.add, self._cavities(beliefs), self.logs), tuple(range(len(self.slots))))

    def _cavities(self, beliefs: Array) -> list[Array]:
        return [self.batch.along(k, beliefs[slot] - self.messages[k]) for k, slot in enumerate(self.slots)]


def log_sum(logs: Array, axes: tuple[int, ...]) -> Array:
    """ln Σ exp over some axes, at a fraction of the overhead of SciPy's."""
    top = logs.max(axis=axes, keepdims=True, initial=_NEVER)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).sum(axis=axes)) + top.squeeze(axes)
