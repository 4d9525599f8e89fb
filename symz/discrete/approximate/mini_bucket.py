"""The weighted mini-bucket upper bound (Liu and Ihler 2011).

Where eliminating a variable would make too large a table, its factors are split into R groups. Hölder's inequality,
Σ Π f_r ≤ Π (Σ f_r^R)^(1/R), lets each group be summed alone. Before that, weight is moved between the groups until
they agree on the variable's marginal, which leaves their product unchanged and makes the inequality tighter.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from symz.discrete.approximate.bethe import log_sum
from symz.discrete.batches import Batches
from symz.discrete.entries import Array
from symz.graphs.orders import OrderSearch

_ALL_ENTRIES = 2**24
_FEWEST_ENTRIES, _MOST_ENTRIES = 2**8, 2**20
_WORTH_SEARCHING = 10**12

Factor = tuple[list[int], Array]


@dataclass(frozen=True)
class MiniBuckets:
    bound: float
    splits: int
    entries: int


def upper_bound(model: Batches, entries: int | None = None) -> MiniBuckets:
    """The bound with tables of at most `entries` entries; by default as many as keep the whole run short."""
    count = len(model.sizes)
    entries = entries or min(_MOST_ENTRIES, max(_FEWEST_ENTRIES, _ALL_ENTRIES // max(count, 1)))
    factors = list(model.factors())
    search = OrderSearch(model.sizes.tolist(), [scope for scope, _ in factors])
    if search.best.cost < _WORTH_SEARCHING:
        search.improve(price=5)
    order = search.best.variables
    turn, sizes = np.argsort(order).tolist(), model.sizes[order].tolist()
    # From here on a variable is known by its turn, and every scope increases.
    buckets: list[list[Factor]] = [[([k], model.unary[: sizes[k], v])] for k, v in enumerate(order)]
    for scope, logs in factors:
        turns = [turn[v] for v in scope]
        buckets[min(turns)].append((sorted(turns), logs.transpose(sorted(range(len(turns)), key=turns.__getitem__))))
    terms, splits = [model.constant], 0
    for k in range(count):
        groups, buckets[k] = _grouped(buckets[k], sizes, entries), []
        splits += len(groups) - 1
        for scope, logs in _summed(groups):
            terms.append(logs.max())
            if terms[-1] == -math.inf:
                return MiniBuckets(-math.inf, splits, entries)
            if scope:
                buckets[scope[0]].append((scope, logs - terms[-1]))
    return MiniBuckets(math.fsum(terms), splits, entries)


def _grouped(bucket: list[Factor], sizes: list[int], entries: int) -> list[Factor]:
    """Products of the bucket's factors: each, from the largest, joins the group that it enlarges least."""
    groups: list[tuple[set[int], list[Factor]]] = []
    for factor in sorted(bucket, key=lambda factor: -factor[1].size):
        options = []
        for k, (joint, _) in enumerate(groups):
            growth = math.prod([sizes[v] for v in factor[0] if v not in joint])
            if growth == 1 or growth * math.prod([sizes[v] for v in joint]) <= entries:
                options.append((growth, k))
        if not options:
            groups.append((set(), []))
        joint, members = groups[min(options)[1] if options else -1]
        joint.update(factor[0])
        members.append(factor)
    products = []
    for joint, members in groups:
        whole = sorted(joint)
        aligned = (logs.reshape([sizes[v] if v in scope else 1 for v in whole]) for scope, logs in reversed(members))
        products.append((whole, reduce(np.add, aligned)))
    return products


def _summed(groups: list[Factor]) -> list[Factor]:
    """The power sum of each group over its first variable."""
    power = len(groups)
    tables = [logs.reshape(len(logs), -1) * power for _, logs in groups]
    if power > 1:
        marginals = [log_sum(table, (1,)) for table in tables]
        common = sum(marginals) / power
        shifts = (common - np.where(marginal > -math.inf, marginal, 0) for marginal in marginals)
        tables = [table + shift[:, None] for table, shift in zip(tables, shifts, strict=True)]
    return [
        (scope[1:], (log_sum(table, (0,)) / power).reshape(logs.shape[1:]))
        for (scope, logs), table in zip(groups, tables, strict=True)
    ]
