"""Equations with many solutions: where a wave takes a value, and where a function passes an integer."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from symz.algebra.cases import Open
from symz.asymptotics import limit
from symz.asymptotics.oscillation import periodic
from symz.existence.one.line import OpenInterval, as_linear
from symz.existence.one.real_roots import kernels

MOST_TURNS = 200
_SMALL_MULTIPLES = (0, 1, 2, 3, 4, 6, 8)


def span(u: sp.Expr, line: OpenInterval) -> tuple[sp.Expr, sp.Expr]:
    """The infimum and the supremum of u."""
    stops = [] if as_linear(u, line.x) else [*line.breaks(u), *line.isolated_zeros(u.diff(line.x))]
    low, *others = (limit(u, end, line.case) for piece in line.cut(stops) for end in (piece.start, piece.end))
    high = low
    for value in others:
        low, high = (value, high) if line.precedes(value, low) else (low, value if line.precedes(high, value) else high)
    return low, high


def _whole_numbers_around(low: sp.Expr, high: sp.Expr, line: OpenInterval) -> range:
    """The integers from one that is at most `low` to one that is at least `high`."""

    def ceiling(value: sp.Expr) -> int:
        if value.is_number and value.is_finite:
            return int(sp.ceiling(value))
        for bound in () if value.is_infinite else _SMALL_MULTIPLES:
            if 1 not in line.case.context.signs(value - bound):
                return bound
        raise Open

    numbers = range(-ceiling(-low), ceiling(high) + 1)
    if numbers.stop - numbers.start > MOST_TURNS:
        raise Open
    return numbers


def crossings(u: sp.Expr, line: OpenInterval) -> list[sp.Expr]:
    """Where u is an integer."""
    levels = _whole_numbers_around(*span(u, line), line)
    return [point for level in levels for point in line.zeros(u - level)]


def angles(wave: sp.Expr, value: sp.Expr, line: OpenInterval) -> list[sp.Expr]:
    """Where a sine or a cosine equals `value`."""
    case = line.case
    if case.is_positive(value - 1) or case.is_negative(value + 1):
        return []
    u = wave.args[0] - (sp.pi / 2 if isinstance(wave, sp.sin) else 0)
    low, high = span(u, line)
    if low == high:
        return line.zeros(sp.cos(low) - value)
    if own := _own_angle(value):
        levels = [
            side * own + 2 * sp.pi * k
            for side in (-1, 1)
            for k in _whole_numbers_around((low - side * own) / (2 * sp.pi), (high - side * own) / (2 * sp.pi), line)
        ]
    else:
        half_turns = _whole_numbers_around(low / sp.pi, high / sp.pi, line)
        levels = [_arccosine(value, k) for k in half_turns[:-1]]
    return [point for level in levels for point in line.zeros(u - level)]


def _own_angle(value: sp.Expr) -> sp.Expr | None:
    """An angle whose cosine is `value`, if that is written as a wave."""
    scale, wave = value.as_coeff_Mul()
    if abs(scale) != 1 or not isinstance(wave, sp.sin | sp.cos):
        return None
    return wave.args[0] - (sp.pi / 2 if isinstance(wave, sp.sin) else 0) + (sp.pi if scale < 0 else 0)


def _arccosine(value: sp.Expr, half_turn: int) -> sp.Expr:
    """The angle with this cosine between `half_turn` and `half_turn` + 1 times pi."""
    return sp.pi * (half_turn + 1) - sp.acos(value) if half_turn % 2 else sp.pi * half_turn + sp.acos(value)


def in_one_wave(expr: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Expressions in the cosine or the sine of one angle, each of which vanishes wherever `expr` does."""
    found = periodic(expr, x)
    if not found or not all(isinstance(kernel, sp.sin | sp.cos) for kernel in kernels(expr, x)):
        return
    turns = found.period / (2 * sp.pi)
    angle, s, c = found.angle, sp.Dummy("s"), sp.Dummy("c")
    profile = sp.expand_trig(found.profile.xreplace({angle: turns * angle}))
    top = profile.xreplace({sp.sin(angle): s, sp.cos(angle): c}).as_numer_denom()[0]
    if top.has(angle):
        return
    waves = {s: sp.sin(found.phase / turns), c: sp.cos(found.phase / turns)}
    for gone in (s, c):
        if not (rest := sp.rem(top, s**2 + c**2 - 1, gone)).has(gone):
            yield rest.xreplace(waves)
    yield sp.resultant(top, s**2 + c**2 - 1, s).xreplace(waves)
