"""Recognising a planar Ising model without a field, however its tables were written.

The log of a positive 2x2 table is c + h s + h' s' + J s s' in spins s, s' = ±1. Only the sum of the fields h at a
variable matters, so fields that were spread over the edges may cancel. By symmetry a leftover field changes ln Z by
at most (Σ|h|)²/2, which lets rounding in float tables pass.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np

from symz.discrete.batches import Batches
from symz.discrete.entries import Array, approximate, listed
from symz.discrete.network import Network


@dataclass(frozen=True)
class Ising:
    """ln weight = `constant` + Σ `logs[e, 0 if the ends of edge e agree else 1]` + Σ `fields` · spins."""

    spins: int
    edges: Array
    logs: Array
    fields: Array
    constant: Any

    @staticmethod
    def of(model: Batches) -> Ising:
        """Needs pairwise factors on two-state variables. A zero that favours one spin is an infinite field."""
        is_spin = model.sizes == 2
        down, up = model.unary[0], np.where(is_spin, model.unary[-1], model.unary[0])
        constant, fields = model.constant + ((down + up) / 2).sum(), _half_gap(up, down)
        edges, logs = np.zeros((0, 2), dtype=np.intp), np.zeros((0, 2), dtype=down.dtype)
        for batch in model.batches:
            (both_down, second_up), (first_up, both_up) = batch.logs
            together, apart = _half_gap(both_up, both_down), _half_gap(first_up, second_up)
            with np.errstate(invalid="ignore"):
                np.add.at(fields, batch.scopes[0], (together + apart) / 2)
                np.add.at(fields, batch.scopes[1], (together - apart) / 2)
            edges, logs = batch.scopes.T, np.column_stack([both_down + both_up, first_up + second_up]) / 2
        is_coupled = logs[:, 0] != logs[:, 1]
        constant += logs[~is_coupled, 0].sum()
        return Ising(
            int(is_spin.sum()), (np.cumsum(is_spin) - 1)[edges[is_coupled]], logs[is_coupled], fields, constant
        )

    @property
    def neglected(self) -> Any:
        """A bound on what the fields add to ln Z."""
        return np.abs(self.fields).sum() ** 2 / 2


def precise_logs(network: Network) -> list[Array]:
    """The logs of the network's tables, at the current precision of mpmath."""

    def log(value: Any) -> Any:
        return mpmath.log(approximate(value, mpmath.mp.dps)._to_mpmath(mpmath.mp.prec))

    exact = {key: listed(table) for key, table in network.distinct.items()}
    found = {key: table.spread(map(log, table.values), object) for key, table in exact.items()}
    return [found[id(table)] for table in network.tables]


def _half_gap(first: Array, second: Array) -> Array:
    """(first - second)/2, which is 0 where both are -inf."""
    vanish = (first == -math.inf) & (second == -math.inf)
    return (np.where(vanish, 0, first) - np.where(vanish, 0, second)) / 2
