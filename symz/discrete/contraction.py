"""The product of some tables, summed over some of their variables, as NumPy does it quickest."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from symz.discrete.entries import Array

# A letter for each axis, the entries, and a number that the semiring keeps track of.
Tensor = tuple[str, Any, float]

# The search for other array types takes as long as a small product.
einsum = inspect.unwrap(np.einsum)

# NumPy's loops are slow unless the innermost is at least this long.
_LONG = 32
_LARGE = 2048


def aligned(operands: Sequence[Tensor], keep: str) -> list[Array]:
    """Views that broadcast against each other, with the axes to keep last."""
    size: dict[str, int] = {}
    for label, array, _ in operands:
        size.update(zip(label, array.shape, strict=True))
    axes = [*[c for c in size if c not in keep], *keep]
    return [
        array.transpose([label.index(c) for c in axes if c in label]).reshape(
            [size[c] if c in label else 1 for c in axes]
        )
        for label, array, _ in operands
    ]


class Pair:
    """Two tables as the matrices `left` (batch, new, summed) and `right` (batch, summed, own).

    Axes follow the larger table, so that it is seldom copied. If the matrices are many and tiny, the batch is the
    last axis in memory.
    """

    __slots__ = ("_size", "batch", "batch_last", "is_swapped", "left", "new", "own", "right", "summed")

    def __init__(self, first: Tensor, second: Tensor, keep: str) -> None:
        self.is_swapped = first[1].size > second[1].size
        if self.is_swapped:
            first, second = second, first
        (short, small, _), (long, large, _) = first, second
        self._size = size = dict(zip(short + long, small.shape + large.shape, strict=True)).__getitem__
        batch = summed = own = new = ""
        for c in long:
            if c not in short:
                own += c
            elif c in keep:
                batch += c
            else:
                summed += c
        for c in short:
            if c not in long:
                new += c
        b, k = prod(map(size, batch)), prod(map(size, summed))
        n, m = small.size // (b * k), large.size // (b * k)
        self.batch_last = b >= _LONG and (n * m * k <= 4 * _LONG or (m < 8 and (k == 1 or n * m < 8)))
        if large.size > _LARGE and self.batch_last:
            batch = _long_run_last(batch, long, size)
        elif large.size > _LARGE:
            own = _long_run_last(own, long, size)
        self.batch, self.new, self.summed, self.own = batch, new, summed, own
        self.left = self._matrices(first, new + summed, (b, n, k))
        self.right = self._matrices(second, summed + own, (b, k, m))

    def like_product(self, tensor: Tensor) -> Tensor:
        """A table over some of the product's axes, as matrices (batch, new, own)."""
        label = self.batch + self.new + self.own
        if len(tensor[0]) < len(label):
            tensor = label, np.broadcast_to(aligned([tensor], label)[0], self.shape(label)), tensor[2]
        return self._matrices(tensor, self.new + self.own, (*self.left[1].shape[:2], self.right[1].shape[2]))

    def table(self, matrices: Tensor, inner: str) -> Tensor:
        """A batch of matrices whose rows and columns run over `inner`, with one axis for each letter."""
        _, array, reach = matrices
        label, array = (
            (inner + self.batch, array.transpose(1, 2, 0)) if self.batch_last else (self.batch + inner, array)
        )
        return label, array.reshape(self.shape(label)), reach

    def shape(self, label: str) -> list[int]:
        return [*map(self._size, label)]

    def _matrices(self, tensor: Tensor, inner: str, shape: tuple[int, ...]) -> Tensor:
        label, array, reach = tensor
        if self.batch_last:
            array = array.transpose([*map(label.index, inner + self.batch)])
            return "bij", array.reshape(shape[1], shape[2], shape[0]).transpose(2, 0, 1), reach
        return "bij", array.transpose([*map(label.index, self.batch + inner)]).reshape(shape), reach


def transposed(matrices: Tensor) -> Tensor:
    return "bij", matrices[1].transpose(0, 2, 1), matrices[2]


def matrix_products(left: Array, right: Array, batch_last: bool) -> Array:
    """Ordinary products of a batch of matrices. BLAS is slow on many tiny ones, and on outer products."""
    if batch_last:
        return einsum("nkb,kmb->nmb", left.transpose(1, 2, 0), right.transpose(1, 2, 0), order="C").transpose(2, 0, 1)
    return np.multiply(left, right, order="C") if left.shape[2] == 1 else left @ right


def _long_run_last(axes: str, label: str, size: Callable[[str], int]) -> str:
    """The axes with their last long run of neighbours in `label` at the end, where it is the inner loop of a copy."""
    run = best = ""
    for c in reversed(axes):
        run = c + run if c + run in label else c
        if prod(map(size, run)) >= _LONG:
            best = run
            break
        best = max(best, run, key=len)
    before, _, after = axes.partition(best) if best else (axes, "", "")
    return after + before + best
