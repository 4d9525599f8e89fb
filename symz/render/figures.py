"""Formulas that are ready to draw, and their numbers at given values of the parameters. Nothing here is symbolic."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import sympy as sp

from symz.core.domains import Scalar, States, state_count, states
from symz.core.verdict import Verdict
from symz.numerics import evaluate_grid
from symz.render import frames
from symz.render.frames import Span

Values = Mapping[str, Any]

EXISTS, DIVERGES, OPEN, NO_DISTRIBUTION = range(4)
_MOST_BARS = 120


@dataclass(frozen=True)
class Figure:
    """Heights `y` at places `x`; for a map, `y` has a row for each value of the second variable.

    `spans` are the stretches shown. `faults` are the ends and poles at which the mass is infinite.
    """

    kind: Literal["curve", "bars", "map"]
    label: Any
    axes: tuple[Any, ...]
    x: np.ndarray
    y: np.ndarray
    spans: list[Span]
    names: Sequence[Any] = ()
    faults: Sequence[float] = ()
    is_density: bool = True


@dataclass(frozen=True)
class Panel:
    """A density, or a bare weight, of one or two variables. Each fault is a condition and the point that it blames."""

    label: Any
    expr: sp.Expr
    over: Mapping[sp.Expr, Scalar]
    is_density: bool = True
    faults: Sequence[tuple[sp.Basic, sp.Expr]] = field(default=())

    def figure(self, values: Values, last: Sequence[Span] = ()) -> Figure:
        """`last` are the spans of the figure before, which are kept if they still serve."""
        names, (domain, *second) = [str(variable) for variable in self.over], self.over.values()

        def log_height(*grids: np.ndarray) -> np.ndarray:
            return np.broadcast_to(
                numbers(self.expr, {**values, **dict(zip(names, grids, strict=True))}, log=True),
                np.broadcast_shapes(*(grid.shape for grid in grids)),
            )

        is_whole = not isinstance(domain, sp.Interval | sp.Union)
        faults = sorted({_number(point, values) for when, point in self.faults if holds(when, values)})
        if is_whole and (listed := _listed(domain, values)) is not None:
            x, spans = np.arange(len(listed), dtype=float), [(-0.5, len(listed) - 0.5)]
            labels = domain.names if isinstance(domain, States) else [f"{state:g}" for state in listed]
            return self._figure("bars", x, log_height(listed), spans, labels, faults)
        ends = [_ends(each, values) for each in (domain, *second)]
        if self.is_density:
            needed = frames.massive(log_height, ends, is_whole)
            spans = [frames.steady(*each) for each in zip(needed, [*last, None, None], ends, strict=False)]
        else:
            spans = [frames.plain(each, faults) for each in ends]
        if is_whole:
            low, high = math.ceil(spans[0][0]), math.floor(spans[0][1] + 6 * (not self.is_density))
            step = abs(int(domain.step)) if isinstance(domain, sp.Range) else 1
            low, high = low + (int(ends[0][0]) - low) % step if step > 1 else low, min(high, ends[0][1])
            x = np.arange(low, high + 1, step * (1 + (high - low) // step // _MOST_BARS), dtype=float)
            return self._figure("bars", x, log_height(x), [(low - 0.5, high + 0.5)], (), faults)
        size = 90 if second else 120 if self.expr.has(sp.Integral) else 400
        grids = [low + (high - low) * (np.arange(size) + 0.5) / size for low, high in spans]
        logs = log_height(*np.ix_(*grids))
        for grid, each in zip(np.ix_(*grids), self.over.values(), strict=True):
            if isinstance(each, sp.Union):
                parts = (_ends(part, values) for part in each.args)
                logs = np.where(np.any([(a <= grid) & (grid <= b) for a, b in parts], axis=0), logs, -np.inf)
        return self._figure("map" if second else "curve", grids[0], logs.T, spans, (), faults)

    def _figure(self, kind: Any, x: Any, logs: Any, spans: list[Span], names: Any, faults: list[float]) -> Figure:
        finite = logs[np.isfinite(logs)]
        if not self.is_density and finite.size and abs(finite.max()) > 200:
            # A weight's scale means nothing, and this one is past floats.
            logs = logs - finite.max()
        with np.errstate(over="ignore"):
            return Figure(kind, self.label, tuple(self.over), x, np.exp(logs), spans, names, faults, self.is_density)


@dataclass(frozen=True)
class Switches:
    """For each of several two-state variables, the probability of its upper state."""

    label: Any
    chances: Mapping[sp.Expr, sp.Expr]

    def figure(self, values: Values, last: Sequence[Span] = ()) -> Figure:
        y = np.array([numbers(chance, values) for chance in self.chances.values()], dtype=float)
        return Figure(
            "bars", self.label, (), np.arange(len(y), dtype=float), y, [(-0.5, len(y) - 0.5)], [*self.chances]
        )


@dataclass(frozen=True)
class Still:
    """A figure that depends on no parameter."""

    picture: Figure

    def figure(self, values: Values, last: Sequence[Span] = ()) -> Figure:
        return self.picture


def ceiling(figure: Figure) -> float:
    """How high a plot should reach: to the top of a peak, but not to the top of a pole."""
    heights = figure.y[np.isfinite(figure.y) & (figure.y > 0)]
    if not heights.size:
        return 1.0
    top, is_steep = heights.max(), np.nanargmax(figure.y) in (0, figure.y.size - 1) or any(np.isfinite(figure.faults))
    return float(min(top, 3 * np.quantile(heights, 0.95)) if figure.kind == "curve" and is_steep else top)


@lru_cache(maxsize=1024)
def _by_name(expr: sp.Basic) -> tuple[Any, dict[str, sp.Symbol]]:
    expr = expr.xreplace({entry: sp.Symbol(str(entry), real=True) for entry in expr.atoms(sp.Indexed)})
    return expr, {symbol.name: symbol for symbol in expr.free_symbols}


def numbers(expr: sp.Expr, values: Values, log: bool = False) -> np.ndarray:
    """`expr` at numbers or arrays, which are given by name. It is compiled once."""
    expr, symbols = _by_name(expr)
    return evaluate_grid(expr, {symbol: np.asarray(values[name], float) for name, symbol in symbols.items()}, log=log)


def holds(condition: sp.Basic, values: Values) -> bool:
    """Whether `condition` is true at exact values, so that a boundary falls on the right side."""
    condition, symbols = _by_name(condition)
    try:
        return condition.xreplace({symbol: sp.Rational(values[name]) for name, symbol in symbols.items()}) == sp.true
    except TypeError:
        # A comparison with something undefined, such as 1/c at c = 0.
        return False


@lru_cache(maxsize=256)
def _regions(finite_if: sp.Basic, open_if: sp.Basic, zero_if: sp.Basic, requires: sp.Basic) -> sp.Expr:
    cases = [(NO_DISTRIBUTION, zero_if), (EXISTS, finite_if), (OPEN, open_if), (DIVERGES, requires)]
    return sp.Piecewise(*cases, (NO_DISTRIBUTION, True))


def regions(verdict: Verdict, values: Values) -> np.ndarray:
    """EXISTS, DIVERGES, OPEN or NO_DISTRIBUTION at each point of a grid of parameter values."""
    found = numbers(_regions(verdict.finite_if, verdict.open_if, verdict.zero_if, verdict.requires), values)
    shape = np.broadcast_shapes(*map(np.shape, values.values()))
    # A point that is too near a boundary for floats to place comes back as nan.
    return np.broadcast_to(
        np.nan_to_num(found, nan=DIVERGES if verdict.open_if == sp.false else OPEN).astype(int), shape
    )


def _ends(domain: Any, values: Values) -> Span:
    if isinstance(domain, sp.Union):
        parts = [_ends(part, values) for part in domain.args]
        return min(low for low, _ in parts), max(high for _, high in parts)
    is_open_ended = isinstance(domain, sp.Range) and domain.free_symbols
    ends = (domain.start, domain.stop - 1) if is_open_ended else (domain.inf, domain.sup)
    return _number(ends[0], values), _number(ends[1], values)


def _number(expr: sp.Expr, values: Values) -> float:
    return float(expr if expr.is_number else numbers(expr, values))


def _listed(domain: Scalar, values: Values) -> np.ndarray | None:
    if isinstance(domain, sp.FiniteSet):
        return np.sort([_number(state, values) for state in domain])
    is_short = isinstance(domain, States) or (state_count(domain) or math.inf) <= 12
    return np.array(states(domain), dtype=float) if is_short else None
