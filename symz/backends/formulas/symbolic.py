"""Totals of a model's weight, times a function and with some variables kept. Every question is a ratio of these.

Formulas go through the symbolic elimination. Finite models that hold tables, or many variables, go through
the array engine, which is not under the time budget.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz import elimination
from symz.algebra import Context, attempt, budget
from symz.algebra.failures import contained
from symz.backends.formulas.likelihoods import verdict_of_likelihood
from symz.backends.formulas.moments import moment
from symz.backends.formulas.rounding import Rounding
from symz.backends.formulas.translate import Translation
from symz.backends.formulas.verdicts import Deferred, Judged, Solver, Trial, proper, undecided
from symz.closed_forms import tidy
from symz.core.errors import Remedy, Undecided
from symz.core.factors import Table
from symz.core.quantified import VectorTotal
from symz.core.steps import Proof, Solved, Step
from symz.core.verdict import Verdict
from symz.domains import MOST_LISTED, inside, state_count
from symz.elimination.validity import Validity, validity
from symz.inputs.indexing import stays_indexed
from symz.inputs.intake import seconds
from symz.weight import Problem, Weight
from symz.weight.spec import Spec

T = TypeVar("T")
_MOST_SYMBOLIC_VARIABLES, _MOST_TABULATED = 16, 1000


class Mass(NamedTuple):
    """A total in the user's symbols: right where `finite_if` holds, and without a value where `infinite_if` does."""

    value: sp.Expr
    steps: Sequence[Step] = ()
    finite_if: Boolean = sp.true
    infinite_if: Boolean = sp.false


def masses_of(spec: Spec, given: tuple[sp.Basic, ...] = ()) -> Masses:
    if spec.is_finite and not given and not stays_indexed(spec):
        many = len(spec.variables) > _MOST_SYMBOLIC_VARIABLES
        if many or _has_long_lists(spec) or any(isinstance(each, Table) for each in spec.factors):
            from symz.backends.tables.finite_tables import ListedMasses

            return ListedMasses(spec)
    return Masses(spec, given)


def _has_long_lists(spec: Spec) -> bool:
    """Whether numbers are summed over several ranges that are too long for a formula, but fit in tables."""
    counts = [state_count(spec.domain_of(name)) or 0 for name in spec.variables]
    return len(counts) > 1 and MOST_LISTED < max(counts) <= _MOST_TABULATED and not spec.parameters


