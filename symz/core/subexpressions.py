"""The parts of an expression, and like terms collected."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import sympy as sp


def atoms(expr: sp.Basic, *kinds: type) -> set[Any]:
    """What `expr.atoms(*kinds)` gives, in a fraction of its time."""
    nodes = [expr] if has(expr, *kinds) else []
    for node in nodes:
        nodes += node.args
    return {node for node in nodes if isinstance(node, kinds)}


@lru_cache(maxsize=1 << 15)
def heads(expr: sp.Basic) -> frozenset[type]:
    """The types of all the parts of `expr`."""
    return frozenset([type(expr)]).union(*map(heads, expr.args))


def has(expr: sp.Basic, *kinds: Any) -> bool:
    """What `expr.has(*kinds)` gives, for types and for constants with a type of their own, such as oo and nan."""
    return _is_any(heads(expr), kinds)


@lru_cache(maxsize=1 << 15)
def _is_any(found: frozenset[type], kinds: tuple[Any, ...]) -> bool:
    types = tuple(kind if isinstance(kind, type) else type(kind) for kind in kinds)
    return any(issubclass(head, types) for head in found)


@lru_cache(maxsize=1 << 15)
def symbols_of(expr: sp.Basic) -> frozenset[sp.Symbol]:
    """The free symbols, remembered for each part."""
    if type(expr).free_symbols is sp.Basic.free_symbols:
        return frozenset().union(*map(symbols_of, expr.args))
    return frozenset(expr.free_symbols)


@lru_cache(maxsize=20_000)
def size(expr: sp.Basic) -> int:
    """How long `expr` is to read."""
    if expr.is_Rational:
        return 1 if expr.q == 1 else 2
    if expr.is_Pow and expr.exp in (-1, sp.S.Half, -sp.S.Half):
        return size(expr.base) + (expr.exp != -1)
    if expr.is_Mul:
        return sum(size(factor) for factor in expr.args if factor != -1) + 1
    return sum(map(size, expr.args)) + 1


def shortest(*candidates: sp.Expr) -> sp.Expr:
    return min(candidates, key=size)


def in_order(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Distinct expressions in an order that does not depend on the hash seed."""
    distinct = set(expressions)
    return sorted(distinct, key=lambda expr: expr.sort_key()) if len(distinct) > 1 else list(distinct)


def like_terms(terms: Iterable[sp.Expr], *variables: sp.Basic) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of `variables` in a sum of `terms`. The constant stands under 1."""
    found: dict[sp.Expr, sp.Expr] = {}
    for term in terms:
        scale, part = term.as_independent(*variables, as_Add=False)
        found[part] = found.get(part, sp.S.Zero) + scale
    return found
