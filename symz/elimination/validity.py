"""Where a formula is a weight at all (real and not negative), and where its total is 0.

Roots, logarithms and quotients each make a demand on their arguments, and the product of the factors of
unknown sign must not be negative. A parameter value is ruled out if it breaks a demand on a set of
positive measure.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, attempt, negative, nonnegative, nonpositive, nonzero, positive, zero
from symz.algebra.kinks import KINKS, branches
from symz.algebra.signs import NEG, ZERO, evident_signs, positive_when
from symz.core.errors import NotAWeight, Undecided
from symz.core.logic import all_of, any_of
from symz.core.problem import Problem
from symz.core.quantified import Every
from symz.core.steps import Step
from symz.elimination.quantifiers import possibly, surely
from symz.elimination.witness import broken_at
from symz.existence.pieces import split
from symz.notation import text

_MOST_BITS = 12


class Validity(NamedTuple):
    """The formula is a weight wherever `requires` holds. `steps` name any demand that was tested but not proved."""

    requires: Boolean
    steps: tuple[Step, ...]


def validity(problem: Problem, context: Context, signed: bool = False) -> Validity:
    """What the parameters must satisfy. Raises `NotAWeight`, with a point, if no values will do.

    A `signed` formula need only be real.
    """
    weight = problem.weight
    support = all_of(
        *(nonzero(f) for f in sp.Mul.make_args(weight) if isinstance(f, KINKS) and not isinstance(f, sp.Abs))
    )
    variables = frozenset(problem.variables)
    stated, unstated, steps = sp.true, sp.true, []
    inner = within(problem, context)
    unreal = ((fault, "not real") for fault in dict.fromkeys(_complex_when(weight, support, variables)))
    below = ((fault & support, "negative") for fault in _negative_when(problem, lambda: inner))
    for fault, kind in unreal if signed else itertools.chain(unreal, below):
        if not inner.possible(fault):
            continue
        broken = attempt(partial(somewhere, fault, problem, context.assuming(stated)), share=0.3)
        if broken is not None and context.possible(stated & ~broken):
            stated &= ~broken
            inner = inner.assuming(~broken)
            continue
        # The demands on gamma functions are more than is needed, so a refusal rests on the weight itself.
        point = broken_at(fault & negative(weight) if kind == "negative" else fault, problem, context.assuming(stated))
        if point is not None and (broken is not None or fault.free_symbols <= variables):
            where = f" at {text(point)}" if point else ""
            raise NotAWeight(f"The potential is {kind}{where}, so it is not a weight.", point)
        if broken is not None:
            raise Undecided(f"The potential may be {kind} where {text(fault)}, so it was not accepted as a weight.")
        if point is not None:
            enough = _each_term_positive(weight, variables, inner) if kind == "negative" else sp.false
            unstated &= enough | _everywhere(~fault, problem)
        else:
            says = "This rests on {claim} throughout the domain, which held at every point tried but was not proved."
            steps.append(Step("untested-sign", says, names={"claim": ~fault}))
    return Validity(all_of(context.reduce(stated), unstated), tuple(steps))


def vanishing(problem: Problem, context: Context) -> tuple[Boolean, bool]:
    """Parameter values at which the weight is proved to be 0 almost everywhere, and whether those are all."""
    variables = set(problem.variables)
    counted = {v for v in variables if v.is_integer} | {v for choice in problem.choices for v in choice.variables}

    def may_vanish(factor: sp.Expr) -> bool:
        # A formula without cases or parameters, in continuous variables, is 0 only on a null set.
        symbols = factor.free_symbols
        is_analytic = symbols and symbols <= variables - counted and not factor.has(*KINKS, sp.floor)
        return not is_analytic and 0 in within(problem, context).signs(factor)

    doubtful = [f for f in sp.Mul.make_args(problem.weight) if evident_signs(f) & ZERO and may_vanish(f)]
    alive = all_of(*map(_alive, doubtful))
    found = attempt(lambda: somewhere(alive, problem, context), share=0.2) if doubtful else sp.true
    if found is not None:
        return ~found, True
    return any_of(*(zero(part) for factor in doubtful for part in _switches(factor, variables))), False


def _alive(factor: sp.Expr) -> Boolean:
    """That `factor` is not 0. A power of 0 is not, unless its exponent is positive."""
    return any_of(_alive(factor.base), nonpositive(factor.exp)) if factor.is_Pow else nonzero(factor)


def _switches(factor: sp.Expr, variables: set[sp.Symbol]) -> Iterator[sp.Expr]:
    """Expressions in the parameters whose vanishing makes `factor` 0, as a does for sin(a x)."""
    parts = (part for part in sp.preorder_traversal(factor) if isinstance(part, sp.Expr) and part.free_symbols)
    for part in dict.fromkeys(part for part in parts if variables.isdisjoint(part.free_symbols)):
        with contextlib.suppress(TypeError):
            if factor.xreplace({part: sp.S.Zero}) == 0:
                yield part


def within(problem: Problem, context: Context) -> Context:
    """`context` with each variable between the ends of its domain."""
    bounds = [axis.inside for axis in problem.axes]
    for choice in problem.choices:
        for variable, values in zip(choice.variables, zip(*choice.states, strict=True), strict=False):
            if all(value.is_number for value in values):
                bounds += [nonnegative(variable - min(values)), nonpositive(variable - max(values))]
    return context.assuming(all_of(*bounds))


def somewhere(condition: Boolean, problem: Problem, context: Context) -> Boolean | None:
    """For which parameters `condition` holds on a set of positive measure; None if that is not found."""
    if sum(math.log2(len(c.states) or 1) for c in problem.choices if condition.has(*c.variables)) > _MOST_BITS:
        return None
    inner = within(problem, context)
    sure = surely(condition, problem, inner)
    if context.holds(sure) or not context.possible(possibly(condition, problem, inner) & ~sure):
        return context.reduce(sure)
    # Otherwise cut each axis where the condition changes, and see in which cases a piece is left.
    condition, axes = surely(condition, Problem(sp.S.One, (), problem.choices), inner), list(problem.axes)
    while live := [axis for axis in axes if condition.has(axis.variable)]:
        for axis in reversed(live):
            rest = [other for other in axes if other != axis]
            around = context.assuming(all_of(*(other.inside for other in rest)))
            if (found := split(sp.Piecewise((1, condition), (0, True)), axis, around)) is not None:
                condition, axes = around.reduce(any_of(*(when for when, pieces in found if pieces))), rest
                break
        else:
            return None
    return condition


def _complex_when(expr: sp.Basic, guard: Boolean, variables: frozenset[sp.Symbol]) -> Iterator[Boolean]:
    """Conditions under which a part of `expr` is complex, or undefined whatever the variables are."""
    if isinstance(expr, sp.Piecewise):
        for when, value in branches(expr):
            yield from _complex_when(value, guard & when, variables)
        return
    for arg in expr.args:
        yield from _complex_when(arg, guard, variables)
    fault = sp.true if expr is sp.I else sp.false
    if expr.is_Pow:
        base, power = expr.args
        fault = sp.false if not evident_signs(base) & NEG or power.is_integer else negative(base)
        if evident_signs(base) & ZERO and evident_signs(power) & NEG and variables.isdisjoint(expr.free_symbols):
            fault |= zero(base) & negative(power)
    elif isinstance(expr, sp.log | sp.besselk | sp.loggamma):
        fault = (nonpositive if variables.isdisjoint(expr.free_symbols) else negative)(expr.args[-1])
    elif isinstance(expr, sp.asin | sp.acos | sp.atanh):
        fault = positive(expr.args[0] - 1) | negative(expr.args[0] + 1)
    elif isinstance(expr, sp.acosh | sp.elliptic_k | sp.polylog):
        fault = (negative if isinstance(expr, sp.acosh) else positive)(expr.args[-1] - 1)
    elif isinstance(expr, sp.besseli | sp.besselj | sp.expint | sp.uppergamma | sp.lowergamma):
        fault = sp.false if expr.args[0].is_integer and not isinstance(expr, sp.expint) else negative(expr.args[1])
    if fault is not sp.false:
        yield all_of(guard, fault)


def _negative_when(problem: Problem, inner: Callable[[], Context]) -> Iterator[Boolean]:
    """Conditions of which one holds wherever the weight is negative. `inner()` is what is known by then."""
    doubtful = []
    for factor in sp.Mul.make_args(problem.weight):
        if not evident_signs(factor) & NEG or -1 not in inner().signs(factor):
            continue
        base, power = factor.as_base_exp()
        if isinstance(base, sp.gamma | sp.factorial):
            yield nonpositive(base.args[0] + int(isinstance(base, sp.factorial)))
        elif isinstance(base, sp.beta | sp.RisingFactorial | sp.binomial):
            yield any_of(*(nonpositive(part) for part, _ in positive_when(base)))
        elif not power.is_number:
            yield negative(base) & (_odd_when(power, problem) if power.is_integer else sp.true)
        else:
            doubtful.append(factor)
    if doubtful:
        yield negative(sp.Mul(*doubtful))


def _odd_when(power: sp.Expr, problem: Problem) -> Boolean:
    """That an integer `power` is odd. One that alternates along an axis is odd somewhere on any two points."""
    for axis in () if problem.weight.has(*KINKS) else problem.axes:
        k, ends = axis.variable, (axis.low, axis.high)
        if axis.discrete and not ((power - k).has(k) and (power + k).has(k)) and all(end.is_finite for end in ends):
            alone = min((power.subs(k, end) for end in ends), key=lambda value: not value.is_number)
            return positive(axis.high - axis.low) | negative((-1) ** alone)
    return negative((-1) ** power)


def _each_term_positive(weight: sp.Expr, variables: frozenset[sp.Symbol], context: Context) -> Boolean:
    """A plain condition under which a mixture is a weight: none of its coefficients is negative."""
    doubtful = (factor for factor in sp.Mul.make_args(weight) if -1 in context.signs(factor))
    terms = (term for factor in doubtful for term in sp.Add.make_args(factor))
    pairs = [term.as_independent(*variables, as_Add=False) for term in terms]
    if any(-1 in context.signs(shape) for _, shape in pairs):
        return sp.false
    return context.reduce(all_of(*(nonnegative(scale) for scale, _ in pairs)))


def _everywhere(claim: Boolean, problem: Problem) -> Boolean:
    for axis in problem.axes:
        among = sp.Range(axis.low, axis.high + 1) if axis.discrete else sp.Interval.open(axis.low, axis.high)
        claim = Every(claim, axis.variable, among)
    for choice in problem.choices:
        for variable, values in zip(choice.variables, zip(*choice.states, strict=True), strict=True):
            claim = Every(claim, variable, sp.FiniteSet(*values))
    return claim
