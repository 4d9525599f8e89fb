"""The expansion of an expression as its variable tends to a point.

The variable is written as t, -t or point +- 1/t with t -> oo, and the expression is expanded from the inside
out. Each subexpression has two readings: as a `Series`, and as c*exp(L) with a constant c and a series L. The
second needs no precision to multiply or to raise to a power, so a weight is read that way as far as it goes.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

import sympy as sp

from symz.algebra.cases import Case, Open, holds_by_signs
from symz.algebra.kinks import STAIRS, SWITCHES
from symz.algebra.sizes import exp_of_constant
from symz.asymptotics.approach import Approach, is_infinite
from symz.asymptotics.function_calls import FunctionCall, as_call, standard
from symz.asymptotics.oscillation import Mostly, Oscillates, Uniformly
from symz.asymptotics.scale import ONE, UNIT, ZERO, exponential, logarithm, multiply, order
from symz.asymptotics.series import BOUNDED, NOTHING, Series, Shallow, constant, total
from symz.functions.local_forms import Near, NoForm, Remainder

R = TypeVar("R")

DEPTHS = (1, 2, 4, 8)
_LARGEST_PLAIN_POWER = 8


class Scaled(NamedTuple):
    """factor * exp(log). The factor is 0 or `zoo` if the function is, and otherwise keeps away from both."""

    factor: sp.Expr
    log: Series = NOTHING


class Expansion:
    """Expands expressions to about `depth` terms in each part, under one approach and in one case."""

    def __init__(self, approach: Approach, case: Case, depth: int) -> None:
        self.approach, self.case, self.depth = approach, case, depth
        self.variable = approach.variable
        self.judge = Uniformly(self.variable, case)
        self.length = 4 * depth + 6

    def series(self, expr: sp.Expr) -> Series:
        if expr == self.variable:
            return self.approach.position
        if not expr.has(self.variable) and not expr.has(Remainder):
            return constant(expr)
        return self.case.remember((self.approach, self.depth, Series, expr), lambda: self._series(expr))

    def scaled(self, expr: sp.Expr) -> Scaled:
        if not expr.has(self.variable) and not expr.has(Remainder):
            return Scaled(ZERO if expr is not sp.zoo and self.case.is_zero(expr) else expr)
        return self.case.remember((self.approach, self.depth, Scaled, expr), lambda: self._scaled(expr))

    def sign(self, expr: sp.Expr) -> int:
        """The sign that `expr` ends up with."""
        expr = standard(expr, self.variable)
        if expr.is_Add:
            lead = self.series(expr).lead(self.judge, signed=True)
            return self.judge.sign(lead.coefficient) if lead else 0
        return self.judge.sign(self.scaled(expr).factor)

    def limit(self, expr: sp.Expr) -> sp.Expr:
        return self.limit_of(self.series(expr))

    def limit_of(self, series: Series) -> sp.Expr:
        """A finite limit holds the variable if the series ends up oscillating."""
        large, value, rest = series.parts(self.judge)
        if any(order(m, ONE, self.judge) >= 0 for m in rest.errors) or large:
            floor = Series(large, tuple(m for m in rest.errors if order(m, ONE, self.judge) >= 0))
            if lead := floor.lead(self.judge, signed=True):
                return self.judge.sign(lead.coefficient) * sp.oo
        return value

    def branch(self, switch: sp.Expr) -> sp.Expr:
        """The formula that a function defined by cases ends up with."""
        args = switch.args
        if isinstance(switch, sp.Piecewise):
            for value, condition in args:
                if holds_by_signs(condition, self.sign):
                    return value
            raise Open
        if isinstance(switch, sp.Max | sp.Min):
            best, better = args[0], 1 if isinstance(switch, sp.Max) else -1
            for value in args[1:]:
                best = value if self.sign(value - best) == better else best
            return best
        if isinstance(switch, sp.KroneckerDelta):
            return ZERO if self.sign(args[0] - args[1]) else UNIT
        if isinstance(switch, sp.Abs):
            return (self.sign(args[0]) or 1) * args[0]
        if isinstance(switch, sp.ceiling):
            return -self.branch(sp.floor(-args[0], evaluate=False))
        if isinstance(switch, sp.floor | sp.frac):
            value = _finite(self.limit(standard(args[0], self.variable)))
            if value.has(self.variable):
                raise Oscillates
            whole = value - int(self.sign(args[0] - value) < 0) if self.case.is_integer(value) else sp.floor(value)
            return whole if isinstance(switch, sp.floor) else args[0] - whole
        return switch.func(self.sign(args[0]), *args[1:])

    def _series(self, expr: sp.Expr) -> Series:
        if expr.is_Add:
            return total(map(self.series, expr.args))
        if expr.is_Mul:
            product = constant(UNIT)
            for factor in switches_first(expr.args):
                product = product.times(self.series(factor), self.length)
                if product == NOTHING:
                    break
            return product
        if isinstance(expr, sp.exp):
            return self.exponential(self.series(expr.args[0]))
        if expr.is_Pow and not expr.exp.has(self.variable):
            return self._power(expr.base, expr.exp)
        if expr.is_Pow:
            factor, log = self.scaled(expr)
            return self.exponential(log).scale(_finite(factor))
        if isinstance(expr, sp.log):
            factor, log = self.scaled(expr.args[0])
            return total([constant(_finite(logarithm(factor))), log])
        if isinstance(expr, Remainder):
            return self.series(expr.args[0]).bound
        if isinstance(expr, sp.Abs):
            return self._absolute(expr.args[0])
        if isinstance(expr, SWITCHES):
            return self._switch(expr)
        if isinstance(expr, STAIRS):
            return self._rounded(expr)
        if isinstance(expr, sp.sin | sp.cos) and self._is_unbounded(expr.args[0]):
            return constant(expr)
        call = as_call(expr, self.variable)
        form = self.form(call)
        return self._taylor(call) if form is None else self.series(form)

    def _scaled(self, expr: sp.Expr) -> Scaled:
        if expr.is_Mul:
            parts = []
            for factor in switches_first(expr.args):
                parts.append(self.scaled(factor))
                if parts[-1].factor is ZERO and isinstance(factor, SWITCHES):
                    return parts[-1]
            product = sp.Mul(*(part.factor for part in parts))
            if product is sp.nan:
                raise Open
            return Scaled(product, total(part.log for part in parts))
        if isinstance(expr, sp.exp):
            return Scaled(UNIT, self.series(expr.args[0]))
        if expr.is_Pow:
            return self._scaled_power(expr.base, expr.exp)
        if isinstance(expr, sp.Abs):
            factor, log = self.scaled(expr.args[0])
            return Scaled(self._size(factor), log)
        if isinstance(expr, SWITCHES):
            return self.scaled(self.branch(expr))
        if isinstance(expr, sp.Function) and not isinstance(expr, _ELEMENTARY):
            form = self.form(as_call(expr, self.variable))
            if form is not None:
                return self.scaled(form)
        try:
            return self._factored(self.series(expr))
        except Shallow:
            if not expr.is_Add or self.depth == 1:
                raise
            return self._scaled_sum(expr.args)

    def _factored(self, series: Series) -> Scaled:
        lead = series.lead(self.judge)
        if lead is None:
            return Scaled(ZERO)
        coefficients = [ZERO, *(sp.Rational((-1) ** (k + 1), k) for k in range(1, self.depth))]
        correction = series.relative_to(lead).substituted_in(coefficients, self.length)
        return Scaled(lead.coefficient, total([Series(lead.monomial.logarithm()), correction]))

    def _scaled_sum(self, terms: tuple[sp.Expr, ...]) -> Scaled:
        """A sum whose terms are too large to be expanded, such as 1 + gamma(exp(t)): take the largest out."""
        parts = [part for part in map(self.scaled, terms) if _finite(part.factor) is not ZERO]
        if not parts:
            return Scaled(ZERO)
        top = parts[0]
        for part in parts[1:]:
            gap = total([part.log, top.log.scale(-UNIT)])
            lead = gap.lead(self.judge, signed=True)
            top = part if lead and self.judge.sign(lead.coefficient) > 0 else top
        gaps = [NOTHING if part is top else total([part.log, top.log.scale(-UNIT)]) for part in parts]
        ratios = (self.exponential(gap).scale(part.factor) for gap, part in zip(gaps, parts, strict=True))
        factor, log = self._factored(total(ratios))
        return Scaled(factor, total([top.log, log]))

    def _scaled_power(self, base: sp.Expr, power: sp.Expr) -> Scaled:
        factor, log = self.scaled(base)
        if factor in (ZERO, sp.zoo):
            return Scaled(factor ** self.sign(power))
        if not power.has(self.variable):
            return Scaled(factor**power, log.scale(power))
        sign = self.judge.sign(factor)
        if sign < 0 and not power.is_integer:
            raise Open
        log = total([constant(logarithm(sign * factor)), log])
        return Scaled(sp.Integer(sign) ** power, log.times(self.series(power), self.length))

    def _power(self, base: sp.Expr, power: sp.Expr) -> Series:
        series = self.series(base)
        if power.is_Integer and 0 < power <= _LARGEST_PLAIN_POWER:
            product = series
            for _ in range(power - 1):
                product = product.times(series, self.length)
            return product
        try:
            lead = series.lead(self.judge)
        except (Shallow, Oscillates):
            if not series.errors and list(series.terms) == [ONE] and self.case.is_positive(power):
                return constant(series.terms[ONE] ** power)
            if self.case.is_positive(power):
                return Series({}, tuple(m.power(power) for m in series.sizes))
            factor, log = self._scaled_power(base, power)
            return self.exponential(log).scale(_finite(factor))
        if lead is None:
            return constant(_finite(ZERO ** self.case.sign(power)))
        coefficients = [UNIT]
        for k in range(1, self.depth):
            coefficients.append(multiply(coefficients[-1], (power - k + 1) / k))
        exact = bool(power.is_Integer and 0 < power < self.depth)
        correction = series.relative_to(lead).substituted_in(coefficients, self.length, exact)
        return correction.scale(lead.coefficient**power, lead.monomial.power(power))

    def exponential(self, series: Series) -> Series:
        large, value, small = series.parts(self.judge)
        if not small.has_small_error(self.judge) or any(c.has(self.variable) for c in large.values()):
            return self._negligible(series)
        coefficients = [1 / sp.factorial(k) for k in range(self.depth)]
        return small.substituted_in(coefficients, self.length).scale(exp_of_constant(value), exponential(large))

    def _negligible(self, exponent: Series) -> Series:
        """A bound on an exponential whose exponent is known only roughly."""
        if all(order(m, ONE, self.judge) <= 0 for m in exponent.sizes):
            return BOUNDED
        lead = exponent.lead(self.judge, signed=True)
        if lead is None or lead.coefficient.has(self.variable) or self.judge.sign(lead.coefficient) > 0:
            raise Shallow
        return Series({}, (exponential({lead.monomial: lead.coefficient / 2}),))

    def _size(self, factor: sp.Expr) -> sp.Expr:
        if factor.has(self.variable) or factor is sp.zoo:
            return factor if factor is sp.zoo else sp.Abs(factor)
        return self.case.sign(factor) * factor

    def _absolute(self, inner: sp.Expr) -> Series:
        series = self.series(inner)
        try:
            lead = series.lead(Mostly(self.variable, self.case))
            return series.scale(sp.Integer(self.judge.sign(lead.coefficient))) if lead else NOTHING
        except Shallow:
            return series.bound
        except Oscillates:
            if lead is None:
                raise
            return total([Series({lead.monomial: sp.Abs(lead.coefficient)}), Series(lead.rest, series.errors).bound])

    def _switch(self, switch: sp.Expr) -> Series:
        try:
            return self.series(self.branch(switch))
        except (Oscillates, Shallow):
            if isinstance(switch, sp.Max | sp.Min):
                a, b = switch.args[0], switch.func(*switch.args[1:])
                gap = self._absolute(a - b).scale(UNIT if isinstance(switch, sp.Max) else -UNIT)
                return total([self.series(a + b), gap]).scale(sp.S.Half)
            if isinstance(switch, sp.Piecewise):
                return total(self.series(value).bound for value, _ in switch.args)
            return BOUNDED

    def _rounded(self, expr: sp.Expr) -> Series:
        inner = expr.args[0]
        if isinstance(expr, sp.ceiling):
            return self._rounded(sp.floor(-inner, evaluate=False)).scale(-UNIT)
        if self._is_unbounded(inner) or self.limit(inner).has(self.variable):
            part = constant(sp.frac(inner))
            return part if isinstance(expr, sp.frac) else total([self.series(inner), part.scale(-UNIT)])
        return self.series(self.branch(expr))

    def _is_unbounded(self, phase: sp.Expr) -> bool:
        try:
            return is_infinite(self.limit(phase))
        except Oscillates:
            return True

    def form(self, call: FunctionCall) -> sp.Expr | None:
        """What the function is like where its argument is heading; None if it is analytic there."""
        try:
            return self._form(call)
        except NoForm:
            raise Open from None

    def _form(self, call: FunctionCall) -> sp.Expr | None:
        (forms, _, recurrence), u = call.course, call.argument
        target, near = self.limit(u), Near(u, self.depth, self.case)
        if is_infinite(target):
            if target not in forms:
                raise Open
            return forms[target](near, *call.fixed)
        for point, form in forms.items():
            if point.is_finite and self.judge.is_zero(target - point):
                return form(near, *call.fixed)
        if recurrence is None:
            return None
        if target.has(self.variable):
            if self.judge.sign(target) > 0:
                return None
        elif self.case.is_positive(target) or not self.case.is_integer(target):
            return None
        elif self.case.is_zero(target):
            return recurrence(u, call.at(u + 1), *call.fixed)
        elif call.head is sp.gamma:
            return (-1) ** target * sp.pi / (sp.sin(sp.pi * (u - target)) * sp.gamma(1 - u))
        raise Open

    def _taylor(self, call: FunctionCall) -> Series:
        _, value, small = self.series(call.argument).parts(self.judge)
        coefficients: list[sp.Expr] = []
        while sum(c is not ZERO for c in coefficients) < self.depth:
            derivative = _derivative(call.at(_PLACE), len(coefficients))
            if derivative.has(sp.Derivative, sp.meijerg):
                break
            coefficients.append(_finite(derivative.xreplace({_PLACE: value})))
        return small.substituted_in(coefficients, self.length)


_ELEMENTARY = (sp.log, sp.sin, sp.cos, *STAIRS, Remainder)
_PLACE = sp.Dummy("u", real=True)


def deepening(approach: Approach, case: Case, work: Callable[[Expansion], R]) -> R:
    """The result of `work` at the first depth that is enough."""
    for depth in DEPTHS[:-1]:
        try:
            return work(Expansion(approach, case, depth))
        except Shallow:
            continue
    return work(Expansion(approach, case, DEPTHS[-1]))


def switches_first(factors: tuple[sp.Expr, ...]) -> list[sp.Expr]:
    """An indicator that is zero makes the product zero, whatever the other factors are there."""
    return sorted(factors, key=lambda factor: not isinstance(factor, SWITCHES))


@lru_cache(maxsize=1024)
def _derivative(function: sp.Expr, k: int) -> sp.Expr:
    """The k-th derivative over k!."""
    return _derivative(function, k - 1).diff(_PLACE) / k if k else function


def _finite(value: sp.Expr) -> sp.Expr:
    if value.has(sp.zoo, sp.nan, sp.oo, -sp.oo):
        raise Open
    return value
