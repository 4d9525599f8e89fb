"""The numbers behind one position of the sliders. Formulas were compiled once; nothing here is symbolic."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from symz.algebra.budget import timed
from symz.core.errors import SymzError
from symz.explorer import savings
from symz.explorer.stage import Stage
from symz.notation import Formula, Prose
from symz.render import figures, frames, markup, sections
from symz.render.answers import is_closed
from symz.render.figures import Figure, holds
from symz.render.frames import Span

_TRACK, _MAP = 241, 241
_DIGITS, _SECONDS = 5, 3
_Z = sp.Symbol("Z")


@dataclass(frozen=True)
class Position:
    """Each slider's exact value and range, and the frame that each figure had before."""

    values: dict[str, Fraction]
    ranges: dict[str, Span]
    frames: list[list[Span]]


def drawing(stage: Stage, position: Position) -> dict[str, Any]:
    scene, values = stage.scene, position.values
    tone, status, why = _status(stage, values)
    panels: list[Any] = scene.densities if tone == "exists" and scene.densities else scene.weights
    lasts = [*position.frames, *[[]] * len(panels)]
    drawn = []
    for panel, last in zip(panels, lasts, strict=False) if tone != "zero" else ():
        # A frame is the spans of the axes, then of the heights.
        with suppress(SymzError):
            drawn.append(_figure(panel.figure(values, last[:-1]), last[-1:], panel, len(panels) == 1))
    drawn += [savings.saving(stage.counts, values)] if stage.counts else []
    grids = {name: np.linspace(*span, _TRACK).round(12) for name, span in position.ranges.items()}
    tracks = {name: _codes(figures.regions(scene.verdict, {**values, name: grid})) for name, grid in grids.items()}
    spans = tuple(position.ranges[name] for name in stage.mapped)
    others = tuple(item for item in values.items() if item[0] not in stage.mapped)
    is_quick = tone != "exists" or scene.z is None or is_closed(scene.z)
    return {
        "total": total(stage, position) if is_quick else None,
        "tone": tone,
        "status": status,
        "why": why,
        "figures": drawn,
        "tracks": tracks,
        "map": _map(stage, spans, others) if spans else None,
    }


def _status(stage: Stage, values: figures.Values) -> tuple[str, str, str]:
    """The outcome at these values, a line that states it, and the reason."""
    verdict, z = stage.scene.verdict, markup.mathml(_Z)
    if not holds(needs := stage.allowed & verdict.requires, values):
        return "zero", "<b>There is no distribution here.</b>", markup.prose(Prose.of("The model needs {0}.", needs))
    if holds(verdict.zero_if, values):
        return "zero", "<b>There is no distribution here.</b>", markup.prose(Prose.of("Here {0}.", sp.Eq(_Z, 0)))
    if holds(verdict.infinite_if, values):
        reason = next((reason for when, reason in stage.reasons if holds(when, values)), "")
        return "diverges", f"<b>{z} diverges here.</b>", reason
    if not holds(verdict.finite_if, values):
        return "undecided", "<b>Not decided here.</b>", ""
    return "exists", f"<b>{z} exists here.</b>", ""


def total(stage: Stage, position: Position) -> dict[str, Any]:
    """Z at a position where it exists. Without a closed form, the page asks for it once the sliders rest."""
    z, found = stage.scene.z, None
    if z is not None and _status(stage, position.values)[0] == "exists":
        with suppress(SymzError):
            found = timed(lambda: figures.estimate(z, position.values, _DIGITS), _SECONDS)
    if found is None or not found.digits:
        return {"html": ""}
    template = "Z = %s" if z is not None and z.is_Integer and z < 10**_DIGITS else r"Z \approx %s"
    return {"html": markup.mathml(Formula.of("%s", template, sections.number(found.shown.removesuffix(".0"))))}


@lru_cache(maxsize=8)
def _map(stage: Stage, spans: tuple[Span, ...], others: tuple[tuple[str, Fraction], ...]) -> dict[str, Any]:
    """The map does not change as its own two sliders move."""
    across, up = (np.linspace(*span, _MAP).round(12) for span in spans)
    grid = dict(zip(stage.mapped, (across[None, :], up[:, None]), strict=True))
    found = figures.regions(stage.scene.verdict, {**dict(others), **grid})
    return {"names": stage.mapped, "rows": [*map(_codes, found)], "ticks": [frames.ticks(*span) for span in spans]}


def _codes(regions: np.ndarray) -> str:
    return "".join(map(str, regions.tolist()))


def _figure(figure: Figure, last: list[Span], panel: Any, is_alone: bool) -> dict[str, Any]:
    are_chances, most = isinstance(panel, figures.Switches), 7 if is_alone or figure.kind == "map" else 4
    top = 1.08 if are_chances else 1.1 * figures.ceiling(figure)
    if last and figure.is_density and top / 1.05 <= last[0][1] <= 4 * top:
        top = last[0][1]
    elif figure.is_density and not are_chances and figure.kind != "map":
        # Room to grow, so that a moving peak does not move the axis at once.
        top = min(1.4 * top, 1.0) if figure.kind == "bars" else 1.4 * top
    is_map, is_bars = figure.kind == "map", figure.kind == "bars"
    heights = np.nan_to_num(figure.y / (figures.ceiling(figure) if is_map else top)).clip(0, 1 if is_map else 2)
    upward: Span = figure.spans[1] if is_map else (0, top)
    names = [(x, markup.mathml(name)) for x, name in zip(figure.x.tolist(), figure.names, strict=False)]
    return {
        "kind": figure.kind,
        "density": figure.is_density,
        "label": markup.mathml(figure.label),
        "axes": [markup.mathml(axis) for axis in figure.axes],
        "frame": [*figure.spans, (0, top)],
        "x": figure.x.tolist(),
        "heights": heights.round(2 if is_map else 4).tolist(),
        "readings": [f"{y:.{3 if len(names) <= 6 else 2}f}" for y in figure.y]
        if 0 < len(names) <= 12 and figure.is_density
        else [],
        "ticks": [
            names or frames.ticks(*figure.spans[0], is_bars, most),
            frames.ticks(*upward, most=most),
        ],
        "faults": [x if math.isfinite(x) else "left" if x < 0 else "right" for x in figure.faults],
    }
