"""Questions whose answer is a number."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS
from symz.backends.formulas.numeric import Plans
from symz.backends.formulas.symbolic import Masses
from symz.core import arguments
from symz.core.errors import BadInput, TooLarge
from symz.core.estimate import Estimate
from symz.core.factors import Table
from symz.domains import state_count
from symz.inputs import assignment, assuming, expressions
from symz.inputs.expressions import question
from symz.model import parameter_sweeps
from symz.model.base import ModelBase
from symz.model.symbolic_questions import At, Seconds, is_field, on_arrays

if TYPE_CHECKING:
    from symz.analysis.quantiles import Law

DEFAULT_DIGITS = 15
MOST_DIGITS = 1000


class NumericQuestions(ModelBase):
    """`timeout` is in seconds for each point (None for no limit); the digits reached by then are returned."""

    @question
    def log_partition(
        self,
        at: At = None,
        digits: int | None = None,
        method: str = "exact",
        executor: Executor | None = None,
        timeout: Seconds = DEFAULT_SECONDS,
        assume_finite: bool = False,
        seed: int = 0,
        memory: Any = None,
    ) -> Estimate:
        """ln Z as a number with its error. Z is first proved to exist, and all that can be is eliminated exactly.

        Parameters
        ----------
        at
            A value for each parameter. Arrays broadcast, and give an estimate of arrays.
        digits
            How many to aim at: by default 15, or what doubles give for a finite model or a Gaussian field.
        method
            "exact", or for a finite model an approximation such as "bethe" or "mean-field". "monte-carlo" samples
            several coupled variables where a further mode could not be excluded, and may miss one.
        executor
            Where to run the points of a sweep, or the slices of one large finite model.
        assume_finite
            Vouch for Z where its existence was not decided. A proved divergence is still refused.
        seed
            For quasi-Monte Carlo, which is used past three dimensions.
        memory
            The most that a finite model's tables may take, in bytes or as in "2 GB".

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(-x^4 - x)", over="x in R").log_partition().exp().shown
        '2.13869502696632'
        >>> symz.parse("exp(-r*x)", over="x > 0").log_partition(at={"r": [1, 2]}, digits=6).shown
        '[0, -0.693147]'
        """
        digits = digits and arguments.digits(digits, MOST_DIGITS)
        if (sweep := parameter_sweeps.points(self.spec, at)) is not None:
            options = {"timeout": timeout, "assume_finite": assume_finite, "seed": seed, "memory": memory}
            ask = partial(self.log_partition, digits=digits, method=method, **options)
            return parameter_sweeps.swept(ask, sweep[1], sweep[0], executor)
        spec = self.spec
        if not spec.is_finite and (method != "exact" or self._may_be_arrays):
            spec, at = assignment.fixed(spec, at), None
        if spec.is_finite:
            from symz.backends.tables import log_totals

            try:
                route = partial(log_totals.log_partition, spec, at, digits, method, executor, memory)
                return on_arrays(spec, route, timeout)
            except TooLarge:
                # A formula on a long range of integers is a series.
                if method != "exact" or not _has_long_range(spec):
                    raise
        elif method not in ("exact", "monte-carlo"):
            raise BadInput(f"The method {method!r} is not one for this model, which has 'exact' and 'monte-carlo'.")
        elif is_field(spec):
            from symz.backends import gaussian_field

            return on_arrays(spec, partial(gaussian_field.log_partition, spec, digits), timeout)
        plans = self._plans if spec is self.spec else Plans(spec)
        values = _values(plans, at)
        work = partial(
            plans.log_partition, values, digits or DEFAULT_DIGITS, seed, assume_finite, method == "monte-carlo"
        )
        return Masses(spec).timed(work, timeout)

    @question
    def cdf(
        self,
        value: Any,
        variable: Any = None,
        at: At = None,
        digits: int = DEFAULT_DIGITS,
        timeout: Seconds = DEFAULT_SECONDS,
        assume_finite: bool = False,
    ) -> Estimate:
        """The probability that `variable` is at most `value`, which may be an array. A lone variable need not be named.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(-x^2/2)", over="x in R").cdf(-40, digits=6).shown
        '3.65589e-350'
        """
        return self._of_law(lambda law, x: law.cdf(x), value, variable, at, digits, timeout, assume_finite)

    @question
    def quantile(
        self,
        p: Any,
        variable: Any = None,
        at: At = None,
        digits: int = DEFAULT_DIGITS,
        timeout: Seconds = DEFAULT_SECONDS,
        assume_finite: bool = False,
    ) -> Estimate:
        """The least value at which the distribution function of `variable` reaches `p`, which may be an array.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(-x^2/2)", over="x in R").quantile(0.975, digits=10).shown
        '1.959963985'
        """

        def quantile(law: Law, p: sp.Expr) -> Estimate:
            if not 0 <= p <= 1:
                raise BadInput(f"A probability lies between 0 and 1, so it cannot be {p}.")
            return law.quantile(p)

        return self._of_law(quantile, p, variable, at, digits, timeout, assume_finite)

    def _of_law(
        self,
        question: Callable[[Law, sp.Expr], Estimate],
        argument: Any,
        variable: Any,
        at: At,
        digits: int,
        timeout: Seconds,
        assume_finite: bool,
    ) -> Estimate:
        import numpy as np

        from symz.analysis.quantiles import law_of

        variable, digits = expressions.name(self.spec, variable), arguments.digits(digits, MOST_DIGITS)
        timed, laws = Masses(self.spec).timed, {}
        shape, points = parameter_sweeps.points(self.spec, at) or ((), [dict(at or {})])
        try:
            numbers, which = np.broadcast_arrays(np.asarray(argument, object), np.arange(len(points)).reshape(shape))
        except ValueError:
            raise BadInput("The array of arguments does not broadcast with the arrays in at=.") from None

        def ask(pair: tuple[Any, int]) -> Estimate:
            number, k = expressions.number(pair[0], "the argument"), pair[1]
            if k not in laws:
                _values(self._plans, points[k])
                laws[k] = timed(lambda: law_of(self, variable, points[k], digits, assume_finite), timeout)
            return timed(lambda: question(laws[k], number), timeout)

        pairs = list(zip(numbers.flat, which.flat, strict=True))
        return parameter_sweeps.swept(ask, pairs, numbers.shape) if numbers.ndim else ask(pairs[0])

    @cached_property
    def _plans(self) -> Plans:
        return Plans(self.spec)

    @cached_property
    def _may_be_arrays(self) -> bool:
        """Whether values for the parameters may turn this into a finite model with tables, or a Gaussian field."""
        return not all(isinstance(each, sp.Expr) for each in self.spec.factors)


def sample(model: Any, n: int, seed: Any, at: At) -> dict[sp.Expr, Any]:
    """`n` independent draws from a model of one variable."""
    import numpy as np

    from symz.analysis.quantiles import law_of

    variables = assignment.fixed(model.spec, at).variables
    if len(variables) != 1:
        raise BadInput("Draws are made from finite models, Gaussian fields and models of one variable only.")
    law = Masses(model.spec).timed(lambda: law_of(model, None, at or {}, DEFAULT_DIGITS, False), DEFAULT_SECONDS)
    return {variables[0]: law.sample(n, np.random.default_rng(seed))}  # type: ignore[union-attr]


def _values(plans: Plans, at: At) -> Mapping[sp.Basic, Any]:
    values = assignment.point(at or {}, plans.names)
    assuming.at(plans.spec.assumptions, values)
    return values


def _has_long_range(spec: Any) -> bool:
    is_formula = not any(isinstance(each, Table) for each in spec.factors)
    return is_formula and any(isinstance(d, sp.Range) and (state_count(d) or 0) > 1000 for d in spec.domains.values())
