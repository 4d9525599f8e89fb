"""What a directed model's graph saves over one table, as the numbers of variables and of states grow."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any

import networkx as nx
import sympy as sp

from symz.display import frames
from symz.domains import state_count
from symz.model.directed import Counts, Directed
from symz.weight.spec import Spec

STATES, VARIABLES = "states of each", "variables"
_K = sp.Symbol("k")
_MOST_VARIABLES, _MOST_STATES = 20, 200


class Saving:
    """A model whose variables all have k states is one of a family, which two sliders run through."""

    def __init__(self, model: Directed) -> None:
        sizes = {state_count(model.spec.domain_of(variable)) or 1 for variable in model.variables}
        self.variables, self.own = len(model.variables), model.parameter_counts()
        self.states = min(sizes) if len(sizes) == 1 and min(sizes) > 1 else None
        self.family = _family(model) if self.states else []

    def sliders(self) -> list[dict[str, Any]]:
        if self.states is None:
            return []
        settings = {
            STATES: (self.states, [2, max(_MOST_STATES, self.states)]),
            VARIABLES: (self.variables, [1, len(self.family)]),
        }
        return [
            {"name": name, "html": name, "value": str(value), "range": span, "limits": span, "step": 1, "aside": True}
            for name, (value, span) in settings.items()
        ]

    def figure(self, values: Any) -> dict[str, Any]:
        if self.states is None:
            return _bars(self.own, f"Free numbers for these {self.variables} variables")
        n, k = int(values[VARIABLES]), sp.Integer(int(values[STATES]))
        counts = [count.xreplace({_K: k}) for count in self.family[n - 1]]
        return _bars(counts, f"Free numbers for {n} variables of {k} states")


def _family(model: Directed) -> list[Counts]:
    """The counts in k for the first 1, 2, ... variables. Further ones reach as far back as the last one does."""
    order = list(nx.lexicographical_topological_sort(model.graph(), key=model.variables.index))
    lags = [[k - order.index(parent) for parent in model.parents(child)] for k, child in enumerate(order)]
    lags += lags[-1:] * (_MOST_VARIABLES - len(lags))
    names = sp.symbols(f"v:{len(lags)}")
    # Only the graph is counted, so a factor need do no more than mention the parents.
    factors = tuple(sp.Mul(*(names[k - lag] for lag in back)) for k, back in enumerate(lags))
    parts = (Spec(factors[:n], dict.fromkeys(names[:n], sp.FiniteSet(0, 1))) for n in range(1, len(lags) + 1))
    return [Directed.of(part).parameter_counts(_K) for part in parts]


def _bars(counts: Any, label: str) -> dict[str, Any]:
    """Two bars, on a scale of powers of ten."""
    found = [*map(int, counts)]
    top = 1.2 * max(math.log10(found[1] or 1), 3)
    powers = [(power, f"10<sup>{power:g}</sup>") for power, _ in frames.ticks(0, top, whole=True)]
    return {
        "kind": "bars",
        "density": True,
        "wide": True,
        "label": label,
        "axes": [],
        "frame": [(-0.5, 1.5), (0, top)],
        "x": [0, 1],
        "heights": [math.log10(count or 1) / top for count in found],
        "readings": [f"{count:,}" if count < 10**15 else f"{Decimal(count):.3e}" for count in found],
        "ticks": [[(0, "conditional tables"), (1, "one full table")], powers],
        "faults": [],
    }
