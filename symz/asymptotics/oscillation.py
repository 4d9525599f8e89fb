"""Coefficients that oscillate.

A wave is sin(u), cos(u) or frac(u) where the phase u tends to infinity, or (-1)**n. It has no expansion, so it
stays in the coefficients of a series. A coefficient has a sign only if it keeps away from zero at every phase.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import sympy as sp

from symz.algebra.cases import Case, Open
from symz.algebra.rational import cancelled
from symz.functions import heads

_MOST_WAVES = 5
_SAMPLE_PHASES = (sp.Rational(5, 7), sp.Rational(29, 11), sp.Rational(58, 13), sp.Rational(96, 17))


class Oscillates(Open):
    """A coefficient that has to keep away from zero may not."""


class Swing(NamedTuple):
    """Values between which a coefficient stays. If it holds one wave, that is `wave`, and both are approached."""

    corners: tuple[sp.Expr, ...]
    wave: sp.Expr | None


class Uniformly:
    """Judges coefficients by what holds at every phase."""

    def __init__(self, variable: sp.Symbol, case: Case) -> None:
        self.variable, self.case = variable, case

    def sign(self, value: sp.Expr) -> int:
        if not value.has(self.variable):
            return self.case.sign(value)
        if value.is_Mul:
            return sp.prod(map(self.sign, value.args))
        if isinstance(value, sp.exp) or (value.is_Pow and not value.exp.is_integer and self.sign(value.base) > 0):
            return 1
        if value.is_Pow and value.exp.is_Integer:
            return self.sign(value.base) ** abs(int(value.exp))
        if found := swing(value, self.variable):
            signs = set(map(self.case.sign, found.corners))
        else:
            plain, ranges = _named(value, self.variable, sp.sin, sp.cos, sp.frac)
            inside = sp.And(*(sp.And(name >= low, name <= 1) for name, (_, low) in ranges.items()))
            signs = {-1, 1} if plain.has(self.variable) else set(self.case.context.assuming(inside).signs(plain))
        if len(signs) > 1:
            raise Oscillates
        return signs.pop()

    def is_zero(self, value: sp.Expr) -> bool:
        return self.sign(value) == 0 if value.has(self.variable) else self.case.is_zero(value)


class Mostly(Uniformly):
    """Takes a coefficient that oscillates for non-zero, which is safe in an upper bound."""

    def is_zero(self, value: sp.Expr) -> bool:
        try:
            return super().is_zero(value)
        except Oscillates:
            return False


@lru_cache(maxsize=1024)
def swing(value: sp.Expr, variable: sp.Symbol) -> Swing | None:
    """A coefficient that is affine in each of its waves has its extremes where they have theirs."""
    plain, ranges = _named(value, variable, sp.sin, sp.cos, sp.frac, sp.Abs, sp.Pow)
    if plain.has(variable) or len(ranges) > _MOST_WAVES or any(plain.diff(name).has(name) for name in ranges):
        return None
    choices = product(*([(name, low), (name, sp.S.One)] for name, (_, low) in ranges.items()))
    corners = tuple(plain.xreplace(dict(choice)) for choice in choices)
    return Swing(corners, next(iter(ranges.values()))[0] if len(ranges) == 1 else None)


def _named(
    value: sp.Expr, variable: sp.Symbol, *kinds: type
) -> tuple[sp.Expr, dict[sp.Dummy, tuple[sp.Expr, sp.Expr]]]:
    """`value` with a name for each outermost wave of these kinds; and for each name, the wave and its least value."""
    names: dict[sp.Expr, sp.Dummy] = {}
    ranges = {}
    nodes = sp.preorder_traversal(value)
    for node in nodes:
        if node.has(variable) and isinstance(node, kinds) and (low := _least(node)) is not None:
            ranges[names.setdefault(node, sp.Dummy(real=True))] = (node, low)
            nodes.skip()
    return value.xreplace(names), ranges


def _least(node: sp.Expr) -> sp.Expr | None:
    """The least value of a wave whose greatest is 1."""
    if isinstance(node, sp.sin | sp.cos) or (node.is_Pow and node.base == -1):
        return sp.S.NegativeOne
    if isinstance(node, sp.frac) or (isinstance(node, sp.Abs) and isinstance(node.args[0], sp.sin | sp.cos)):
        return sp.S.Zero
    if node.is_Pow and node.exp.is_positive and not node.base.is_Pow and (low := _least(node.base)) is not None:
        return sp.S.Zero if low == 0 or node.exp.is_even else low if node.exp.is_odd else None
    return None


class Periodic(NamedTuple):
    """A function of the variable, written as `profile` at `angle` = `phase`. The profile has this `period`."""

    profile: sp.Expr
    angle: sp.Symbol
    phase: sp.Expr
    period: sp.Expr

    def is_ever_nonzero(self, case: Case) -> bool:
        samples = (self.profile.xreplace({self.angle: self.period * phase / 7}) for phase in _SAMPLE_PHASES)
        return any(not case.is_zero(sample) for sample in samples)


_STEADY = heads(lambda record: record.is_elementary and not record.oscillates)
_PERIODS = {sp.sin: 2 * sp.pi, sp.cos: 2 * sp.pi, sp.frac: sp.S.One}


def is_steady(phase: sp.Expr, variable: sp.Symbol) -> bool:
    """Whether `phase` is built only of functions that never oscillate, so that it ends up monotone."""
    alternates = any(p.exp.has(variable) and not p.base.is_positive for p in phase.atoms(sp.Pow))
    calls = phase.atoms(sp.Function, sp.Max, sp.Min)
    return not alternates and all(isinstance(call, _STEADY) or not call.has(variable) for call in calls)


@lru_cache(maxsize=1024)
def periodic(value: sp.Expr, variable: sp.Symbol) -> Periodic | None:
    """`value` as a periodic function of one steady phase, if it is one."""
    value = _without_stairs(value, variable)
    waves = [wave for wave in sp.ordered(value.atoms(*_PERIODS)) if wave.has(variable)]
    waves = [wave for wave in waves if is_steady(wave.args[0], variable)]
    if not waves:
        return None
    angle = sp.Dummy("theta", real=True)
    parts = [sp.expand_mul(wave.args[0]).as_independent(variable, as_Add=True) for wave in waves]
    phase, period = parts[0][1], _PERIODS[waves[0].func]
    rates = [cancelled(moving / phase) for _, moving in parts]
    turns = [rate * period / _PERIODS[wave.func] for wave, rate in zip(waves, rates, strict=True)]
    if not all(turn.is_Rational for turn in turns):
        return None
    start = parts[0][0]
    named = zip(waves, rates, parts, strict=True)
    profile = value.xreplace(
        {wave: wave.func(rate * angle + sp.expand(offset - rate * start)) for wave, rate, (offset, _) in named}
    )
    if profile.has(variable):
        return None
    return Periodic(profile, angle, phase + start, period * sp.ilcm(1, *(turn.q for turn in turns)))


def _without_stairs(value: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    floors = {stair: stair.args[0] - sp.frac(stair.args[0]) for stair in value.atoms(sp.floor)}
    ceilings = {stair: stair.args[0] + sp.frac(-stair.args[0]) for stair in value.atoms(sp.ceiling)}
    return value.xreplace({stair: ramp for stair, ramp in (floors | ceilings).items() if stair.has(variable)})
