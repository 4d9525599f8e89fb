"""Names that are not yet in use."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count

import sympy as sp


def fresh_names(taken: Collection[str], stem: str, first: Iterable[str] = ()) -> Iterator[str]:
    """Those of `first`, and then `stem` with 1, 2, ..., that are not `taken`."""
    return (name for name in chain(first, (f"{stem}{k}" for k in count(1))) if name not in taken)


def distance(symbols: Iterable[sp.Symbol], letters: str = "tsr") -> sp.Symbol:
    """A name for a distance, as along a curve that runs to infinity."""
    return sp.Symbol(next(fresh_names({symbol.name for symbol in symbols}, letters[0], letters)), positive=True)


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
