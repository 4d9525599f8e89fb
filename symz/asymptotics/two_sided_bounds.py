"""Elementary functions that are comparable with special ones: the ratio stays between two positive constants.

Theorem. Let f and g be continuous and without zeros on an open interval, and let f/g stay between two positive
constants near each end. Then it does so on the whole interval, since what is left is compact.

The intervals are those between the points at which f's record has expansions. The record's signs show that f has no
zero there, and its expansions give f near each end as a constant times t**p * log(t)**q * exp(sum of c * t**k), where
t tends to infinity. Then g is a product of two factors, each of which has that size at its own end and is harmless at
the other. The constants may depend on f's other arguments, so those must not move.

Examples
--------
>>> from symz.algebra import Context
>>> x = sp.Symbol("x", positive=True)
>>> case = Case(Context())
>>> comparable(sp.airyai(x), [x], case.sign, case)
exp(-2*x**(3/2)/3)/(x + 1)**(1/4)
>>> comparable(sp.LambertW(x), [x], case.sign, case)
log(x + 1)

The theorem holds for exp(f) too, which says more of f where it grows like a logarithm:

>>> comparable_exponential(sp.LambertW(x), [x], case.sign, case)
x/log(x + 1)
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import sympy as sp

from symz.algebra.cases import Case, Open
from symz.algebra.signs import evident_signs
from symz.asymptotics.approach import Approach, is_infinite
from symz.asymptotics.expansion import Expansion, deepening
from symz.asymptotics.function_calls import FunctionCall, as_call, standard
from symz.asymptotics.scale import LOG_T, ONE, ZERO, iterated_log, order
from symz.asymptotics.series import Shallow
from symz.core.sign_sets import EACH, NEG, POS
from symz.functions import record_of
from symz.functions.local_forms import NoForm

# The one sign that an expression has on the region where the bound is wanted. It may cut the region to answer.
Sign = Callable[[sp.Expr], int]

_PLACE, _SHARE = sp.Dummy("u", real=True), sp.Dummy("share", positive=True)


class _Size(NamedTuple):
    """t**power * log(t)**logs * exp(the sum of c * t**k over the `exponent`)."""

    power: sp.Expr
    logs: sp.Expr
    exponent: list[tuple[sp.Expr, sp.Expr]]


def comparable(expr: sp.Expr, variables: Collection[sp.Symbol], sign: Sign, case: Case) -> sp.Expr:
    """An elementary formula whose ratio to the call `expr` stays between two positive constants."""
    if given := record_of(expr).comparable:
        try:
            return given(sign, *expr.args)
        except NoForm:
            raise Open from None
    call, low, high = _located(expr, variables, sign, case)
    signs = record_of(expr).possible_signs(_arguments(call, low, high), partial(_signs, case))
    if signs not in (NEG, POS):
        raise Open
    return (1 if signs == POS else -1) * _joined(call.at(_PLACE), call.argument, low, high, case)


def comparable_exponential(expr: sp.Expr, variables: Collection[sp.Symbol], sign: Sign, case: Case) -> sp.Expr | None:
    """The same for exp(expr), if the call `expr` has a logarithm in its size; otherwise None."""
    call, low, high = _located(expr, variables, sign, case)
    function = call.at(_PLACE)
    try:
        if _joined(function, _PLACE, low, high, case).has(sp.log):
            return _joined(sp.exp(function, evaluate=False), call.argument, low, high, case)
    except Open:
        pass
    return None


def _located(
    expr: sp.Expr, variables: Collection[sp.Symbol], sign: Sign, case: Case
) -> tuple[FunctionCall, sp.Expr, sp.Expr]:
    """The call, and the ends of an interval that holds its argument and on which it is real and continuous."""
    call = as_call(expr, *variables)
    call = call._replace(fixed=tuple(map(case.substituted, call.fixed)))
    side = sign(call.argument)
    if side == 0 or (side < 0 and call.course.recurrence):
        raise Open
    inner, outer = ZERO, side * sp.oo
    for point in sorted((p for p in call.course.near if p.is_finite and side * p > 0), key=abs):
        if (beyond := side * sign(call.argument - point)) == 0:
            raise Open
        if beyond < 0:
            outer = point
            break
        inner = point
    low, high = (inner, outer)[::side]
    if any(_signs(case, margin) != POS for margin in record_of(expr).margins(_arguments(call, low, high))):
        raise Open
    return call, low, high


def _arguments(call: FunctionCall, low: sp.Expr, high: sp.Expr) -> tuple[sp.Expr, ...]:
    """Those of the call, where the moving one is any point of the interval."""
    if is_infinite(low) or is_infinite(high):
        return call.arguments(high - _SHARE if is_infinite(low) else low + _SHARE)
    return call.arguments((low + high * _SHARE) / (1 + _SHARE))


def _signs(case: Case, value: sp.Expr) -> int:
    return evident_signs(sp.together(value)) if value.has(_SHARE) else EACH[case.sign(value) + 1]


def _joined(function: sp.Expr, u: sp.Expr, low: sp.Expr, high: sp.Expr, case: Case) -> sp.Expr:
    """A positive function of `u` on the interval, with the size that `function` has at each end."""
    ends = [(low, 1, high), (high, -1, low)]
    factors = []
    for end, side, other in ends:
        approach = Approach(_PLACE, end, side, other if is_infinite(end) else ZERO)
        power, logs, exponent = case.remember(
            (_Size, function, approach), partial(deepening, approach, case, partial(_size, function))
        )
        if is_infinite(end):
            t = side * (other - u)
            factors += [(1 + t) ** power, (sp.log(1 + t) * (1 + t) / t) ** logs]
            factors += [sp.exp(c * t**k) for c, k in exponent]
        elif exponent:
            raise Open
        else:
            gap = side * (u - end)
            # On a half line, this keeps both factors near 1 at infinity.
            spread = 1 + gap if is_infinite(other) else 1
            factors += [gap**-power, spread**power, (sp.log(1 + 1 / gap) * spread) ** logs]
    return sp.Mul(*factors)


def _size(function: sp.Expr, expansion: Expansion) -> _Size:
    case = expansion.case
    factor, log = expansion.scaled(standard(function, _PLACE))
    if any(order(error, ONE, case) > 0 for error in log.errors):
        raise Shallow
    large, level, _ = log.parts(case)
    if factor in (ZERO, sp.zoo) or sp.Tuple(factor, level, *large.values()).has(_PLACE):
        raise Open
    power, logs = large.pop(LOG_T, ZERO), large.pop(iterated_log(2), ZERO)
    if any(monomial.exponent or len(monomial.powers) != 1 for monomial in large):
        raise Open
    return _Size(power, logs, [(c, monomial.powers[0]) for monomial, c in large.items()])
