"""The draws of a Gibbs run, and the averages that they give."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from symz.backends.tables.log_totals import numeric_network
from symz.core.derivation import Derivation
from symz.core.errors import Undecided
from symz.core.estimate import Estimate
from symz.core.steps import Step
from symz.discrete.approximate import gibbs
from symz.discrete.approximate.support import pruned
from symz.discrete.batches import Batches
from symz.discrete.entries import Array
from symz.inputs import assignment, expressions, observation
from symz.inputs.intake import indicator
from symz.inputs.namespace import in_names
from symz.numerics import evaluate_grid
from symz.weight.spec import Spec, unknowns, written_out

_FEWEST_VISITS = 30


class Chains:
    """Independent Gibbs chains. An event is a condition, or a mapping from variables to states."""

    def __init__(self, spec: Spec, sweeps: int | None, seed: Any) -> None:
        self._spec, self._network = spec, numeric_network(spec, None)
        self._draws = gibbs.draws(pruned(Batches.of(self._network)), sweeps, np.random.default_rng(seed))

    def probability(self, event: Any) -> Estimate:
        """The share of the draws in which the event holds."""
        return self._estimate(*gibbs.pooled(self._shares(event), self._draws.shape[-1]))

    def ratio(self, event: Any, other: Any) -> Estimate:
        """P(event) / P(other). Each must have been seen often enough for a standard error to mean something."""
        top, bottom = self._shares(event), self._shares(other)
        if min(top.sum(), bottom.sum()) * self._draws.shape[-1] < _FEWEST_VISITS:
            raise Undecided(f"One of the events came up fewer than {_FEWEST_VISITS} times: run more sweeps.")
        ratio = top.mean() / bottom.mean()
        return self._estimate(ratio, gibbs.pooled(top - ratio * bottom, self._draws.shape[-1])[1] / bottom.mean())

    def expectation(self, f: Any) -> Estimate:
        """The mean of a formula in the variables."""
        means = self._means(expressions.formula(self._spec, f))
        return self._estimate(means.mean(), means.std(ddof=1) / np.sqrt(len(means)))

    def __repr__(self) -> str:
        return f"Chains({self._draws.shape[1]} chains of {self._draws.shape[2]:,} draws)"

    def _shares(self, event: Any) -> Array:
        event = expressions.event(self._spec, event)
        return self._means(indicator(observation.event_of(self._spec, event) if isinstance(event, Mapping) else event))

    def _means(self, f: sp.Expr) -> Array:
        """The mean within each chain."""
        f = written_out(in_names(f, self._spec.names))
        names = {assignment.variable(self._spec, name): sp.Dummy(real=True) for name in sorted(unknowns(f), key=str)}
        homes = sorted({k for symbol, k, _ in self._network.symbols() if symbol in names})
        variables, domains = (
            tuple(part[k] for k in homes) for part in (self._network.variables, self._network.domains)
        )
        own = replace(self._network, variables=variables, domains=domains).values(self._draws[homes])
        values = evaluate_grid(f.xreplace(names), {dummy: own[name] for name, dummy in names.items()})
        return np.broadcast_to(values, self._draws.shape[1:]).mean(axis=-1)

    def _estimate(self, value: Any, error: Any) -> Estimate:
        says = "Average {chains} independent Gibbs chains of {draws} draws. Their spread gives the standard error."
        step = Step("gibbs", says, names=dict(zip(("chains", "draws"), self._draws.shape[1:], strict=True)))
        return Estimate(float(value), float(error), "Gibbs sampling", "standard error", 15, Derivation((step,)), False)
