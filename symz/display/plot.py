"""Matplotlib pictures of a model. Each function draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from symz.core.errors import BadInput, Remedy, SymzError
from symz.display import figures, node_layout, scene
from symz.display.regions import DIVERGES, EXISTS, Regions
from symz.inputs import assignment, expressions
from symz.model.base import question
from symz.model.model import Model
from symz.notation import latex, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["density", "graph", "log_partition", "region"]

At = Mapping[Any, Any] | None
Ranges = Mapping[Any, tuple[float, float]]

_BLUE, _RED = "#2456c4", "#bd3526"
_REGIONS = {"Z exists": "#9fd8ba", "Z diverges": "#f3b3aa", "not decided": "#f1dc9c", "no distribution": "#d5d5d5"}


@question
def density(model: Model, *variables: Any, at: At = None, ax: Axes | None = None) -> Axes:
    """The density, or the marginal of one or two `variables`, as a curve, bars or a heat map.

    By default it shows a bar for each of several two-state variables, two continuous variables together, or else
    the first variable. Where Z diverges it draws the bare weight, with the tail or pole at fault in red.

    Examples
    --------
    >>> import symz
    >>> symz.plot.density(symz.parse("exp(-beta x^2)", over="x in R"), at={"beta": 2}).get_ylabel()
    '$p(x)$'
    """
    model = _settled(model, at)
    chosen = [assignment.variable(model.spec, variable) for variable in expressions.variables(model.spec, variables)]
    if len(chosen) > 2 or not model.variables:
        raise BadInput("A plot shows one or two variables.")
    verdict = model.normalizability()
    if verdict.outcome != "exists":
        fitting = [panel for panel in scene.weights(model) if not chosen or set(panel.over) == set(chosen)]
        if not fitting:
            raise BadInput(f"There is no density to draw. {verdict.claims}")
        return _draw(fitting[0].figure({}), _axes(ax))
    if not chosen and scene.are_switches(model.spec):
        return _draw(figures.Switches(model).figure({}), _axes(ax))
    if len(chosen) == 2 and not scene.are_continuous(map(model.spec.domain_of, chosen)):
        raise BadInput("Two variables are drawn together only if both are continuous.")
    usual = model.variables if scene.is_plane(model.spec) else model.variables[:1]
    return _draw(scene.density(model, *(chosen or usual)).figure({}), _axes(ax))


@question
def region(model: Model, ranges: Ranges, at: At = None, ax: Axes | None = None) -> Axes:
    """Where Z exists, over the `ranges` of one or two parameters; `at` fixes the others.

    Examples
    --------
    >>> import symz
    >>> model = symz.parse("x^(a-1) exp(-b x)", over="x > 0")
    >>> [label.get_text() for label in symz.plot.region(model, {"a": (-1, 3), "b": (-1, 3)}).get_legend().texts]
    ['Z exists', 'Z diverges']
    """
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    model, grids = _swept(model, ranges, at, most=2)
    found = Regions.of(model, model.normalizability()).on_grid(
        dict(zip(map(str, grids), np.ix_(*grids.values()), strict=True))
    )
    ax, (across, *up) = _axes(ax), grids
    extent: Any = [end for span in (*ranges.values(), (0, 1))[:2] for end in span]
    colours = ListedColormap(list(_REGIONS.values()))
    ax.imshow(np.atleast_2d(found.T), colours, vmin=-0.5, vmax=3.5, origin="lower", extent=extent, aspect="auto")
    ax.legend(handles=[Patch(color=c, label=name) for k, (name, c) in enumerate(_REGIONS.items()) if k in found])
    ax.set(xlabel=_maths(across), ylabel=_maths(up[0]) if up else "")
    ax.yaxis.set_visible(bool(up))
    return ax


@question
def log_partition(model: Model, ranges: Ranges, at: At = None, ax: Axes | None = None) -> Axes:
    """ln Z over the range of one parameter, shaded where Z diverges; `at` fixes the others.

    Examples
    --------
    >>> import symz
    >>> symz.plot.log_partition(symz.parse("exp(-beta x^2)", over="x in R"), {"beta": (-1, 3)}).get_xlabel()
    '$\\\\beta$'
    """
    model, grids = _swept(model, ranges, at, most=1)
    [(parameter, grid)] = grids.items()
    found = Regions.of(model, model.normalizability()).on_grid({str(parameter): grid})
    heights, exists = np.full(grid.shape, np.nan), found == EXISTS
    if exists.any():
        heights[exists] = model.log_partition(at={parameter: grid[exists]}, digits=6).value
    ax = _axes(ax)
    ax.plot(grid, heights, color=_BLUE)
    if (diverges := found == DIVERGES).any():
        shade = {"color": _REGIONS["Z diverges"], "label": "Z diverges", "transform": ax.get_xaxis_transform()}
        ax.fill_between(grid, 0, 1, where=diverges, **shade)  # type: ignore[arg-type]
        ax.legend()
    ax.set(xlabel=_maths(parameter), ylabel=r"$\ln Z$", xlim=(grid[0], grid[-1]))
    return ax


@question
def graph(model: Model, at: At = None, ax: Axes | None = None) -> Axes:
    """The variables, with an edge between any two that share a factor.

    Examples
    --------
    >>> import symz
    >>> [label.get_text() for label in symz.plot.graph(symz.parse("exp(a b + b c)", over="a, b, c in {0,1}")).texts]
    ['$a$', '$b$', '$c$']
    """
    found, ax = (model.at(at) if at else model).graph(), _axes(ax)
    is_small = len(found) <= 60
    labels = {node: _maths(node) for node in found} if is_small else {}
    style = {"node_color": "white", "edgecolors": _BLUE, "edge_color": "#626a76", "node_size": 800 if is_small else 20}
    nx.draw_networkx(found, node_layout.places(found), ax=ax, labels=labels, **style)
    ax.margins(0.15)
    ax.set_axis_off()
    return ax


def _draw(figure: figures.Figure, ax: Axes) -> Axes:
    colour = _BLUE if figure.is_density else "#626a76"
    if figure.kind == "map":
        extent: Any = [end for span in figure.spans for end in span]
        ax.imshow(figure.y, "Blues" if figure.is_density else "Reds", origin="lower", extent=extent, aspect="auto")
        ax.set(xlabel=_maths(figure.axes[0]), ylabel=_maths(figure.axes[1]), title=_maths(figure.label))
        return ax
    if figure.kind == "curve":
        ax.plot(figure.x, figure.y, color=colour)
        ax.fill_between(figure.x, figure.y, color=colour, alpha=0.15)
    else:
        ax.bar(figure.x, figure.y, 0.8 * min(np.diff(figure.x), default=1), color=colour)
    if figure.names:
        ax.set_xticks(figure.x, [_maths(name) for name in figure.names])
    low, high = figure.spans[0]
    for fault in figure.faults:
        place, reach = min(max(fault, low), high), (high - low) / (8 if math.isinf(fault) else 40)
        ax.axvspan(place - reach, place + reach, color=_RED, alpha=0.2, linewidth=0)
    ax.set(xlim=(low, high), ylim=(0, 1.08 * figures.ceiling(figure)), ylabel=_maths(figure.label))
    ax.set_xlabel(_maths(figure.axes[0]) if figure.axes else "")
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise SymzError("Plots need matplotlib: install symz with its plot extra.") from None
    return pyplot.subplots(layout="constrained")[1]


def _maths(value: Any) -> str:
    written = latex(value)
    # Matplotlib reads only a part of TeX, and ends a formula even at an escaped dollar sign.
    is_odd = not written.isascii() or any(part in written for part in ("$", "&", r"\text{'", r"\surd"))
    return text(value).replace("$", r"\$") if is_odd else f"${written}$"


def _settled(model: Model, at: At, free: tuple[Any, ...] = ()) -> Model:
    model = model.at(at) if at else model
    if missing := [parameter for parameter in model.parameters if parameter not in free]:
        raise BadInput(f"A plot needs a value for {text(missing)}.", remedy=Remedy.VALUES)
    return model


def _swept(model: Model, ranges: Ranges, at: At, most: int) -> tuple[Model, dict[Any, np.ndarray]]:
    if not isinstance(ranges, Mapping) or not 1 <= len(ranges) <= most:
        raise BadInput(f"Give the range of {'one parameter' if most == 1 else 'one or two'}, as in {{beta: (0, 3)}}.")
    grids = {}
    for key, (low, high) in ranges.items():
        parameter = assignment.known(key, model.spec.names)
        if not low < high:
            raise BadInput(f"The range of {parameter} must rise, as in (0, 3).")
        is_whole = parameter.is_integer
        grids[parameter] = np.arange(math.ceil(low), high + 1e-9) if is_whole else np.linspace(low, high, 401)
    return _settled(model, at, tuple(grids)), grids
