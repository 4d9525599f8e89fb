"""Questions for finite models that are too wide to solve, and fitting. NumPy is loaded on first use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from symz.core.assumptions import Assumptions
from symz.core.errors import BadInput
from symz.inputs import assignment, assuming
from symz.inputs.expressions import question
from symz.model.base import ModelBase

if TYPE_CHECKING:
    from symz.analysis.fitting import Fit
    from symz.analysis.mean_field_equations import MeanFieldEquations
    from symz.backends.tables.gibbs_chains import Chains
    from symz.core.estimate import Estimate

At = Mapping[Any, Any] | None


class ApproximateQuestions(ModelBase):
    @question
    def log_partition_bounds(self, at: At = None) -> tuple[Estimate, Estimate]:
        """A lower and an upper bound on ln Z of a finite model, however wide: mean field and weighted mini-buckets.

        Examples
        --------
        >>> import networkx as nx, symz
        >>> model = symz.models.ising(nx.complete_graph(5), coupling=0.1, field=0.2)
        >>> lower, upper = model.log_partition_bounds()
        >>> lower.value <= model.log_partition().value <= upper.value
        True
        """
        from symz.backends.tables import log_totals
        from symz.discrete.approximate import estimates

        network = log_totals.numeric_network(self.spec, at)
        upper = estimates.log_partition_by("mini-bucket", network)
        return estimates.log_partition_by("mean-field", network), upper

    @question
    def gibbs(self, sweeps: int | None = None, seed: Any = None, at: At = None) -> Chains:
        """Run Gibbs chains on a finite model, to be asked for probabilities, ratios and means with standard errors.

        By default they run until they agree with each other. Chains that do not are refused.

        Examples
        --------
        >>> import networkx as nx, symz
        >>> chains = symz.models.ising(nx.cycle_graph("abc"), coupling=0.3).gibbs(seed=0)
        >>> ratio = chains.ratio({"a": 1, "b": 1}, {"a": 1, "b": -1})
        >>> abs(ratio.value - 2.16) < 4 * ratio.error
        True
        """
        from symz.backends.tables.gibbs_chains import Chains

        return Chains(assignment.fixed(self.spec, at), sweeps, seed)

    @question
    def mean_field_equations(self, at: At = None) -> MeanFieldEquations:
        """Derive the equations that the best product distribution of a small finite model satisfies.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(J*a*b + h*a)", over="a, b in {-1,1}").mean_field_equations().equations
        (Eq(m_a, tanh(J*m_b + h)), Eq(m_b, tanh(J*m_a)))
        """
        from symz.analysis.mean_field_equations import derived

        return derived(assignment.fixed(self.spec, at))

    @question
    def fit(self, data: Any, at: At = None) -> Fit:
        """The maximum-likelihood parameters of a log-linear model, at which E[f] equals the data's mean of f.

        `data` maps each variable to its observations, as `sample` returns them, or is a list of points, a data
        frame or an array with a column for each variable. `at` holds some parameters fixed. If the likelihood has
        no maximum, the refusal names a direction along which it keeps rising.

        Examples
        --------
        >>> import symz
        >>> fit = symz.parse("exp(-r*x)", over="x > 0").fit({"x": [0.1, 0.2, 0.45]})
        >>> round(fit.values["r"], 6)
        4.0
        """
        from symz.analysis.fitting import fitted

        spec = assignment.fixed(self.spec, at)
        # The search is free to pass through values that are ruled out, but not to end at one.
        found = fitted(replace(spec, assumptions=Assumptions()), data)
        try:
            assuming.at(spec.assumptions, assignment.point(found.values, spec.names))
        except BadInput as refusal:
            raise BadInput(f"The likelihood is largest outside what is assumed. {refusal.message}") from None
        return found
