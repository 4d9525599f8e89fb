"""Pieces of a domain, each the image of an orthant.

A coordinate of a cell runs over all positive reals or, if it is discrete, over 1, 2, 3, ... Every way of cutting a
cell gives cells again, and a polynomial with positive coefficients keeps them in each piece.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import sympy as sp

from symz.algebra.affine import affine_parts
from symz.algebra.cases import Open
from symz.core.axes import Axis

_MOST_STATES = 12


@dataclass(frozen=True)
class OrthantCell:
    """`image` gives each variable in terms of the `coordinates`. Variables that share a linear form are `linked`."""

    coordinates: tuple[sp.Symbol, ...]
    image: Mapping[sp.Symbol, sp.Expr]
    jacobian: sp.Expr
    linked: tuple[frozenset[sp.Symbol], ...]
    depth: int = 0

    def moved(self, change: Mapping[sp.Symbol, sp.Expr], jacobian: sp.Expr = sp.S.One) -> OrthantCell:
        image = {variable: value.xreplace(change) for variable, value in self.image.items()}
        coordinates = tuple(w for w in self.coordinates if w not in change or change[w].has(w))
        jacobian *= self.jacobian.xreplace(change)
        return replace(self, coordinates=coordinates, image=image, jacobian=jacobian, depth=self.depth + 1)

    def cut_at(self, w: sp.Symbol, root: sp.Expr) -> list[OrthantCell]:
        """Above and below the graph w = root, where `root` is positive and free of w."""
        shrunk = []
        if not root.has(*self.coordinates):
            # A projective map keeps hyperplanes flat, so that later cuts stay linear.
            shrunk = [v for group in self.linked if w in group for v in self.coordinates if v in group and v != w]
        below = {w: root * w / (1 + w)} | {v: v / (1 + w) for v in shrunk}
        return [self.moved({w: root + w}), self.moved(below, root / (1 + w) ** (2 + len(shrunk)))]

    def cut_between(self, v: sp.Symbol, w: sp.Symbol, slope: sp.Expr) -> list[OrthantCell]:
        """The two sides of v = slope*w."""
        return [self.moved({v: slope * w + v}), self.moved({w: v / slope + w})]

    def cut_lattice(self, v: sp.Symbol, w: sp.Expr = sp.S.One) -> list[OrthantCell]:
        """The lattice points with v = w, with v > w and with v < w: one step of Euclid's algorithm."""
        return [self.moved({v: w}), self.moved({v: w + v}), *([self.moved({w: v + w})] if w.is_Symbol else [])]

    def without_roots(self, w: sp.Symbol, order: int) -> list[OrthantCell]:
        """The same cell, with the `order`-th root of w as its coordinate."""
        return [self.moved({w: w**order}, w ** (order - 1))]


def cover(
    weight: sp.Expr, axes: tuple[Axis, ...], exponential: frozenset[sp.Symbol] = frozenset()
) -> Iterator[OrthantCell]:
    """Cells that tile the axes. A variable in `exponential` is seen on the other scale: as exp or log of itself."""
    variables = tuple(axis.variable for axis in axes)
    forms = affine_parts(weight, variables)
    coordinates = [_coordinate(k, axis.discrete) for k, axis in enumerate(axes)]
    groups: list[frozenset[sp.Symbol]] = []
    for form in forms.values():
        group = frozenset(coordinates[k] for k, _ in form.slopes if not axes[k].discrete)
        groups = [g for g in groups if not g & group] + [group.union(*(g for g in groups if g & group))]
    charts = []
    for k, (axis, w) in enumerate(zip(axes, coordinates, strict=True)):
        roots = Counter(form.root for form in forms.values() if [i for i, _ in form.slopes] == [k])
        centre = next((root for root, _ in roots.most_common() if root.is_Rational), sp.S.Zero)
        if axis.discrete:
            charts.append(_lattice_charts(axis, w, sp.floor(centre)))
        else:
            charts.append(_other_scale(axis, w) if axis.variable in exponential else _charts(axis, w, centre))
    # Faces of a lattice come first: they are simplest, and narrow the parameters that the rest need to consider.
    for choice in product(*charts):
        image = {variable: value for variable, (value, _) in zip(variables, choice, strict=True)}
        live = tuple(w for w, (value, _) in zip(coordinates, choice, strict=True) if value.has(w))
        yield OrthantCell(live, image, sp.Mul(*(jacobian for _, jacobian in choice)), tuple(groups))


@cache
def _coordinate(index: int, discrete: bool) -> sp.Symbol:
    return sp.Dummy(f"w{index}", positive=True, **({"integer": True} if discrete else {}))


def _charts(axis: Axis, w: sp.Symbol, centre: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """Maps from (0, oo) that tile the axis, each with its derivative up to a constant."""
    if axis.low.is_infinite and axis.high.is_infinite:
        return [(centre + w, sp.S.One), (centre - w, sp.S.One)]
    if axis.low.is_infinite or axis.high.is_infinite:
        return [(axis.high - w if axis.low.is_infinite else axis.low + w, sp.S.One)]
    return [(axis.low + (axis.high - axis.low) * w / (1 + w), (1 + w) ** -2)]


def _other_scale(axis: Axis, w: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    if axis.low.is_infinite and axis.high.is_infinite:
        return [(sp.log(w), 1 / w)]
    end, side = (axis.high, -1) if axis.low.is_infinite else (axis.low, 1)
    return [(end + side * sp.exp(u), sp.exp(u)) for u in (w, -w)]


def _lattice_charts(axis: Axis, k: sp.Symbol, centre: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    if axis.low.is_infinite and axis.high.is_infinite:
        values = [centre, centre + k, centre - k]
    elif axis.low == 1 and axis.high.is_infinite:
        values = [k]
    elif axis.low.is_infinite or axis.high.is_infinite:
        values = [axis.high, axis.high - k] if axis.low.is_infinite else [axis.low, axis.low + k]
    elif (count := axis.high - axis.low + 1).is_Integer and count <= _MOST_STATES:
        values = [axis.low + step for step in range(count)]
    else:
        raise Open
    return [(value, sp.S.One) for value in values]
