"""Names that are not yet in use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, count

import sympy as sp


def fresh_names(symbols: Iterable[sp.Symbol], stem: str, first: str = "") -> Iterator[str]:
    taken = {symbol.name for symbol in symbols}
    return (name for name in chain(first, (f"{stem}{k}" for k in count(1))) if name not in taken)


def distance(symbols: Iterable[sp.Symbol], letters: str = "tsr") -> sp.Symbol:
    """A name for a distance, as along a curve that runs to infinity."""
    return sp.Symbol(next(fresh_names(symbols, letters[0], letters)), positive=True)
