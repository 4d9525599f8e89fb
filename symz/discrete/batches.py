"""A network's log-tables stacked by shape, so that one array operation treats all the factors alike."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symz.core.errors import TooLarge
from symz.discrete.entries import Array
from symz.discrete.network import Network

_MOST_PADDED = 10**8


@dataclass(frozen=True)
class Batch:
    """Factor f is `logs[..., f]`, over the variables `scopes[:, f]`, which increase."""

    scopes: Array
    logs: Array

    def along(self, axis: int, array: Array) -> Array:
        """An array of shape (states, factors), set to broadcast along one axis of the logs."""
        return np.expand_dims(array, [k for k in range(len(self.scopes)) if k != axis])

    def others(self, axis: int) -> tuple[int, ...]:
        return tuple(k for k in range(len(self.scopes)) if k != axis)


@dataclass(frozen=True)
class Batches:
    """ln weight = `constant` + Σ `unary[state, variable]` + the batches' factors, no two of which share a scope.

    `unary` is padded with -inf past a variable's last state. Variables of one state are in no scope.
    """

    sizes: Array
    constant: float
    unary: Array
    batches: list[Batch]

    @staticmethod
    def of(network: Network, logs: list[Array] | None = None) -> Batches:
        """`logs` replace the network's own, for instance by ones with more digits."""
        sizes, logs = np.array(network.sizes, dtype=np.intp), network.logs if logs is None else logs
        if len(sizes) * sizes.max(initial=1) > _MOST_PADDED:
            raise TooLarge(f"The number of variables times the most states of any may not pass {_MOST_PADDED:,}.")
        kind = logs[0].dtype if logs else float
        unary = np.where(np.arange(sizes.max(initial=1))[:, None] < sizes, 0, -math.inf).astype(kind)
        constant, groups = 0.0, defaultdict(list)
        for scopes, tables in _sorted_groups(network, logs):
            if scopes.shape[1] == 0:
                constant += tables.sum()
            elif scopes.shape[1] == 1:
                np.add.at(unary.T[:, : tables.shape[1]], scopes[:, 0], tables)
            else:
                groups[tables.shape[1:]].append((scopes, tables))
        batches = []
        for shape, parts in groups.items():
            scopes, place = np.unique(np.concatenate([part[0] for part in parts]), axis=0, return_inverse=True)
            merged = np.zeros((len(scopes), *shape), dtype=kind)
            np.add.at(merged, place.ravel(), np.concatenate([part[1] for part in parts]))
            batches.append(Batch(scopes.T.copy(), np.moveaxis(merged, 0, -1).copy()))
        return Batches(sizes, constant, unary, batches)

    @cached_property
    def has_zeros(self) -> bool:
        return any((batch.logs == -math.inf).any() for batch in self.batches)

    @cached_property
    def magnitude(self) -> float:
        """A bound on |ln weight| of any state that has weight, and on |ln Z|."""
        parts = (self.unary, *(batch.logs.reshape(-1, batch.logs.shape[-1]) for batch in self.batches))
        largest = (np.abs(part).max(axis=0, initial=0, where=part > -math.inf).sum() for part in parts)
        return float(abs(self.constant) + sum(largest) + np.log(self.sizes).sum())

    def factors(self) -> Iterator[tuple[list[int], Array]]:
        """The scope and the logs of each factor over two variables or more."""
        for batch in self.batches:
            yield from zip(batch.scopes.T.tolist(), np.moveaxis(batch.logs, -1, 0), strict=True)

    def unpadded(self, array: Array) -> list[Array]:
        """One array for each variable, from one shaped like `unary`."""
        return [column[:size] for column, size in zip(array.T.copy(), self.sizes.tolist(), strict=True)]


def _sorted_groups(network: Network, logs: list[Array]) -> Iterator[tuple[Array, Array]]:
    """Scopes and tables, one factor in each row, with axes of one state dropped and the rest in order."""
    by_shape = defaultdict(list)
    for f, table in enumerate(logs):
        by_shape[table.shape].append(f)
    for shape, members in by_shape.items():
        axes = [k for k, size in enumerate(shape) if size > 1]
        scopes = np.array([network.scopes[f] for f in members], dtype=np.intp)[:, axes]
        tables = np.array([logs[f] for f in members]).reshape(len(members), *(shape[k] for k in axes))
        if len(axes) < 2:
            yield scopes, tables
            continue
        orders, which = np.unique(scopes.argsort(axis=1), axis=0, return_inverse=True)
        for k, order in enumerate(orders):
            chosen = which.ravel() == k
            yield scopes[chosen][:, order], tables[chosen].transpose(0, *(order + 1))
