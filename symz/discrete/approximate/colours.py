"""Classes of variables that share no factor, so that all of a class can be updated at once."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from symz.discrete.batches import Batch, Batches
from symz.discrete.entries import Array


@dataclass(frozen=True)
class Colour:
    """Each of `parts` has a variable of this class on its first axis; its `gather` adds factors up by that variable."""

    variables: Array
    parts: list[Batch]
    gathers: list[sparse.csr_array]


def colours(model: Batches) -> list[Colour]:
    """A greedy colouring, in breadth-first order so that a bipartite graph gets two classes."""
    neighbours: list[set[int]] = [set() for _ in model.sizes]
    for batch in model.batches:
        for scope in batch.scopes.T.tolist():
            for v in scope:
                neighbours[v].update(scope)
    found = [-1] * len(neighbours)
    for start in range(len(found)):
        queue = [start]
        for v in queue:
            if found[v] < 0:
                taken = {found[u] for u in neighbours[v]}
                found[v] = next(colour for colour in itertools.count() if colour not in taken)
                queue += [u for u in neighbours[v] if found[u] < 0]
    return [_class_of(model, np.array(found) == colour) for colour in range(max(found, default=-1) + 1)]


def _class_of(model: Batches, is_member: Array) -> Colour:
    by_shape: dict[tuple[int, ...], list[Batch]] = {}
    for batch in model.batches:
        for axis, variables in enumerate(batch.scopes):
            if (chosen := is_member[variables]).any():
                order = [axis, *batch.others(axis)]
                logs = batch.logs[..., chosen].transpose(*order, -1)
                by_shape.setdefault(logs.shape[:-1], []).append(Batch(batch.scopes[order][:, chosen], logs))
    parts = [
        Batch(np.hstack([part.scopes for part in alike]), np.concatenate([part.logs for part in alike], axis=-1).copy())
        for alike in by_shape.values()
    ]
    members = np.flatnonzero(is_member)
    gathers = []
    for part in parts:
        count = part.scopes.shape[1]
        places = (np.searchsorted(members, part.scopes[0]), np.arange(count))
        gathers.append(sparse.csr_array((np.ones(count), places), shape=(len(members), count)))
    return Colour(members, parts, gathers)
