"""The parts of an expression, and like terms collected."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import sympy as sp


def atoms(expr: sp.Basic, *kinds: type) -> set[Any]:
    """What `expr.atoms(*kinds)` gives, in a fraction of its time."""
    nodes = [expr]
    for node in nodes:
        nodes += node.args
    return {node for node in nodes if isinstance(node, kinds)}


@lru_cache(maxsize=1 << 15)
def symbols_of(expr: sp.Basic) -> frozenset[sp.Symbol]:
    """The free symbols, remembered for each part."""
    if type(expr).free_symbols is sp.Basic.free_symbols:
        return frozenset().union(*map(symbols_of, expr.args))
    return frozenset(expr.free_symbols)


def coefficients(terms: Iterable[sp.Expr], *variables: sp.Basic) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of `variables` in a sum of `terms`. The constant stands under 1."""
    found: dict[sp.Expr, sp.Expr] = {}
    for term in terms:
        scale, part = term.as_independent(*variables, as_Add=False)
        found[part] = found.get(part, sp.S.Zero) + scale
    return found
