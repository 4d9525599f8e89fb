"""The product of some tables, summed over some of their variables, as NumPy does it quickest."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from symz.graphs.tree import SMALL
from symz.tables.entries import Array
from symz.tables.network import Scope

# The variables of the axes, the entries, and a number that the arithmetic keeps track of.
Tensor = tuple[Scope, Any, float]

# NumPy's loops are slow unless the innermost is at least this long.
_LONG = 32


def at_once(operands: Sequence[Tensor], keep: Collection[int]) -> tuple[Scope, Array]:
    """Ordinary sums of products, for small tables."""
    label: dict[int, int] = {}
    arguments: list[Any] = []
    for scope, array, _ in operands:
        arguments += (array, [label.setdefault(v, len(label)) for v in scope])
    kept = tuple([v for v in label if v in keep])
    return kept, np.einsum(*arguments, [label[v] for v in kept])


def aligned(operands: Sequence[Tensor], keep: Collection[int]) -> tuple[Scope, list[Array]]:
    """The kept variables, and views that broadcast against each other, with the other variables first."""
    size = {v: n for scope, array, _ in operands for v, n in zip(scope, array.shape, strict=True)}
    kept = tuple([v for v in size if v in keep])
    axes = [*(v for v in size if v not in keep), *kept]
    return kept, [
        array.transpose([scope.index(v) for v in axes if v in scope]).reshape(
            [size[v] if v in scope else 1 for v in axes]
        )
        for scope, array, _ in operands
    ]


def paired(
    first: Tensor,
    second: Tensor,
    keep: Collection[int],
    multiply: Callable[[Array, Array, bool], Array],
    add: Callable[..., Array],
) -> tuple[Scope, Array]:
    """Two tables as a batch of matrix products. Axes follow the larger table, so that it is seldom copied."""
    if first[1].size > second[1].size:
        first, second = second, first
    small_scope, small = _without_own(first, second[0], keep, add)
    large_scope, large = _without_own(second, small_scope, keep, add)
    shape = large.shape
    batch, summed, own = [], [], []
    for axis, v in enumerate(large_scope):
        (own if v not in small_scope else batch if v in keep else summed).append(axis)
    new = [axis for axis, v in enumerate(small_scope) if v not in large_scope]
    b, k, m = (math.prod([shape[axis] for axis in group]) for group in (batch, summed, own))
    n = small.size // (b * k)
    batch_last = b >= _LONG and (n * m * k <= 4 * _LONG or (m < 8 and (k == 1 or n * m < 8)))
    if large.size > 4 * SMALL:
        _long_run_last(batch if batch_last else own, shape)
    small_batch, small_summed = ([small_scope.index(large_scope[axis]) for axis in group] for group in (batch, summed))
    batch_scope, own_scope = ([large_scope[axis] for axis in group] for group in (batch, own))
    new_scope = [small_scope[axis] for axis in new]
    batch_shape, own_shape = ([shape[axis] for axis in group] for group in (batch, own))
    new_shape = [small.shape[axis] for axis in new]
    if batch_last:
        left = small.transpose(new + small_summed + small_batch).reshape(n, k, b).transpose(2, 0, 1)
        right = large.transpose(summed + own + batch).reshape(k, m, b).transpose(2, 0, 1)
        product = multiply(left, right, True).transpose(1, 2, 0)
        return (*new_scope, *own_scope, *batch_scope), product.reshape(new_shape + own_shape + batch_shape)
    left = small.transpose(small_batch + new + small_summed).reshape(b, n, k)
    right = large.transpose(batch + summed + own).reshape(b, k, m)
    product = multiply(left, right, False)
    return (*batch_scope, *new_scope, *own_scope), product.reshape(batch_shape + new_shape + own_shape)


def matrix_products(left: Array, right: Array, batch_last: bool) -> Array:
    """Ordinary products of a batch of matrices. BLAS is slow on many tiny ones, and on outer products."""
    if batch_last:
        return np.einsum("nkb,kmb->nmb", left.transpose(1, 2, 0), right.transpose(1, 2, 0), order="C").transpose(
            2, 0, 1
        )
    return np.multiply(left, right, order="C") if left.shape[2] == 1 else left @ right


def _without_own(tensor: Tensor, other: Scope, keep: Collection[int], add: Callable[..., Array]) -> tuple[Scope, Array]:
    """The table summed over the variables that neither the other table nor the result has."""
    scope, array, _ = tensor
    lone = [axis for axis, v in enumerate(scope) if v not in keep and v not in other]
    if not lone:
        return scope, array
    rest = [axis for axis in range(len(scope)) if axis not in lone]
    shape = [array.shape[axis] for axis in rest]
    return tuple(scope[axis] for axis in rest), add(array.transpose(lone + rest).reshape(-1, math.prod(shape))).reshape(
        shape
    )


def _long_run_last(axes: list[int], shape: tuple[int, ...]) -> None:
    """Move the last long run of neighbouring axes to the end, where it is the inner loop of any copy."""
    stop, length, best = len(axes), 1, (0, 0, 0)
    for start in range(len(axes) - 1, -1, -1):
        length *= shape[axes[start]]
        if start == 0 or axes[start - 1] != axes[start] - 1:
            best = max(best, (length, start, stop))
            if length >= _LONG:
                break
            stop, length = start, 1
    _, start, stop = best
    axes[:] = axes[:start] + axes[stop:] + axes[start:stop]
