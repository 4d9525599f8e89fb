"""Questions from statistical physics and from exponential families."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context
from symz.algebra.budget import DEFAULT_SECONDS
from symz.analysis import exponential_families
from symz.analysis.exponential_families import ExponentialFamily, Thermodynamics
from symz.backends.formulas.symbolic import Masses, masses_of
from symz.backends.formulas.verdicts import proper
from symz.backends.result import Result
from symz.core.derivation import Derivation
from symz.core.errors import BadInput, Undecided
from symz.core.steps import Step
from symz.inputs import assignment, expressions
from symz.inputs.expressions import question
from symz.model.symbolic_questions import At, Seconds, SymbolicQuestions, answered, is_field
from symz.weight.spec import Spec


class EnergyQuestions(SymbolicQuestions):
    @question
    def exponential_family(self, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> ExponentialFamily:
        """The statistics, natural parameters and their space, with A = log Z, its gradient and the Fisher information.

        Examples
        --------
        >>> import symz
        >>> found = symz.parse("exp(a*x + b*x^2)", over="x in R").exponential_family()
        >>> found.statistics, found.space, found.mean.expr[0]
        ((x, x**2), b < 0, -a/(2*b))
        """
        masses = self._masses_at(at)
        return _presuming(
            masses.timed(lambda: exponential_families.exponential_family(masses.spec), timeout), masses.spec
        )

    @question
    def thermodynamics(
        self, beta: Any = None, temperature: Any = None, at: At = None, timeout: Seconds = DEFAULT_SECONDS
    ) -> Thermodynamics:
        """Mean energy, entropy and heat capacity of a weight exp(-beta E) or exp(-E/temperature). Name one of the two.

        Examples
        --------
        >>> import symz
        >>> found = symz.parse("exp(-beta*x^2)", over="x in R").thermodynamics("beta")
        >>> found.mean_energy.expr, found.heat_capacity.expr
        (1/(2*beta), 1/2)
        """
        if (beta is None) == (temperature is None):
            raise BadInput("Name either the inverse temperature, as beta=, or the temperature, as temperature=.")
        masses = self._masses_at(at)
        symbol = assignment.known(expressions.name(self.spec, temperature if beta is None else beta), masses.spec.names)
        if symbol not in masses.spec.parameters:
            raise BadInput(f"{symbol} is not a parameter of the model.")
        inverse = 1 / symbol if beta is None else symbol
        spec = masses.spec
        # Z is differentiated, so its formula must hold on both sides of the temperature.
        masses = _under(masses, lambda each: isinstance(each, sp.Lt | sp.Gt) or not each.has(symbol))
        found = masses.timed(lambda: exponential_families.thermodynamics(masses, symbol, inverse), timeout)
        return _presuming(found, spec)

    @question
    def free_energy(self, *variables: Any, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """Minus the logarithm of the total over all other variables; with none named, -log Z.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(w*v*h)", over="v, h in {0,1}").free_energy("v").expr
        -softplus(v*w)
        """
        masses, kept = self._at(at, self._named(variables))
        if is_field(masses.spec) and not kept:
            z = self.partition(at, timeout)
            if z.condition is not sp.true:
                proper(self.normalizability(at, timeout))
            return replace(z, label="F", expr=-sp.expand_log(sp.log(z.expr)))
        masses = Masses(masses.spec, tuple(kept)) if kept else masses
        log_z = answered(masses, lambda: exponential_families.logarithm_of(masses, "F"), timeout, kept)
        return replace(log_z, expr=-log_z.expr)

    @question
    def free_energy_per_site(self, at: At = None, timeout: Seconds = DEFAULT_SECONDS) -> Result:
        """The limit of -log(Z)/n as the size n of the model's vector grows.

        Examples
        --------
        >>> import symz
        >>> symz.parse("exp(J*sum(s[i]*s[i+1], i=1..n-1))", over="s in {-1,1}^n").free_energy_per_site().expr
        -log(2*cosh(J))
        """
        masses = self._masses_at(at)
        sizes = set(masses.spec.sizes.values())
        size = sizes.pop() if len(sizes) == 1 else sp.S.One
        if not size.is_Symbol:
            raise BadInput("The free energy per site needs vectors of one size, and that size must be a symbol.")
        masses = _under(masses, lambda each: not each.has(size))
        found = masses.timed(lambda: _per_site(masses, size), timeout)
        return found.presuming(Spec((), {}, assumptions=masses.spec.assumptions))


def _under(masses: Masses, is_kept: Callable[[Boolean], bool]) -> Masses:
    """The totals under only some of the model's assumptions."""
    kept = masses.spec.assumptions.only(is_kept)
    return masses if kept == masses.spec.assumptions else masses_of(replace(masses.spec, assumptions=kept))


def _presuming(record: Any, spec: Spec) -> Any:
    """A record of results, each held to the model's assumptions."""
    bare = Spec((), {}, assumptions=spec.assumptions)
    return replace(record, **{k: part.presuming(bare) for k, part in vars(record).items() if isinstance(part, Result)})


def _per_site(masses: Masses, size: sp.Symbol) -> Result:
    whole, translation = masses.partition(), masses.translation
    condition, state = proper(whole.verdict), translation.state
    # The limit is taken over large sizes, so cases about small ones fall away.
    large = Context().assuming(translation.plain(size) > 10**6)
    condition = translation.outward(large.reduce(translation.plain(condition)))
    known = {translation.outward(part): translation.outward(rate) for part, rate in state.growth.items()}
    weight = whole.value if state.domains else translation.outward(state.weight)
    rate = _growth(weight, size, known) if not condition.has(size) else None
    if rate is None:
        raise Undecided("No rule was found for how Z grows with the size.", whole.verdict.derivation)
    value = -sp.log(masses.tidied(rate, condition, normalized=False))
    says = "For large {n}, Z grows like the power {n} of {rate}."
    step = Step("growth", says, None, value, {"n": size, "rate": rate})
    return Result("f", value, condition, Derivation((*whole.verdict.derivation, step)))


def _growth(positive: sp.Expr, size: sp.Symbol, known: Mapping[sp.Expr, sp.Expr]) -> sp.Expr | None:
    """The limit of the size-th root of a product of powers."""
    positive, rate = positive / sp.Mul(*known), sp.Mul(*known.values())
    for factor in sp.Mul.make_args(positive):
        base, power = factor.as_base_exp()
        if not base.has(size) and not (slope := power.diff(size)).has(size):
            rate *= base**slope
        elif power.has(size) or not base.is_polynomial(size):
            return None
    return rate
