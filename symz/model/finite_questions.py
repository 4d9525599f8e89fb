"""Questions about models whose variables all have finitely many states.

The work is in `finite_routes` and `finite_answers`, which load NumPy and so are imported on first use.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from symz.core.errors import BadInput
from symz.inputs import expressions
from symz.inputs.assignment import fixed
from symz.inputs.expressions import question
from symz.model.base import ModelBase
from symz.model.symbolic_questions import is_field

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import sympy as sp

    from symz.backends.tables.log_totals import At
    from symz.backends.tables.table_answers import ByVariable, Plan
    from symz.core.estimate import Estimate

_OPTIONS = {"digits", "method", "executor", "timeout", "assume_finite", "seed", "memory"}


class FiniteQuestions(ModelBase):
    @question
    def marginals(
        self,
        at: At = None,
        method: str | None = None,
        seed: Any = None,
        executor: Executor | None = None,
        memory: Any = None,
    ) -> ByVariable:
        """The distribution of each finite variable, as an array over its states in increasing order.

        All of them come from one forward and one backward pass, and are exact up to rounding. `method` may instead
        be "bethe", "mean-field" or "gibbs"; `seed` is for the last. See `plan` for `executor` and `memory`.

        Examples
        --------
        >>> import sympy, symz
        >>> a, b = sympy.symbols("a b")
        >>> symz.Model(symz.Table((a, b), [[4, 1], [1, 2]]), over={(a, b): range(2)}).marginals()
        {a: array([0.625, 0.375]), b: array([0.625, 0.375])}
        """
        from symz.backends.tables import table_answers

        if not self.spec.is_finite:
            return table_answers.mixed_marginals(self, at, method, seed, executor, memory)
        return table_answers.marginals(self.spec, at, method, seed, executor, memory)

    @question
    def mode(self, at: At = None, executor: Executor | None = None, memory: Any = None) -> Mapping[sp.Expr, Any]:
        """A most probable joint state, which `given` accepts. Named states are given by name.

        Examples
        --------
        >>> import sympy, symz
        >>> a, b = sympy.symbols("a b")
        >>> symz.Model(sympy.exp(a - 2 * a * b), over={(a, b): {-1, 1}}).mode()
        {a: 1, b: -1}
        """
        from symz.backends.tables import table_answers

        if not self.spec.is_finite and is_field(spec := fixed(self.spec, at)):
            from symz.backends import gaussian_field

            return gaussian_field.mode(spec)
        return table_answers.mode(self.spec, at, executor, memory)

    @question
    def plan(self, at: At = None, executor: Executor | None = None, memory: Any = None) -> Plan:
        """What `log_partition` would do, without doing it: the order, its width, its cost and its memory.

        The width bounds the treewidth from above. Past `memory` (bytes, or text such as "500 MB"; 2 GB by default)
        the sum is cut into slices, which run in turn or on a `concurrent.futures.Executor`.

        Examples
        --------
        >>> import sympy, symz
        >>> a, b, c, J = sympy.symbols("a b c J")
        >>> print(symz.Model(sympy.exp(J * (a * b + b * c + c * a)), over={(a, b, c): {-1, 1}}).plan())
        order   a, c, b
        width   2 (the treewidth is at most 2)
        cost    14 operations
        memory  128 B
        """
        from symz.backends.tables import table_answers

        return table_answers.plan(self.spec, at, executor, memory)

    @question
    def density_of_states(self, parameter: Any = None, at: At = None) -> dict[sp.Expr, sp.Expr]:
        """The number g(E) of states at each energy E, in increasing order: Z = sum of g(E) exp(-parameter * E).

        `parameter` is the inverse temperature, by default the model's only parameter. In a model with none, the
        energy of a state is -ln of its weight. Factors without the parameter weigh the states that are counted.

        Examples
        --------
        >>> import sympy, symz
        >>> a, b, c, J = sympy.symbols("a b c J")
        >>> symz.Model(sympy.exp(J * (a * b + b * c + c * a)), over={(a, b, c): {-1, 1}}).density_of_states()
        {-3: 2, 1: 6}
        """
        from symz.backends.tables import table_answers

        return table_answers.density_of_states(self.spec, expressions.name(self.spec, parameter), at)

    @question
    def ratio(self, event: Any, other: Any, at: At = None) -> Any:
        """P(event) / P(other), without Z. Each is a condition, or a mapping from variables to states.

        Only the variables that an event leaves open are summed, so the ratio of two full states is cheap in any model.

        Examples
        --------
        >>> import sympy, symz
        >>> a, b, J = sympy.symbols("a b J")
        >>> model = symz.Model(sympy.exp(J * a * b), over={(a, b): {-1, 1}})
        >>> model.ratio({a: 1, b: 1}, {a: 1, b: -1}).expr
        exp(2*J)
        """
        from symz.backends.tables import table_answers

        event, other = (expressions.event(self.spec, each) for each in (event, other))
        return table_answers.ratio(self, event, other, at).presuming(fixed(self.spec, at))

    @question
    def log_likelihood(
        self, data: Mapping[Any, Any] | Iterable[Mapping[Any, Any]], at: At = None, **options: Any
    ) -> Estimate:
        """ln of the probability of independent observations, with the variables that each leaves out summed over.

        This is the marginal likelihood by which two structures are compared. `options` go to `log_partition`.

        Examples
        --------
        >>> import sympy, symz
        >>> a, b = sympy.symbols("a b")
        >>> model = symz.Model(symz.Table((a, b), [[4, 1], [1, 2]]), over={(a, b): range(2)})
        >>> round(float(model.log_likelihood([{a: 0, b: 0}, {a: 1}]).exp()), 6)
        0.1875
        """
        from symz.backends.tables import table_answers

        if unknown := sorted(options.keys() - _OPTIONS):
            raise BadInput(f"There is no option {unknown[0]}. The options are {', '.join(sorted(_OPTIONS))}.")
        return table_answers.log_likelihood(self, data, at, options)
