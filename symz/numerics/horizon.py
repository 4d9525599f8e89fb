"""How far along a ray a formula still has features.

Toward infinity or a singular point, each sum in a formula ends up with one leading term, each part becomes monotone,
and each argument stays on one side of 1. From there on the formula is a product of powers, logarithms and exponentials,
times factors that tend to 1, and has no further peak. A peak at 10¹⁰⁰⁰ needs a part such as x - 10¹⁰⁰⁰ or ln x - 2303,
in which the lead changes. Such a change is not undone further out, so it shows from any point beyond it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from flint import arb

from symz.algebra.budget import spend
from symz.functions.ranges import ONE, Range, absolute, multiply, power
from symz.numerics.balls import in_bits
from symz.numerics.intervals import Valuation
from symz.numerics.smoothness import Smoothness, is_wave

# Logarithms of distances. At the last, even ln ln x has passed 50.
_STATIONS = (0, 2, 4, 7, 12, 24, 64, 256, 1400, 2.0**14, 2.0**24, 2.0**80)
_MARGIN = 1.5
_SWING = Range(-ONE, ONE)


def horizon(formula: Smoothness, place: Callable[[arb], Sequence[arb]]) -> float:
    """The t >= 0 past which nothing changes along the path place(exp(t))."""
    last = 0.0
    leaders: dict[int, int] = {}
    trends: dict[int, bool] = {}
    sizes: dict[int, tuple[arb, arb]] = {}
    arguments = {k for _, step, _ in formula.steps if isinstance(step.expr, sp.Function) for k in step.arguments}
    sides: dict[int, bool] = {}

    def changes(states: dict[int, Any], k: int, state: Any) -> bool:
        before, states[k] = states.get(k, state), state
        return bool(before != state)

    for t in _STATIONS:
        found = _ranges(formula, place(arb(t).exp().mid()))
        now = {k: (each.least, each.most) for k, each in enumerate(found)}
        is_changed = False
        for k, step, _ in formula.steps:
            least, most = now[k]
            if sizes and (least > sizes[k][1] or most < sizes[k][0]):
                is_changed |= changes(trends, k, least > sizes[k][1])
            if step.expr.is_Add:
                best = max(step.arguments, key=lambda term: now[term][0])
                if k not in leaders or now[best][0] > 1.5 * now[leaders[k]][1]:
                    is_changed |= changes(leaders, k, best)
        for k in arguments:
            if now[k][0] > ONE or now[k][1] < ONE:
                is_changed |= changes(sides, k, now[k][0] > ONE)
        last, sizes = t if is_changed else last, now
    return last + _MARGIN if last < _STATIONS[-1] else math.inf


def is_settled(expr: sp.Expr, x: sp.Symbol, start: sp.Expr, point: Valuation) -> bool:
    """Whether `expr` has no features from x = `start` to infinity."""
    found = in_bits(256, lambda: horizon(Smoothness(expr, (x,), point), lambda distance: [distance]))
    return found is not None and found <= math.log(start)


def _ranges(formula: Smoothness, point: Sequence[arb]) -> list[Range]:
    """The parts at a point, with each wave at any phase."""
    spend(formula.cost)
    found = [*(Range(x.lower(), x.upper()) for x in point), *formula.constants[formula.size :]]
    for k, (expr, rule, arguments), _ in formula.steps:
        inputs = [found[argument] for argument in arguments]
        if not (formula.has_waves and is_wave(expr)):
            found[k] = rule(*inputs)
        else:
            found[k] = multiply(_SWING, power(absolute(inputs[0]), inputs[1])) if expr.is_Pow else _SWING
    return found
