"""From an elimination order to the products and sums that carry it out.

Each variable's bucket holds the tables that mention no earlier variable. A small bucket is one product. A large one
is multiplied two tables at a time, smallest first, so that each product is a batch of matrix products. Reading and
writing a large table takes longer than the arithmetic on it, so the tree is then rotated, (T·A)·B to T·(A·B),
wherever that is cheaper: small factors are fused before they touch a large table.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

# A product of several tables at once has at most this many joint states and operands.
SMALL = 512
_MOST_OPERANDS = 8


class Price(NamedTuple):
    """Rough nanoseconds for one product, for each entry read or written, and for each multiplication."""

    step: float
    entry: float
    multiplication: float


class Tree:
    """Tables are numbered: first the given ones, then the results of products.

    Table t is the product of the tables `operands[t]`, summed over every variable that is not in `scopes[t]`.
    `steps` lists the results in an order in which they can be computed. The total is the product of the `roots`, of
    which the last has the variables that the order leaves, if there are any. Each variable must be in some scope.
    The steps in `pairs` multiply two tables and are not small; `terms` counts what a step adds up for each entry.
    """

    def __init__(
        self, sizes: Sequence[int], scopes: Sequence[Collection[int]], order: Sequence[int], price: Price
    ) -> None:
        self._size, self._price = sizes.__getitem__, price
        self.scopes: list[Collection[int]] = list(scopes)
        self.operands: dict[int, list[int]] = {}
        self.pairs: set[int] = set()
        self.terms: dict[int, int] = {}
        self.roots = self._fill_buckets(order, len(sizes))
        self.steps = self._bottom_up() if self._rotate() else list(self.operands)

    def states(self, scope: Collection[int]) -> int:
        return math.prod(map(self._size, scope))

    def joint(self, step: int) -> set[int]:
        """The variables of a step's operands."""
        return set().union(*map(self.scopes.__getitem__, self.operands[step]))

    def time(self, step: int) -> float:
        """Rough nanoseconds for one step."""
        entries = sum(self.states(self.scopes[t]) for t in (step, *self.operands[step]))
        return self._time(entries, self.states(self.joint(step)))

    def _time(self, entries: int, multiplications: int) -> float:
        return self._price.step + self._price.entry * entries + self._price.multiplication * multiplications

    def _fill_buckets(self, order: Sequence[int], count: int) -> list[int]:
        scopes, operands, terms, size = self.scopes, self.operands, self.terms, self._size
        last = len(order)
        turns = [last] * count
        for k, v in enumerate(order):
            turns[v] = k
        turn = turns.__getitem__
        buckets: list[list[int]] = [[] for _ in range(last + 1)]
        roots: list[int] = []
        for t, scope in enumerate(scopes):
            (buckets[min(map(turn, scope))] if scope else roots).append(t)
        for v, bucket in zip(order, buckets, strict=False):
            if len(bucket) == 1 and bucket[0] in operands:
                t = bucket[0]
                scopes[t] = rest = set(scopes[t])
            elif bucket:
                rest = set().union(*map(scopes.__getitem__, bucket))
                if len(bucket) > _MOST_OPERANDS or math.prod(map(size, rest)) > SMALL:
                    t = self._multiply(bucket)
                    scopes[t] = rest
                else:
                    t = len(scopes)
                    operands[t] = bucket
                    scopes.append(rest)
            else:
                continue
            rest.remove(v)
            terms[t] = terms.get(t, 1) * size(v)
            (buckets[min(map(turn, rest))] if rest else roots).append(t)
        return [*roots, self._multiply(buckets[last])] if buckets[last] else roots

    def _multiply(self, bucket: list[int]) -> int:
        """Add steps for the product of some tables, smallest first, and return the last."""
        heap = [(self.states(self.scopes[t]), t) for t in bucket]
        heapify(heap)
        while True:
            states, first = heappop(heap)
            group, joint = [first], set(self.scopes[first])
            while heap and len(group) < _MOST_OPERANDS:
                wider = joint.union(self.scopes[heap[0][1]])
                wider_states = self.states(wider)
                if len(group) > 1 and wider_states > SMALL:
                    break
                group.append(heappop(heap)[1])
                joint, states = wider, wider_states
            t = len(self.scopes)
            self.operands[t] = group
            self.scopes.append(joint)
            if states > SMALL and len(group) == 2:
                self.pairs.add(t)
            if not heap:
                return t
            heappush(heap, (states, t))

    def _rotate(self) -> bool:
        """Rotate wherever it saves time, and say whether anything changed."""
        waiting, changed = sorted(self.pairs, reverse=True), False
        while waiting:
            top = waiting.pop()
            inner = self._rotate_at(top)
            if inner is not None:
                changed = True
                waiting += (top, inner)
        return changed

    def _rotate_at(self, top: int) -> int | None:
        scopes, operands, states = self.scopes, self.operands, self.states
        best, gain = None, self._price.step
        for inner, outer in (operands[top], operands[top][::-1]):
            if len(operands.get(inner, ())) != 2:
                continue
            a, b = operands[inner]
            middle, outside = set(scopes[inner]), scopes[outer]
            before = self._time(2 * states(middle), states({*scopes[a], *scopes[b]}) + states(middle.union(outside)))
            if before < self._price.step + gain:
                continue
            for stays, moves in ((a, b), (b, a)):
                joint = {*scopes[moves], *outside}
                fused = joint & {*scopes[stays], *scopes[top]}
                after = self._time(2 * states(fused), states(joint) + states(fused.union(scopes[stays])))
                if before - after > gain:
                    best, gain = (inner, outer, stays, moves, fused), before - after
        if best is None:
            return None
        inner, outer, stays, moves, scopes[best[0]] = best
        operands[inner], operands[top] = [moves, outer], [stays, inner]
        self.pairs.add(inner)
        for step in (inner, top):
            self.terms[step] = states(self.joint(step)) // states(scopes[step])
        return inner

    def _bottom_up(self) -> list[int]:
        steps, waiting = [], list(self.roots)
        while waiting:
            t = waiting.pop()
            if t in self.operands:
                steps.append(t)
                waiting += self.operands[t]
        return steps[::-1]
