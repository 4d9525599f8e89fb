"""Questions whose answer is a number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS
from symz.backends.choice import log_partition_at
from symz.backends.deadline import Seconds, within
from symz.backends.protocol import DEFAULT_DIGITS, MOST_DIGITS, At, NumericOptions
from symz.core import arguments
from symz.core.errors import BadInput
from symz.core.estimate import Estimate
from symz.inputs import expressions
from symz.model import parameter_sweeps
from symz.model.base import ModelBase, question

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from symz.analysis.quantiles import Marginal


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
        options = NumericOptions(digits, method, executor, timeout, assume_finite, seed, memory)
        if (sweep := parameter_sweeps.points(self.spec, at)) is None:
            return log_partition_at(self._backend, at, options)
        shape, points = sweep
        return parameter_sweeps.swept(
            partial(self._log_partition, replace(options, executor=None)), points, shape, executor
        )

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

        def quantile(law: Marginal, p: sp.Expr) -> Estimate:
            if not 0 <= p <= 1:
                raise BadInput(f"A probability lies between 0 and 1, so it cannot be {p}.")
            return law.quantile(p)

        return self._of_law(quantile, p, variable, at, digits, timeout, assume_finite)

    def _of_law(
        self,
        question: Callable[[Marginal, sp.Expr], Estimate],
        argument: Any,
        variable: Any,
        at: At,
        digits: int,
        timeout: Seconds,
        assume_finite: bool,
    ) -> Estimate:
        import numpy as np

        from symz.analysis.quantiles import marginal_of

        variable, digits = expressions.name(self.spec, variable), arguments.digits(digits, MOST_DIGITS)
        laws = {}
        shape, points = parameter_sweeps.points(self.spec, at) or ((), [dict(at or {})])
        try:
            numbers, which = np.broadcast_arrays(np.asarray(argument, object), np.arange(len(points)).reshape(shape))
        except ValueError:
            raise BadInput("The array of arguments does not broadcast with the arrays in at=.") from None

        def ask(pair: tuple[Any, int]) -> Estimate:
            number, k = expressions.number(pair[0], "the argument"), pair[1]
            if k not in laws:
                laws[k] = within(
                    lambda: marginal_of(self._backend, variable, points[k], digits, assume_finite), timeout
                )
            return within(lambda: question(laws[k], number), timeout)

        pairs = list(zip(numbers.flat, which.flat, strict=True))
        return parameter_sweeps.swept(ask, pairs, numbers.shape) if numbers.ndim else ask(pairs[0])

    def _log_partition(self, options: NumericOptions, at: At) -> Estimate:
        """One point of a sweep. Unlike its back end, a model can be sent to another process."""
        return log_partition_at(self._backend, expressions.values(self.spec, at), options)
