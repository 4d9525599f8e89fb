"""Whether a product of tables is a weight.

A formula's factors may each be negative where their product is not, as in (x - 2)*(y - 2), or undefined where
another factor is 0. So a doubtful entry is only a fault if some joint state brings it out, and the search for such
a state is one more elimination.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import sympy as sp

from symz.core.errors import NotAWeight, ZeroMass
from symz.discrete.entries import Array, Listed, approximate, logs
from symz.discrete.job import Job
from symz.discrete.max_product import mode
from symz.discrete.network import Network
from symz.notation import text

_UNDEFINED = 2


def checked(network: Network) -> Network:
    """The same weight with no negative entry in any table, or `NotAWeight` with a state that has no weight."""
    signs = {key: list(map(_sign, t.values)) for key, t in network.distinct.items() if isinstance(t, Listed)}
    doubtful = {key: found for key, found in signs.items() if -1 in found or _UNDEFINED in found}
    if not doubtful:
        return network
    sizes, kinds = {}, {}
    for key, found in doubtful.items():
        table: Listed = network.distinct[key]  # type: ignore[assignment]
        values = (sp.S.One if sign == _UNDEFINED else sign * v for sign, v in zip(found, table.values, strict=True))
        sizes[key], kinds[key] = Listed(table.codes, tuple(values)), table.spread(found, int)
    result = replace(network, tables=[sizes.get(id(table), table) for table in network.tables])
    support = replace(result, tables=[np.asarray(logs(table) > -np.inf) for table in result.tables])
    factors = [(scope, kinds[id(t)]) for scope, t in zip(network.scopes, network.tables, strict=True) if id(t) in kinds]
    for scope, kind in factors:
        if (kind == _UNDEFINED).any():
            _refuse_any(support.times([scope], [np.asarray(kind == _UNDEFINED)]), "is not a finite real number")
    # A chain of bits carries the parity of the negative entries so far, from even to odd.
    first = len(network.sizes)
    scopes = [(first,), *((*scope, first + k, first + k + 1) for k, (scope, _) in enumerate(factors))]
    flips: list[Array] = [np.eye(2, dtype=bool) != (kind == -1)[..., None, None] for _, kind in factors]
    chained = replace(support, sizes=[*network.sizes, *[2] * (len(factors) + 1)])
    ends = [np.array([True, False]), np.array([False, True])]
    _refuse_any(chained.times([*scopes, (first + len(factors),)], [ends[0], *flips, ends[1]]), "is negative")
    return result


def _refuse_any(faults: Network, fault: str) -> None:
    try:
        point = faults.point(mode(Job(faults)))
    except ZeroMass:
        return
    shown = ", ".join(f"{text(name)} = {text(value)}" for name, value in list(point.items())[:20])
    where = f" at {shown}{', ...' if len(point) > 20 else ''}" if point else ""
    raise NotAWeight(f"The potential {fault}{where}, so it is not a weight.", point)


def _sign(value: sp.Basic) -> int:
    number = value if value.is_Rational or not isinstance(value, sp.Expr) else approximate(value)
    if not (number.is_Rational or number.is_Float):
        return _UNDEFINED
    return 1 if number.is_positive else -1 if number.is_negative else 0
