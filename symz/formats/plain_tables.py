"""A finite model as plain tables of numbers, for the writers of UAI and BIF."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from typing import Any

import numpy as np

from symz.core.errors import BadInput, Remedy, TooLarge
from symz.core.exact import decimal_context
from symz.discrete.decimals import Decimals
from symz.discrete.entries import Array
from symz.discrete.network import Network, Scope
from symz.discrete.tabulate import tabulate
from symz.formats.cursor import MAX_EXPONENT
from symz.weight.spec import Spec

# Integers of up to this many digits are written exactly, and other numbers to the digits of a double.
_DIGITS = 100
_DOUBLE = decimal_context(17)


def numeric_network(spec: Spec) -> Network:
    if not spec.is_finite:
        raise BadInput("UAI and BIF hold only variables with finitely many states. Write this model as TOML.")
    network = tabulate(spec)
    if not network.is_numeric:
        names = ", ".join(map(str, spec.parameters))
        raise BadInput(f"UAI and BIF hold only numbers: give values for {names}, or write TOML.", remedy=Remedy.VALUES)
    return network


def merged_tables(spec: Spec) -> tuple[list[int], dict[Scope, Array]]:
    """State counts, and tables as other programs need them.

    pyAgrum takes one table for a set of variables, and lets the lowest-numbered variable run fastest whatever the
    file says, so scopes descend. pgmpy knows only the variables on some edge, so the others get an edge of ones.
    """
    network = numeric_network(spec)
    sizes, linked = list(network.sizes), {v for scope in network.scopes if len(scope) > 1 for v in scope}
    links = [tuple({v, (v + 1) % len(sizes)}) for v in range(len(sizes)) if v not in linked]
    network = network.times(links, [np.ones([sizes[v] for v in link]) for link in links])
    host = next(filter(None, network.scopes), ())
    groups: dict[frozenset[int], list[tuple[Scope, Array]]] = {}
    for scope, array in decimal_tables(network):
        groups.setdefault(frozenset(scope or host), []).append((scope, array))
    return sizes, dict(map(product, groups.values()))


def decimal_tables(network: Network) -> list[tuple[Scope, Array]]:
    semiring = Decimals(_DIGITS)
    arrays = {}
    for key, table in network.distinct.items():
        loaded = semiring.load([table])
        if abs(loaded.shift) > 3 * MAX_EXPONENT:
            raise _too_wide()
        with localcontext(decimal_context(_DIGITS)):
            arrays[key] = np.asarray(loaded.arrays[0] * loaded.shift.exp(), object)
    return [(scope, arrays[id(table)]) for scope, table in zip(network.scopes, network.tables, strict=True)]


def product(tensors: list[tuple[Scope, Array]]) -> tuple[Scope, Array]:
    joint = tuple(sorted({v for scope, _ in tensors for v in scope}, reverse=True))
    spelled = [("".join(map(chr, scope)), array, 0.0) for scope, array in tensors]
    return joint, Decimals(_DIGITS).product(spelled, "".join(map(chr, joint)))


def children(scopes: Sequence[Sequence[Any]], is_conditional: Callable[[int, Any], bool]) -> dict[int, Any]:
    """For each table that a Bayesian network can end with, and so on backwards, the variable that it generates."""
    holders: dict[Any, set[int]] = {}
    for f, scope in enumerate(scopes):
        for v in scope:
            holders.setdefault(v, set()).add(f)
    counts = Counter({v: len(found) for v, found in holders.items()})
    waiting, child = [v for v, count in counts.items() if count == 1], {}
    while waiting:
        v = waiting.pop()
        for f in [f for f in holders[v] if f not in child and is_conditional(f, v)]:
            child[f] = v
            counts.subtract(scopes[f])
            waiting += [u for u in scopes[f] if counts[u] == 1]
    return child


def written(number: Decimal) -> str:
    """A number without an exponent, which pgmpy's UAI reader does not take."""
    if number and abs(number.adjusted()) > MAX_EXPONENT - _DIGITS:
        raise _too_wide()
    is_exact_integer = number == number.to_integral_value() and number.adjusted() < _DIGITS
    return format(number.normalize(decimal_context(_DIGITS) if is_exact_integer else _DOUBLE), "f")


def _too_wide() -> TooLarge:
    return TooLarge(f"A weight is too far from 1 for a file of numbers: the limit on exponents is {MAX_EXPONENT}.")
