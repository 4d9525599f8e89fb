"""Questions for finite models that are too wide to solve."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from symz.backends.protocol import At
from symz.inputs import assignment
from symz.model.base import ModelBase, question

if TYPE_CHECKING:
    from symz.analysis.mean_field_equations import MeanFieldEquations
    from symz.backends.tables.gibbs_chains import Chains
    from symz.core.estimate import Estimate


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
