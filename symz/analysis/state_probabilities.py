"""The marginal of each finite variable, as an array over its states."""

from __future__ import annotations

import numpy as np
import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS
from symz.analysis import densities
from symz.backends.protocol import Backend, NumericOptions
from symz.backends.tables.log_totals import EXACT
from symz.backends.tables.table_answers import ByVariable
from symz.core.errors import BadInput
from symz.domains import coordinate_domain, is_finite, states
from symz.weight.spec import members


def marginals(backend: Backend, options: NumericOptions) -> ByVariable:
    """In a model that has other variables too, each state's probability is a question of its own."""
    if (found := backend.marginals(options)) is not None:
        return found
    finite = {
        name: states(coordinate_domain(domain))
        for key, domain in backend.spec.scalar.domains.items()
        if is_finite(domain)
        for name in members(key)
    }
    if not finite or not backend.spec.is_sized or options.method not in EXACT:
        raise BadInput("marginals() lists the states of finite variables. For a formula, ask for marginal(x).")

    def probability(event: sp.Eq) -> float:
        totals = backend.totals
        return float(totals.answer(lambda: densities.probability(totals, event), DEFAULT_SECONDS, event))

    found = ByVariable({v: np.array([probability(sp.Eq(v, k)) for k in values]) for v, values in finite.items()})
    found.method = "the probability of each state"
    return found
