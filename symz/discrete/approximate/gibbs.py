"""Gibbs sampling in many independent chains, started from random states.

Independent chains give a standard error that needs no model of the autocorrelation: the spread of their means. They
also show when sampling fails. If chains stay in different regions, the share of each region reflects where they
started and not its weight, so the run is refused.
"""

from __future__ import annotations

import math

import numpy as np

from symz.core.errors import Undecided
from symz.core.progress import progress
from symz.discrete.approximate.colours import Colour, colours
from symz.discrete.batches import Batches
from symz.discrete.entries import Array

_WORK = 3e7  # Table look-ups in a first run; it is lengthened while the chains disagree.
_MOST_WORK = 1e9
_FEWEST_SWEEPS, _USUAL_SWEEPS, _MOST_SWEEPS = 100, 1000, 8000
_MOST_KEPT = 10**8
_CALL = 2000  # The overhead of one array operation, in look-ups.
_REPAIR_PENALTIES = np.geomspace(1, 30, 200)
_MOST_DISAGREEMENT = 0.2


def draws(model: Batches, sweeps: int | None, rng: np.random.Generator) -> Array:
    """States by variable, chain and sweep, after a warm-up. Without `sweeps`, the run lasts until the chains agree."""
    sampler = _Sampler(model, rng)
    sampler.repair()
    length = sweeps or int(min(_USUAL_SWEEPS, max(_FEWEST_SWEEPS, _WORK / sampler.work)))
    sampler.run(length // 2)
    while (share := _disagreement(found := sampler.run(length), model.sizes)) > _MOST_DISAGREEMENT:
        length *= 2
        if sweeps or length > _MOST_SWEEPS or length * sampler.work > _MOST_WORK:
            raise Undecided(
                f"The Gibbs chains have not mixed after {length // 2:,} sweeps: {share:.0%} of some variable's "
                "variance lies between chains. More sweeps may help, unless hard constraints or strong couplings "
                "keep them apart."
            )
    return found


class _Sampler:
    def __init__(self, model: Batches, rng: np.random.Generator) -> None:
        self.model, self.rng, self.colours = model, rng, colours(model)
        parts = [part for colour in self.colours for part in colour.parts]
        lookups = model.unary.size + sum(len(part.logs) * part.logs.shape[-1] for part in parts)
        chains = 64 if lookups < 10_000 else 24
        self.work = chains * lookups + _CALL * (len(parts) + len(self.colours) + 1)
        start = np.where(model.unary > -math.inf, 0, -math.inf)[..., None]
        self.state = self._drawn(np.repeat(start, chains, axis=2))

    def repair(self) -> None:
        """Move each chain to a state of positive weight, with the zeros as a growing penalty."""
        for penalty in _REPAIR_PENALTIES:
            if self._is_possible():
                return
            for colour in self.colours:
                self.state[colour.variables] = self._drawn(self._field(colour, penalty))
        if not self._is_possible():
            raise Undecided("Gibbs sampling found no start for some chains: the hard constraints are too tight for it.")

    def run(self, sweeps: int) -> Array:
        every = math.ceil(max(1, sweeps * self.state.size / _MOST_KEPT))
        kept = np.empty((sweeps // every, *self.state.shape), dtype=np.min_scalar_type(len(self.model.unary)))
        with progress("Gibbs sampling", len(kept)) as advance:
            for row in kept:
                for colour in self.colours * every:
                    self.state[colour.variables] = self._drawn(self._field(colour))
                row[...] = self.state
                advance(1)
        return np.moveaxis(kept, 0, -1)

    def _field(self, colour: Colour, penalty: float | None = None) -> Array:
        """ln of the conditional weight, by state, variable and chain. A penalty counts zeros and nothing else."""
        unary = self.model.unary[:, colour.variables, None]
        field = np.repeat(np.where(unary > -math.inf, 0, unary) if penalty else unary, self.state.shape[1], axis=2)
        for part, gather in zip(colour.parts, colour.gathers, strict=True):
            place = self._place(part.scopes[1:], part.logs.shape[1:])
            for k, logs in enumerate(part.logs):
                found = logs.ravel().take(place)
                field[k] += gather @ (-penalty * (found == -math.inf) if penalty else found)
        return field

    def _place(self, scopes: Array, shape: tuple[int, ...]) -> Array:
        """Where each chain stands in each factor of a flattened batch."""
        place = self.state[scopes[0]]
        for variables, size in zip(scopes[1:], shape[1:], strict=False):
            place = place * size + self.state[variables]
        return place * shape[-1] + np.arange(shape[-1])[:, None]

    def _is_possible(self) -> bool:
        found = (batch.logs.ravel().take(self._place(batch.scopes, batch.logs.shape)) for batch in self.model.batches)
        return all(logs.min() > -math.inf for logs in found)

    def _drawn(self, field: Array) -> Array:
        totals = np.exp(field - field.max(axis=0))
        for k in range(1, len(totals)):
            totals[k] += totals[k - 1]
        return (totals <= self.rng.random(totals.shape[1:]) * totals[-1]).sum(axis=0)


def frequencies(found: Array, sizes: Array) -> Array:
    """How often each chain was in each state, by state, variable and chain."""
    return np.array([(found == k).mean(axis=-1) for k in range(sizes.max(initial=1))])


def pooled(by_chain: Array, length: int) -> tuple[Array, Array]:
    """The mean over the last axis and its standard error. What was never seen is not known to be impossible."""
    chains = by_chain.shape[-1]
    return by_chain.mean(axis=-1), np.maximum(by_chain.std(axis=-1, ddof=1) / math.sqrt(chains), 1 / (chains * length))


def _disagreement(found: Array, sizes: Array) -> float:
    """The largest share of a state's variance that lies between chains. Very rare states count for less."""
    by_chain = frequencies(found, sizes)
    mean = by_chain.mean(axis=-1)
    return float((by_chain.var(axis=-1) / np.maximum(mean * (1 - mean), 0.01)).max(initial=0))