class Masses:
    """The totals of one model, whose variables `given` are treated as parameters. What is decided is remembered."""

    def __init__(self, spec: Spec, given: tuple[sp.Basic, ...] = ()) -> None:
        self.spec, self.given = spec, given
        self._verdict: Verdict | None = None
        self._partition: Judged | None = None

    @cached_property
    def translation(self) -> Translation:
        return Translation(self.spec, held=self.given)

    @cached_property
    def validity(self) -> Validity:
        """Where the potential is proved to be a weight. Refuses if that is nowhere."""
        translation = self.translation
        if translation.is_collapsed:  # Each factor was checked as its vector was removed.
            return Validity(sp.true, sp.true)
        with translation.naming_points():
            return validity(translation.problem, translation.context)

    def holding(self, given: tuple[sp.Basic, ...]) -> Masses:
        """The totals of the same model with these variables as parameters."""
        return masses_of(self.spec, given)

    def settle(self, found: Judged) -> None:
        """Take Z and its verdict as known."""
        self._partition, self._verdict = found, found.verdict

    def timed(self, work: Callable[[], T], timeout: float | None) -> T:
        """Run `work` under the time budget."""
        with contained():
            answer = budget.timed(work, seconds(timeout))
        if answer is None:
            steps = self._verdict.derivation if self._verdict else undecided().derivation
            raise Undecided(f"Not decided within {seconds(timeout):.3g} s.", steps, remedy=Remedy.TIMEOUT)
        return answer

    def verdict(self) -> Verdict:
        if self._verdict is None or self._verdict.open_if is not sp.false:
            self._verdict = self._rounding.allowed_for(self._exact_verdict())
        return self._verdict

    def _exact_verdict(self) -> Verdict:
        """The verdict with every float taken as the decimal that it prints as."""
        found = None if self.given else verdict_of_likelihood(self.spec)
        return found or self._trial(lambda p, c: Solved(sp.S.One, elimination.prove(p, c))).verdict

    def _trial(self, solver: Solver) -> Trial:
        return Trial(self.translation, self.validity, solver)

    @cached_property
    def _rounding(self) -> Rounding:
        return Rounding(self.spec, lambda spec: Masses(spec, self.given)._exact_verdict(), lambda: self.translation)

    def partition(self, last_resort: bool = False) -> Judged:
        old = self._partition
        if old is None or old.verdict.open_if is not sp.false or (last_resort and old.value.has(sp.Integral, sp.Sum)):
            trial = self._trial(lambda p, c: elimination.total(p, c, last_resort=last_resort))
            found = Judged(self._rounding.allowed_for(trial.verdict), trial.value)
            if found.verdict.outcome != trial.verdict.outcome:
                proper(found.verdict)
            if self.translation.is_collapsed and found.verdict.outcome == "exists":
                found = replace(found, value=self.tidied(found.value, found.verdict.requires, normalized=False))
            if found.value is sp.nan:
                proper(found.verdict)
            self._partition, self._verdict = found, self._verdict or found.verdict
            return found
        return old

    def mass(self, factor: sp.Expr = sp.S.One, kept: tuple[sp.Basic, ...] = ()) -> Mass:
        """The total of a bounded, non-negative `factor` times the weight, over all variables but `kept`."""
        translation, context = self._prepared(factor, kept)
        problem = translation.problem.times(translation.inward(factor))
        solved = elimination.total(problem, context, finite=True)
        return self._mass(translation, solved.value * translation.cut, solved.proof.steps)

    def masses_by_state(self, kept: tuple[sp.Expr, ...], points: list[tuple[sp.Expr, ...]]) -> list[Mass]:
        """The mass of each listed state of some finite variables."""
        translation, context = self._prepared(sp.Tuple(*kept), ())
        names, found = [translation.plain(name) for name in kept], []
        for point in points:
            state = dict(zip(names, point, strict=True))
            problem = _restricted(translation.problem, state)
            solved = elimination.total(problem, context, finite=True) if problem else Solved(sp.S.Zero, Proof())
            says = "This is the total weight of the states with {state}."
            steps = [step for step in solved.proof.steps if not step.shows]
            steps.append(Step("state", says, None, solved.value, {"state": state}))
            found.append(self._mass(translation, solved.value, steps))
        return found

    def state_mass(self, point: dict[sp.Expr, sp.Expr]) -> Mass:
        return self.masses_by_state(tuple(point), [tuple(point.values())])[0]

    def support(self, variables: tuple[sp.Basic, ...]) -> Boolean:
        """That the scalars among `variables` lie in their domains."""
        scalars = (name for name in variables if not isinstance(name, sp.IndexedBase))
        return sp.And(*(inside(name, self.spec.domain_of(name)) for name in scalars))

    def moment(self, f: sp.Expr) -> Mass:
        """The total of `f` times the weight, with the condition under which that of |f| is finite."""
        translation, context = self._prepared(f, ())
        found = moment(translation, context, f)
        mass = self._mass(translation, found.value, found.proof.steps)
        return mass._replace(
            finite_if=mass.finite_if & translation.outward(found.proof.finite_if),
            infinite_if=mass.finite_if & translation.outward(found.proof.infinite_if),
        )

    def tidied(
        self, expr: sp.Expr, condition: Boolean, normalized: bool = True, kept: tuple[sp.Basic, ...] = ()
    ) -> sp.Expr:
        """A user's expression in its shortest form, for values of `kept` within their domains."""
        translation = self.translation

        if 1 < len(expr.atoms(sp.Piecewise)) <= 4 and not expr.has(sp.Integral, sp.Sum, sp.Product):
            expr = sp.piecewise_fold(expr)
        plain, context = translation.plain(expr), translation.known.assuming(translation.plain(condition))
        context = context.assuming(translation.plain(self.support(kept)))
        shorter = attempt(lambda: tidy(plain, context, normalized), share=0.6)
        expr = expr if shorter is None else translation.outward(shorter)
        return _terms_tidied(expr, normalized) if translation.is_collapsed else expr

    def logarithm(self, total: sp.Expr, condition: Boolean) -> sp.Expr:
        """The logarithm of a positive total, as a sum of terms."""
        translation, terms = self.translation, []
        context = translation.known.assuming(translation.plain(condition))
        unsigned = sp.S.One
        for factor in sp.Mul.make_args(total):
            plain = translation.plain(factor)
            if isinstance(factor, sp.Product):
                terms.append(sp.Sum(sp.log(factor.function), *factor.limits))
                continue
            exponent, powers = Weight.read(plain, context).log_form
            signs = {base: context.sign(base) for base in powers}
            if context.sign(plain) == 1 and all(signs.values()):
                logs = (power * sp.log(signs[base] * base) for base, power in powers.items())
                terms.append(translation.outward(sp.Add(exponent, *logs)))
            else:
                unsigned *= factor
        return sp.Add(sp.log(unsigned), *terms)

    def reduced(self, condition: Boolean) -> Boolean:
        translation = self.translation
        return translation.outward(translation.spelled_out(translation.known.reduce(translation.plain(condition))))

    def _prepared(self, asked: sp.Basic, kept: tuple[sp.Basic, ...]) -> tuple[Translation, Context]:
        condition = proper(self.partition().verdict)
        translation = self.translation
        if kept or translation.is_collapsed or stays_indexed(self.spec, asked) or asked.has(sp.Indexed):
            translation = Translation(self.spec, asked, (*self.given, *kept))
        return translation, translation.context.assuming(translation.plain(condition))

    def _mass(self, translation: Translation, value: sp.Expr, steps: Sequence[Step]) -> Mass:
        own = () if translation is self.translation else translation.prelude.steps
        shown = Deferred(
            lambda: translation.steps(step for step in (*own, *steps) if step.shows != "infinite" or step in steps)
        )
        extra = sp.true if translation is self.translation else translation.known.reduce(translation.requires)
        return Mass(translation.outward(value), shown, translation.outward(extra))


