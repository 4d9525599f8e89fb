"""Weights that oscillate or jump for ever under a slowly falling envelope, such as sin²(x)/x² or floor(x)/x³.

With x = P (k + t), where P is the period, the waves depend on t in (0, 1) alone and the envelope is smooth in the
integer k: the total is a sum over k of integrals over t, and that sum is again an ordinary series. On the integers a
whole period gives one series for each residue. A phase such as 1/x is first made the variable.

Where there is no common period, as in sin²(n)/n², a smooth window W parts the axis: the weight times 1 - W is taken
as it is, and under W each wave is replaced by its mean. That changes the total by the Fourier transform of the
windowed envelope at the waves' frequencies, which for a window of width σ is of the order of exp(-(σ ω)²/4).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from symz.core.problem import Axis

Part = tuple[sp.Expr, tuple[Axis, ...]]

_MANY_PERIODS = 100
_MOST_RESIDUES = 360


@lru_cache(maxsize=512)
def waves(weight: sp.Expr, x: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """Each periodic part of the weight, with its phase in turns."""
    found = {}
    for node in sp.preorder_traversal(weight):
        if isinstance(node, sp.sin | sp.cos | sp.floor) and node.has(x):
            found[node] = node.args[0] / (1 if isinstance(node, sp.floor) else 2 * sp.pi)
        elif node.is_Pow and node.base.is_negative and node.exp.has(x):
            found[node] = node.exp / 2
    return found


def unwound(
    weight: sp.Expr, axis: Axis, reach: float, digits: int, dies_by: Callable[[float], bool]
) -> list[Part] | None:
    """Parts with the same total and no endless waves, or None. Singular points lie within `reach` of 0."""
    x, phases = axis.variable, waves(weight, axis.variable)
    speeds = {node: sp.expand(phase).diff(x) for node, phase in phases.items()}
    if any(speed.has(x) for speed in speeds.values()) and (parts := _by_phase(weight, axis)):
        return parts
    speeds = {node: speed for node, speed in speeds.items() if speed.is_number and speed != 0}
    if not speeds:
        return None
    unit = sp.S.One if axis.discrete else abs(next(iter(speeds.values())))
    ratios = [speed / unit for speed in speeds.values()]
    fastest = max(abs(float(speed)) for speed in speeds.values())
    if float(axis.high - axis.low) * fastest < _MANY_PERIODS * (100 if axis.discrete else 1):
        return None
    if dies_by(reach + _MANY_PERIODS / fastest):
        return None
    if not all(ratio.is_Rational for ratio in ratios) or (turns := math.lcm(*(r.q for r in ratios))) > _MOST_RESIDUES:
        return _averaged(weight, axis, speeds, reach, digits)
    return _by_period(weight, axis, speeds, turns / unit)


def _by_period(weight: sp.Expr, axis: Axis, speeds: dict[sp.Expr, sp.Expr], period: sp.Expr) -> list[Part]:
    x, k = axis.variable, sp.Dummy("k", integer=True)

    def at(offset: sp.Expr) -> sp.Expr:
        frozen = {}
        for node, speed in speeds.items():
            first = node.xreplace({x: offset})
            if node.is_Pow:
                first *= abs(node.base) ** (2 * speed * period * k)
            frozen[node] = first + (speed * period * k if isinstance(node, sp.floor) else 0)
        return weight.xreplace(frozen | {x: period * k + offset})

    if axis.discrete:
        spans = [(r, sp.ceiling((axis.low - r) / period), sp.floor((axis.high - r) / period)) for r in range(period)]
        return [(at(sp.Integer(r)), (Axis(k, low, high, True),)) for r, low, high in spans]
    # The periods next to the ends and to 0, where a singularity is likeliest, stay as they are.
    first, last = sp.ceiling(axis.low / period) + 1, sp.floor(axis.high / period) - 1
    cuts = [first, -sp.S.One, sp.S.One, last] if first < -1 and last > 1 else [first, last]
    ends = [axis.low, *(cut * period for cut in cuts), axis.high]
    t = sp.Dummy("t", positive=True)
    parts: list[Part] = [(at(t), (Axis(k, a, b - 1, True), Axis(t, sp.S.Zero, period))) for a, b in _pairs(cuts)]
    return parts + [(weight, (Axis(x, low, high),)) for low, high in _pairs(ends) if low != high]


def _pairs(row: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
    return list(zip(row[::2], row[1::2], strict=True))


def _by_phase(weight: sp.Expr, axis: Axis) -> list[Part] | None:
    """With every phase linear in one power |a x + b|^p, the parts on either side of its root in that variable."""
    x, phases = axis.variable, waves(weight, axis.variable).values()
    powers = {node for phase in phases for node in phase.atoms(sp.Pow) if node.has(x)}
    if axis.discrete or len(powers) != 1:
        return None
    (core,) = powers
    line = core.base.args[0] if isinstance(core.base, sp.Abs) else core.base
    slope, y = line.diff(x), sp.Dummy("y", positive=True)
    if not (slope.is_number and core.exp.is_number) or any(p.xreplace({core: y}).diff(y).has(x, y) for p in phases):
        return None
    root, parts = -line.xreplace({x: 0}) / slope, []
    for side in (1, -1):
        near, far = sorted(sp.Max(0, side * (end - root)) for end in (axis.low, axis.high))
        if near != far:
            distance = y ** (1 / core.exp)
            low, high = sorted(sp.oo if end == 0 and core.exp < 0 else end**core.exp for end in (near, far))
            changed = weight.xreplace({line: side * slope * distance, x: root + side * distance})
            if any(sp.expand(phase).diff(y).has(y) for phase in waves(changed, y).values()):
                return None
            parts.append((changed * distance / (y * abs(core.exp)), (Axis(y, low, high),)))
    return parts


def _averaged(
    weight: sp.Expr, axis: Axis, speeds: dict[sp.Expr, sp.Expr], reach: float, digits: int
) -> list[Part] | None:
    """For a polynomial in sines and cosines whose coefficients are powers, logarithms and slow exponentials."""
    x, names = axis.variable, {node: sp.Dummy() for node in speeds}
    hidden = weight.xreplace(names)
    if not all(isinstance(node, sp.sin | sp.cos) for node in speeds) or not hidden.is_polynomial(*names.values()):
        return None
    if any(not isinstance(node, sp.log) and node.has(x) for node in hidden.atoms(sp.Function)):
        return None
    mean, slowest = sp.S.Zero, math.inf
    for exponents, envelope in sp.Poly(hidden, *names.values()).terms():
        product = sp.Mul(*(node**n for node, n in zip(names, exponents, strict=True)))
        for term in sp.Add.make_args(sp.expand(product.rewrite(sp.exp))):
            turns = sp.expand(term.diff(x) / (2 * sp.pi * sp.I * term))
            turns -= sp.floor(turns + sp.S.Half) if axis.discrete else 0
            if turns == 0:
                mean += envelope * sp.re(term.xreplace({x: 0}))
            else:
                slowest = min(slowest, 2 * math.pi * abs(float(turns)))
    depth = math.sqrt((digits + 6) * math.log(10))
    width = math.ceil(max(2 * depth / slowest, 1))
    # The window opens far from every constant of the envelope, where no pole can be near the axis.
    sizes = [abs(float(number)) for number in hidden.atoms(sp.Rational) if number]
    middle = math.ceil(2 * max(reach, *sizes, *(1 / size for size in sizes), 1) + 2 * depth * width)
    near = math.ceil(depth * width)
    window = sp.erfc((middle - abs(x)) / width) / 2
    parts: list[Part] = []
    for low, high in ((middle - near, axis.high), (axis.low, near - middle)):
        if sp.oo in (high, -low):
            parts.append((mean * window, (replace(axis, low=sp.S(low), high=sp.S(high)),)))
    low, high = (sp.sign(end) * (middle + near) if end.is_infinite else end for end in (axis.low, axis.high))
    window = sp.Add(
        *(sp.erfc((middle - side * x) / width) / 2 for side, end in ((-1, axis.low), (1, axis.high)) if end.is_infinite)
    )
    return [*parts, (weight * (1 - window), (replace(axis, low=low, high=high),))] if parts else None
