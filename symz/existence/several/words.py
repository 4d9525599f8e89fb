"""Names that a problem does not use."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, count

import sympy as sp

from symz.core.problem import Problem


def fresh_names(problem: Problem, stem: str, first: str = "") -> Iterator[str]:
    taken = {symbol.name for symbol in problem.weight.atoms(sp.Symbol) | set(problem.variables)}
    return (name for name in chain(first, (f"{stem}{k}" for k in count(1))) if name not in taken)


def distance(problem: Problem) -> sp.Symbol:
    """The parameter of a curve that runs to infinity."""
    return sp.Symbol(next(fresh_names(problem, "t", "tsr")), positive=True)