def _terms_tidied(expr: sp.Basic, normalized: bool) -> sp.Basic:
    """`expr` with the term of each sum and product over an index in its shortest form."""
    if isinstance(expr, sp.Sum | sp.Product):
        blank = Translation(Spec((), {}))
        return expr.func(blank.outward(tidy(blank.plain(expr.function), Context(), normalized)), *expr.limits)
    if isinstance(expr, sp.Integral | VectorTotal) or not expr.has(sp.Sum, sp.Product):
        return expr
    return expr.func(*(_terms_tidied(arg, normalized) for arg in expr.args))


def _restricted(problem: Problem, point: dict[sp.Symbol, sp.Expr]) -> Problem | None:
    """The problem with some finite variables fixed; None if no state has those values."""
    choices = []
    for choice in problem.choices:
        fits = (s for s in choice.states if all(point.get(v, x) == x for v, x in zip(choice.variables, s, strict=True)))
        choices.append(replace(choice, states=tuple(fits)))
    if not all(choice.states for choice in choices):
        return None
    single = [choice for choice in choices if len(choice.states) == 1]
    point = point | {v: x for choice in single for v, x in zip(choice.variables, choice.states[0], strict=True)}
    axes = tuple(axis for axis in problem.axes if axis.variable not in point)
    return Problem(
        problem.weight.expr.xreplace(point), axes, tuple(choice for choice in choices if choice not in single)
    )
