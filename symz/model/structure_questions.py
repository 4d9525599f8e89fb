"""Questions about a model's graph, and about how its distribution factorizes.

The work is in modules that load NumPy or NetworkX, and so are imported on first use.
"""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import sympy as sp

from symz.algebra.kinks import KINKS
from symz.analysis import markov_graph
from symz.core.errors import BadInput, Undecided
from symz.core.factors import GivenFactor, Quadratic
from symz.model.base import ModelBase
from symz.weight.spec import Spec, formulas_in, unknowns

if TYPE_CHECKING:
    import networkx as nx

Variables = tuple[sp.Expr, ...]


class StructureQuestions(ModelBase):
    """Variables are given as symbols or names, one or several; a vector stands for all its coordinates."""

    def graph(self) -> nx.Graph:
        """The NetworkX graph in which two variables are joined if a factor, or a joint domain, holds both.

        Examples
        --------
        >>> import symz
        >>> list(symz.parse("exp(-a^2 - (a-b)^2 - (b-c)^2)", over="a, b, c in R").graph().edges)
        [(a, b), (b, c)]
        """
        return self._links.copy()

    def factors(self, variable: Any = None) -> list[GivenFactor]:
        """The smallest factors of the potential: all of them, or those that mention `variable`.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(a*b + b*c)", over="a, b, c in {0,1}").factors("c")
        [exp(b*c)]
        """
        wanted = None if variable is None else set(self._coordinates(variable))
        return [factor for factor, scope in self._scoped if wanted is None or not wanted.isdisjoint(scope)]

    def cliques(self) -> list[Variables]:
        """The maximal cliques of the graph. The potential is a product of one factor for each.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(a*b + b*c + c*a + c*d)", over="a, b, c, d in {0,1}").cliques()
        [(a, b, c), (c, d)]
        """
        return markov_graph.maximal_cliques(self._links)

    def factorization(self) -> sp.Expr:
        """The form of every distribution with this graph: an unknown function of each maximal clique, over Z.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(a*b + b*c)", over="a, b, c in {0,1}").factorization()
        phi_1(a, b)*phi_2(b, c)/Z
        """
        functions = (sp.Function(f"phi_{k}")(*clique) for k, clique in enumerate(self.cliques(), 1))
        return sp.Mul(*functions) / sp.Symbol("Z")

    def blanket(self, variables: Any) -> Variables:
        """The Markov blanket: the neighbours, given which these variables are independent of all the rest.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(a*b + b*c + c*d)", over="a, b, c, d in {0,1}").blanket("b")
        (a, c)
        """
        inside = set(self._coordinates(variables))
        around = {neighbour for name in inside for neighbour in self._links[name]} - inside
        return tuple(name for name in self._links if name in around)

    def separated(self, first: Any, second: Any, given: Any = ()) -> bool:
        """Whether every path between two sets of variables passes through `given`, which makes them independent.

        Examples
        --------
        >>> import symz
        >>> model = symz.parse("exp(a*b + b*c)", over="a, b, c in {0,1}")
        >>> model.separated("a", "c", given="b"), model.separated("a", "c")
        (True, False)
        """
        import networkx as nx

        first, second, given = self._disjoint(first, second, given)
        parts = nx.connected_components(nx.restricted_view(self._links, given, ()))
        return all(part.isdisjoint(first) or part.isdisjoint(second) for part in parts)

    def independent(self, first: Any, second: Any, given: Any = ()) -> bool:
        """Whether two sets of variables are independent given a third, for all values of the parameters.

        Where the graph does not show it, the marginal table of a finite model decides.

        Examples
        --------
        >>> import symz
        >>> parity = symz.parse("2 + a*b*c", over="a, b, c in {-1,1}")
        >>> parity.independent("a", "b"), parity.independent("a", "b", given="c")
        (True, False)
        """
        from symz.analysis import independence

        groups = self._disjoint(first, second, given)
        return self.separated(*groups) or independence.independent(self.spec, *groups) or _refuted(self.spec)

    def is_pairwise(self) -> bool:
        """Whether this finite model is a product of factors of at most two variables each.

        Examples
        --------
        >>> import sympy, symz
        >>> bits = sympy.symbols("a b c")
        >>> [symz.Model(rule, over={bits: {0, 1}}).is_pairwise() for rule in (sum(bits) <= 1, sympy.Eq(sum(bits), 1))]
        [True, False]
        """
        from symz.analysis import independence

        return independence.is_pairwise(self.spec) or _refuted(self.spec)

    def same_distribution(self, other: Self) -> bool:
        """Whether two models differ only by a constant factor, for all values of the parameters.

        Examples
        --------
        >>> import symz
        >>> shifted = symz.parse("exp(-(x-1)^2)", over="x in R")
        >>> shifted.same_distribution(symz.parse("exp(2x - x^2)", over="x in R"))
        True
        """
        from symz.analysis import equivalence

        if not isinstance(other, StructureQuestions):
            raise BadInput(f"Expected another model, not {type(other).__name__}.")
        return equivalence.same_distribution(self._backend, other._backend) or (
            self.spec.is_finite and _refuted(self.spec, other.spec)
        )

    @cached_property
    def _scoped(self) -> list[tuple[GivenFactor, Variables]]:
        return markov_graph.smallest_factors(self.spec)

    @cached_property
    def _links(self) -> nx.Graph:
        import networkx as nx

        graph = nx.empty_graph(self.spec.variables)
        for factor, scope in self._scoped:
            if isinstance(factor, Quadratic):
                pairs = zip(factor.rows.tolist(), factor.columns.tolist(), strict=True)
                graph.add_edges_from((scope[i], scope[j]) for i, j in pairs if i < j)
            else:
                graph.add_edges_from(itertools.combinations(scope, 2))
        for group in (key for key in self.spec.scalar.domains if isinstance(key, tuple)):
            graph.add_edges_from(itertools.combinations(group, 2))
        return graph

    def _coordinates(self, variables: Any) -> Variables:
        """Each variable, and each coordinate of a vector."""
        return tuple(dict.fromkeys(each for name in self._variables(variables) for each in self.spec.coordinates(name)))

    def _disjoint(self, *groups: Any) -> list[Variables]:
        named = [self._coordinates(group) for group in groups]
        if not (named[0] and named[1]) or len(set().union(*named)) < sum(map(len, named)):
            raise BadInput("Name at least one variable on each side, and no variable twice.")
        return named


def _refuted(*specs: Spec) -> bool:
    """False, for an identity of tables that fails for some parameters, if it must fail for assumed ones too.

    An identity between analytic entries that holds on an open set holds everywhere.
    """
    assumed = sp.And(*(spec.assumptions.condition for spec in specs))
    kinks = (kink for spec in specs for formula in formulas_in(spec.factors) for kink in formula.atoms(*KINKS))
    is_thin = assumed.has(sp.Eq) or any(symbol.is_integer for symbol in assumed.free_symbols)
    if assumed is not sp.true and (is_thin or any(unknowns(kink) & unknowns(assumed) for kink in kinks)):
        raise Undecided("This fails for some parameters, but it was not decided whether it does for the assumed ones.")
    return False
