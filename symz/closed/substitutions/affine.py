"""Move the origin to where the weight has its natural centre, and fold a range that reaches both sides of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import sympy as sp
from sympy import S, oo

from symz.algebra import nonnegative
from symz.closed.rules import Stage, rule
from symz.closed.site import Found, Site
from symz.closed.terms import coefficients, depends, factored, flat, linear, size
from symz.core.problem import Axis

MOST_CENTRES = 4


@rule(Stage.RECENTRE, quick=True)
def fold(site: Site) -> Found | None:
    """Bring a range about the origin to its positive side."""
    x, (low, high) = site.x, site.ends
    if site.radial or "fold" in site.trail[-1:] or not (_is_centred(site) or "shift" in site.trail[-1:]):
        return None
    t = site.symbol(positive=True)
    right, left = site.weight.xreplace({x: t}), site.weight.xreplace({x: -t})
    if site.sign(high) <= 0:
        return site.substitute("fold", -x, left, Axis(t, -high, -low))
    if site.sign(low) >= 0:
        return None
    halves = [site.to("fold", right, Axis(t, S.Zero, high)), site.to("fold", left, Axis(t, S.Zero, -low))]
    if flat(low + high) in (0, S.NaN) and halves[0].form == halves[1].form:
        says = "The weight is even in {x}, so take twice the positive half."
        return site.rewrite("fold", says, 2 * right, halves[0].axis)
    return site.split("fold", "Cut the range at {x} = 0 and reflect the negative part.", halves, disjoint=True)


@rule(Stage.RECENTRE, quick=True)
def shift(site: Site) -> Found | None:
    if "shift" in site.trail[-2:]:
        return None
    for line in _lines(site)[:MOST_CENTRES]:
        intercept, slope = linear(line, site.x) or (S.Zero, S.One)
        if site.vanishes(slope):
            continue
        low, high = (end if end.is_infinite else factored(end + intercept / slope) for end in site.ends)
        scale = abs(slope) if slope.is_number and site.weight.has(line) else S.One
        is_left = high != oo and site.knows(nonnegative(-high))
        low, high, scale = (-high * scale, -low * scale, -scale) if is_left else (low * scale, high * scale, scale)
        t = site.symbol(positive=True) if low != -oo and site.knows(nonnegative(low)) else site.symbol()
        centre = factored(-intercept / slope)
        weight = site.weight.xreplace({site.x: t / scale + centre}) / abs(scale)
        low, high = (end if not end.is_infinite else oo * side for side, end in ((-1, low), (1, high)))
        if found := site.substitute("shift", scale * (site.x - centre), weight, Axis(t, low, high)):
            return found
    return None


def _is_centred(site: Site) -> bool:
    """Whether the origin is as good a centre as any."""
    votes = _votes(site)
    return not votes or votes[S.Zero] == max(votes.values())


def _lines(site: Site) -> list[sp.Expr]:
    """Linear functions whose zero is a candidate centre, the likeliest first."""
    by_root = {}
    for line in [*_inner_lines(site.weight, site.x), *(site.x - end for end in site.ends if not end.is_infinite)]:
        if (root := _root(line, site.x)) != 0:
            by_root.setdefault(root, line)
    votes = _votes(site)
    return [by_root[root] for root in sorted(by_root, key=lambda root: (-votes[root], size(root)))]


def _votes(site: Site) -> Counter[sp.Expr]:
    return Counter(_root(line, site.x) for line in _inner_lines(site.weight, site.x))


def _root(line: sp.Expr, x: sp.Symbol) -> sp.Expr:
    intercept, slope = linear(line, x) or (S.Zero, S.One)
    return factored(-intercept / slope)


def _inner_lines(expr: sp.Expr, x: sp.Symbol, is_inner: bool = True) -> Iterator[sp.Expr]:
    """The linear functions to which `expr` applies a power or a function, and the axes of its parabolas."""
    if not depends(expr, x) or not isinstance(expr, sp.Expr):
        return
    polynomial = coefficients(expr, x, 8) or []
    if len(polynomial) == 2:
        yield from [expr] * is_inner
        return
    for part in expr.args:
        is_exponent = isinstance(expr, sp.exp) or (expr.is_Pow and part is expr.exp)
        yield from _inner_lines(part, x, not (expr.is_Add or is_exponent) and (is_inner or not expr.is_Mul))
    if len(polynomial) > 2 and expr.is_Add:
        yield (len(polynomial) - 1) * polynomial[-1] * x + polynomial[-2]
