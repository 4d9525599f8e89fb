"""Questions whose answer is a condition or a formula."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS, Default
from symz.analysis import densities
from symz.backends.formulas.symbolic import Masses, masses_of
from symz.backends.formulas.verdicts import undecided
from symz.backends.result import Result
from symz.core.errors import BadInput, Undecided
from symz.core.factors import Quadratic
from symz.core.steps import Step
from symz.core.verdict import Verdict
from symz.inputs import assignment, expressions
from symz.inputs.expressions import question
from symz.inputs.intake import check_range
from symz.inputs.namespace import free_names, in_names, named_in, unshadowed
from symz.model.base import ModelBase
from symz.notation import Prose
from symz.weight.spec import Spec

T = TypeVar("T")
At = Mapping[Any, Any] | None
Seconds = float | None


class SymbolicQuestions(ModelBase):
    """Each question takes `at`, values for some parameters, and `timeout`, in seconds (None for no limit)."""

    @question
    def normalizability(self, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Verdict:
        """Decide for which parameter values the total weight Z is finite.

        Divergence is an answer, not an exception. What could not be proved either way is left open, and `at`
        decides a point afresh with its numbers put in.

        Examples
        --------
        >>> import sympy, symz
        >>> x, r = sympy.symbols("x r")
        >>> verdict = symz.Model(x * sympy.exp(-r * x), over={x: symz.PositiveReals}).normalizability()
        >>> verdict.finite_if, verdict.infinite_if
        (r > 0, r <= 0)
        """
        masses = self._masses_at(at)
        try:
            if is_field(masses.spec):
                from symz.backends import gaussian_field

                return on_arrays(masses.spec, lambda: gaussian_field.normalizability(masses.spec), timeout)
            return masses.timed(masses.verdict, timeout)
        except Undecided as refusal:
            why = Prose.joined(Prose((part,)) for part in (refusal.message, *refusal.remedies))
            return undecided(Step("not-decided", "{why}", names={"why": why}))

    @question
    def partition(self, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """Derive Z. The formula keeps an integral or sum only where no closed form was found.

        Examples
        --------
        >>> import sympy, symz
        >>> x, beta = sympy.symbols("x beta")
        >>> print(symz.Model(sympy.exp(-beta * x**2), over={x: symz.Reals}).partition())
        Z = sqrt(pi/beta)  for beta > 0
        """
        masses = self._masses_at(at)
        if is_field(masses.spec):
            from symz.backends import gaussian_field

            return on_arrays(masses.spec, lambda: gaussian_field.partition(masses.spec), timeout)
        return answered(masses, lambda: densities.partition(masses), timeout)

    @question
    def density(self, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The potential divided by Z.

        Examples
        --------
        >>> import symz
        >>> symz.parse("x^2", over="x in (0, 1)").density().expr
        3*x**2
        """
        if is_field(spec := assignment.fixed(self.spec, at)):
            return self.marginal(*spec.variables, at=at, timeout=timeout)
        masses = self._masses_at(at)
        return answered(masses, lambda: densities.density(masses), timeout)

    @question
    def marginal(self, *variables: Any, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The normalized density of some variables, coordinates or whole vectors.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(-x*y - x)*x", over="x, y > 0").marginal("y").expr
        (y + 1)**(-2)
        """
        return self.conditional(variables, (), at=at, timeout=timeout)

    @question
    def conditional(self, variables: Any, given: Any, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The density of some variables as a formula in those `given`. The joint need not be normalizable.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(-x*y)", over="x, y > 0").conditional("x", given="y").expr
        y*exp(-x*y)
        """
        if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given and given not in self.spec.names):
            return self.given(given).marginal(variables, at=at, timeout=timeout)  # type: ignore[attr-defined]
        kept, held = self._named(variables), self._named(given)
        if not kept or set(kept) & set(held):
            raise BadInput("Name at least one variable, and none that is also given.")
        masses, asked = self._with(at, sp.Tuple(kept, held))
        kept, held = asked
        masses = masses.holding(tuple(held)) if held else masses
        return answered(masses, lambda: densities.marginal(masses, tuple(kept)), timeout, asked)

    @question
    def probability(self, event: Any, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The probability of a condition on the variables, or of a mapping from variables to their states.

        Examples
        --------
        >>> import sympy, symz
        >>> b, s = sympy.IndexedBase("b"), sympy.IndexedBase("s")
        >>> i, j, n = sympy.symbols("i j n", integer=True, positive=True)
        >>> weight = sympy.exp(sympy.Sum(b[i] * s[i], (i, 1, n)))
        >>> symz.Model(weight, over={s: symz.Binary(n)}).probability(sympy.Eq(s[j], 1)).expr
        sigmoid(b[j])
        """
        event = expressions.event(self.spec, event)
        event = assignment.event_of(self.spec, event) if isinstance(event, Mapping) else event
        masses, event = self._with(at, event)
        return answered(masses, lambda: densities.probability(masses, event), timeout, event)

    @question
    def expectation(self, f: Any, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The mean of `f`, with its own condition: the mean of |f| must be finite.

        Examples
        --------
        >>> import sympy, symz
        >>> x, a = sympy.symbols("x a")
        >>> mean = symz.Model(x**-a, over={x: sympy.Interval(1, sympy.oo)}).expectation(x)
        >>> mean.expr, mean.condition
        ((a - 1)/(a - 2), a > 2)
        """
        masses, f = self._with(at, expressions.formula(self.spec, f))
        return answered(masses, lambda: densities.expectation(masses, f), timeout, f)

    @question
    def variance(self, f: Any, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The variance of `f`, with its own condition.

        Examples
        --------
        >>> import sympy, symz
        >>> symz.parse("exp(-beta*x^2)", over="x in R").variance(sympy.Symbol("x")).expr
        1/(2*beta)
        """
        masses, f = self._with(at, expressions.formula(self.spec, f))
        return answered(masses, lambda: densities.variance(masses, f), timeout, f)

    @question
    def entropy(self, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The entropy in nats, differential in any continuous variable, with its own condition.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(-r*x)", over="x > 0").entropy().expr
        1 - log(r)
        """
        if is_field(spec := assignment.fixed(self.spec, at)):
            from symz.backends import gaussian_field

            return on_arrays(spec, lambda: gaussian_field.entropy(spec), timeout)
        masses = self._masses_at(at)
        return answered(masses, lambda: densities.entropy(masses), timeout)

    @cached_property
    def _masses(self) -> Masses:
        return masses_of(self.spec)

    def _masses_at(self, at: At) -> Masses:
        return masses_of(assignment.fixed(self.spec, at)) if at else self._masses

    def _named(self, variables: Any) -> sp.Tuple:
        """The model's own variables for a name, or for nested lists of names, once each."""
        names = expressions.variables(self.spec, variables)
        return sp.Tuple(*dict.fromkeys(assignment.variable(self.spec, name) for name in names))

    def _with(self, at: At, asked: sp.Basic) -> tuple[Masses, Any]:
        """`_at`, with a Gaussian field reduced to the coordinates that are asked about. That changes its Z."""
        masses, asked = self._at(at, asked)
        if is_field(masses.spec):
            from symz.backends import gaussian_field

            return gaussian_field.marginal(masses.spec, asked), asked
        return masses, asked

    def _at(self, at: At, asked: sp.Basic) -> tuple[Masses, Any]:
        """The model and the question at `at`, which may also give values to symbols of the question alone."""
        names = self.spec.names
        if asked.has(sp.Sum, sp.Product):
            asked = unshadowed(asked, free_names([asked, *self.spec.declared, *self.spec.parameters]))
        asked = in_names(asked, names)
        values = assignment.point(at or {}, {symbol.name: symbol for symbol in named_in([asked])} | names)
        masses = self._masses_at({s: v for s, v in values.items() if getattr(s, "base", s).name in names})
        asked = assignment.with_values(asked, values)
        if masses.spec.sizes and not isinstance(asked, sp.Tuple):
            check_range(asked, masses.spec)
        return masses, asked


def answered(masses: Masses, work: Callable[[], Result], timeout: Seconds, asked: sp.Basic = sp.true) -> Result:
    """The result of `work` within the time budget, with what it presumes of sizes, positions and parameters."""
    return masses.timed(work, timeout).presuming(masses.spec, asked)


def on_arrays(spec: Spec, work: Callable[[], T], timeout: Seconds) -> T:
    """Work whose cost is judged beforehand, and which only a timeout that the user gave binds."""
    return work() if timeout is None or isinstance(timeout, Default) else Masses(spec).timed(work, timeout)


def is_field(spec: Spec) -> bool:
    """Whether the model is a Gaussian field given by arrays of numbers."""
    if not any(isinstance(each, Quadratic) for each in spec.factors):
        return False
    from symz.backends import gaussian_field

    return gaussian_field.is_field(spec)
