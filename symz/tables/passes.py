"""One elimination: a forward pass for the total, and backward passes for marginals, samples and the mode."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from symz.graphs.tree import Tree
from symz.tables.arithmetic import Semiring
from symz.tables.contraction import Tensor
from symz.tables.entries import Array

# The axis along which a table holds one row for each context, while sampling.
_ROW = -1
_SAMPLING_ENTRIES = 2**20


class Elimination:
    """Runs the forward pass. The backward passes need `store`, which keeps every table.

    `total` is what the semiring makes of the result, whose axes are the kept variables in increasing order.
    """

    def __init__(
        self, tree: Tree, given: Sequence[Tensor], semiring: Semiring, store: bool, done: Callable[[int], None] | None
    ) -> None:
        self._tree, self._semiring, self._done = tree, semiring, done
        tensors: list[Any] = [*given, *[None] * len(tree.operands)]
        contract, scopes, operands, pairs = semiring.contract, tree.scopes, tree.operands, tree.pairs
        for step in tree.steps:
            inputs = operands[step]
            tensors[step] = contract([tensors[t] for t in inputs], scopes[step], step in pairs)
            if not store:
                for t in inputs:
                    tensors[t] = None
            if done:
                done(step)
        self._tensors = tensors
        roots = [tensors[root][1] for root in tree.roots]
        if kept := tensors[tree.roots[-1]][0]:
            roots[-1] = roots[-1].transpose(np.argsort(kept))
        self.total = semiring.total(tree, roots)

    def marginals(self) -> dict[int, Array]:
        """Weights in proportion to each variable's marginal.

        Each table is sent the product of everything outside it. Nothing is divided, so zeros need no care.
        """
        tree, tensors, contract = self._tree, self._tensors, self._semiring.contract
        outside: dict[int, list[Tensor]] = {root: [] for root in tree.roots}
        marginals = {}
        for step in reversed(tree.steps):
            inputs, above, is_pair = tree.operands[step], outside.pop(step), step in tree.pairs
            summed = self._summed(step)
            if not is_pair:
                everything = [*(tensors[t] for t in inputs), *above]
                for v in summed:
                    marginals[v] = contract(everything, (v,), False)[1]
            for t in sorted(inputs, key=lambda t: tensors[t][1].size) if is_pair else inputs:
                wanted = [v for v in summed if v in tree.scopes[t] and v not in marginals] if is_pair else ()
                if wanted or t in tree.operands:
                    others = [*(tensors[other] for other in inputs if other != t), *above]
                    outside[t] = [contract(others, tree.scopes[t], is_pair and len(others) == 2)] if others else []
                if wanted:
                    marginals |= self._each(contract([tensors[t], *outside[t]], wanted, True))
            for t in inputs:
                tensors[t] = None
            if self._done:
                self._done(step)
        return {v: self._semiring.weights(array) for v, array in marginals.items()}

    def _each(self, joint: Tensor) -> dict[int, Array]:
        """Every marginal of a joint table, by halving, which reads the table twice in all."""
        scope, array, _ = joint
        if len(scope) == 1:
            return {scope[0]: array}
        middle = len(scope) // 2
        first, second = (self._semiring.contract([joint], half, False) for half in (scope[:middle], scope[middle:]))
        return self._each(first) | self._each(second)

    def mode(self) -> dict[int, int]:
        """A joint state that reaches the total, when the semiring's sum is the maximum."""
        state: dict[int, int] = {}
        for step, summed in self._backwards():
            rows = [
                (
                    tuple([v for v in scope if v in summed]),
                    array[(*[state.get(v, slice(None)) for v in scope], ...)],
                    0.0,
                )
                for scope, array, _ in map(self._tensors.__getitem__, self._tree.operands[step])
            ]
            scope, product = self._semiring.product(rows, summed)
            state.update(zip(scope, map(int, np.unravel_index(product.argmax(), product.shape)), strict=True))
        return state

    def sample(self, count: int, rng: np.random.Generator) -> dict[int, Array]:
        """Independent draws: the variables that each step sums are drawn given those that it keeps."""
        drawn: dict[int, Array] = {}
        for step, summed in self._backwards():
            kept, result, _ = self._tensors[step]
            contexts = np.ravel_multi_index([drawn[v] for v in kept], result.shape) if kept else np.zeros(count, int)
            if result.size <= count:
                rows, row_of = np.arange(result.size), contexts
            else:
                rows, row_of = np.unique(contexts, return_inverse=True)
            shape = [self._tree.states((v,)) for v in summed]
            terms = math.prod(shape)
            picks, stride = np.empty(count, np.intp), max(1, _SAMPLING_ENTRIES // terms)
            for start in range(0, len(rows), stride):
                states = np.unravel_index(rows[start : start + stride], result.shape) if kept else ()
                weights = self._conditionals(step, dict(zip(kept, states, strict=True)), summed).reshape(-1, terms)
                mine = slice(None) if stride >= len(rows) else (row_of >= start) & (row_of < start + stride)
                picks[mine] = _draw(self._semiring.weights(weights), row_of[mine] - start, rng)
            drawn.update(zip(summed, np.unravel_index(picks, shape), strict=True))
        return drawn

    def _conditionals(self, step: int, contexts: dict[int, Array], summed: list[int]) -> Array:
        """The product that a step sums, with an axis for the contexts and one for each summed variable."""
        rows = []
        for scope, array, reach in map(self._tensors.__getitem__, self._tree.operands[step]):
            fixed = [axis for axis, v in enumerate(scope) if v in contexts]
            free = [axis for axis, v in enumerate(scope) if v not in contexts]
            picked = array.transpose(fixed + free)[(*(contexts[scope[axis]] for axis in fixed), ...)]
            rows.append(((*([_ROW] if fixed else []), *(scope[axis] for axis in free)), picked, reach))
        axes = [_ROW, *summed] if contexts else summed
        scope, product, _ = self._semiring.contract(rows, axes, False)
        return product.transpose([scope.index(v) for v in axes])

    def _backwards(self) -> Iterator[tuple[int, list[int]]]:
        for step in reversed(self._tree.steps):
            if summed := self._summed(step):
                yield step, summed
            if self._done:
                self._done(step)

    def _summed(self, step: int) -> list[int]:
        return sorted(self._tree.joint(step).difference(self._tree.scopes[step]))


def _draw(weights: Array, rows: Array, rng: np.random.Generator) -> Array:
    """One column for each of `rows`, in proportion to that row's weights. Row r is laid out on [r, r + 1]."""
    ends = weights.cumsum(axis=1)
    ends /= np.where(ends[:, -1:] > 0, ends[:, -1:], 1)
    ends += np.arange(len(ends))[:, None]
    darts = np.minimum(rows + rng.random(len(rows)), np.nextafter(rows + 1.0, 0))
    return np.searchsorted(ends.ravel(), darts, side="right") - rows * ends.shape[1]
