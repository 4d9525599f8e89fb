"""A half-line on which the weight jumps or kinks periodically: integrate over one cell, then sum over the cells."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import sympy as sp
from sympy import S, oo

from symz.algebra import positive
from symz.algebra.derivatives import derivative
from symz.algebra.kinks import STAIRS
from symz.algebra.rational import factored, flat
from symz.algebra.terms import by_degree, depends, is_natural, linear, occurrences, terms
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site, Span
from symz.closed_forms.values.laurent import coefficient
from symz.closed_forms.values.lerch_series import lerch
from symz.core.axes import Axis
from symz.core.construct import add, replaced
from symz.core.logic import all_of
from symz.core.subexpressions import atoms, has


@rule(Priority.KINKED, over=Span.HALF_LINE | Span.RIGHT_TAIL, having=(sp.sin, sp.cos, *STAIRS))
def damped_periodic(site: Site) -> Found | None:
    """exp(-r*x) times a function of period p: each cell is exp(-r*p) times the one before."""
    x, low = site.x, site.axis.low
    form = site.form
    lines = [linear(f.args[0], x) for f in occurrences(site.expr, x, sp.sin, sp.cos, *STAIRS)]
    is_plain = all(is_natural(power) and not has(base, sp.Abs, sp.Max, *STAIRS) for base, power in form.factors.items())
    if not lines or not lines[0] or (is_plain and form.rates(1)) or not lines[0][1].is_number:
        return None
    for period in [k / abs(lines[0][1]) for k in ((1,) if has(site.expr, *STAIRS) else (sp.pi, 2 * sp.pi))]:
        shifted = replaced(site.expr, {x: x + period}).replace(
            lambda f: isinstance(f, (sp.sin, sp.cos, *STAIRS)), sp.expand_mul
        )
        quotient = site.read(shifted / site.expr)
        if quotient.powers or quotient.exponent:
            continue
        cell = site.to("cell", site.expr, Axis(x, low, low + period))
        ratio = quotient.constant
        if (found := cell.solve()) is None:
            return None
        says = "Each cell of length {period} has {ratio} times the mass of the one before: a geometric series."
        converges = ratio < 1 if quotient.scale != 1 else quotient.offset < 0
        answer = site.found(
            "cells",
            says,
            found.value / (1 - ratio),
            [Need(all_of(converges, found.finite_if))],
            period=period,
            ratio=ratio,
        )
        return answer.after(*found.sufficient().steps)
    return None


@rule(Priority.KINKED, over=Span.HALF_LINE | Span.RIGHT_TAIL, having=STAIRS)
def endless_staircase(site: Site) -> Found | None:
    return _staircase(site)


@rule(Priority.ELEMENTARY, over=Span.BOUNDED, having=STAIRS)
def long_staircase(site: Site) -> Found | None:
    """A bounded range of too many steps to cut it at each."""
    return _staircase(site)


def _staircase(site: Site) -> Found | None:
    """A weight that depends on floor(y) for one linear y: a sum over n = floor(y) of integrals over n < y < n + 1."""
    x, (low, high) = site.x, site.ends
    steps = occurrences(site.expr, x, *STAIRS)
    if not steps or not (line := linear(steps[0].args[0], x)) or not line[1].is_number:
        return None
    sign = sp.sign(line[1])
    y, n, t = flat(sign * steps[0].args[0]), site.symbol("nkmj", integer=True), site.symbol()
    images = {}
    for step in steps:
        direction = factored(derivative(step.args[0], x) / derivative(y, x))
        offset = flat(step.args[0] - direction * y)
        if direction not in (1, -1) or not offset.is_Integer:
            return None
        below = (n if direction == 1 else -n - 1) + offset
        images[step] = {sp.floor: below, sp.ceiling: below + 1, sp.frac: step.args[0] - below}[step.func]
    start, stop = site.at(y, low), oo if high is oo else site.at(y, high)
    if not start.is_integer or not (stop is oo or stop.is_integer):
        return _with_whole_steps(site, y, start, stop)
    weight = replaced(replaced(site.expr, images), {x: (sign * t - line[0]) / line[1]}) / abs(line[1])
    found = _powers_and_floors(site, weight, t, n, start) if high is oo else None
    return found or _cell_by_cell(site, weight, t, Axis(n, start, stop - 1, discrete=True))


def _with_whole_steps(site: Site, y: sp.Expr, start: sp.Expr, stop: sp.Expr) -> Found | None:
    """Cut off the broken steps at the ends, where the linear function `y` runs from `start` to `stop`."""
    broken = [
        (end, whole) for end, whole in ((start, sp.ceiling), (stop, sp.floor)) if end is not oo and not end.is_integer
    ]
    if "broken-steps" in site.trail or not all(end.is_number for end, _ in broken):
        return None
    cuts = [(whole(end) - site.at(y, S.Zero)) / derivative(y, site.x) for end, whole in broken]
    ends = [site.axis.low, *cuts, site.axis.high]
    if not site.knows(*(positive(high - low) for low, high in pairwise(ends) if high is not oo)):
        return None
    parts = [site.to("broken-steps", site.expr, Axis(site.x, low, high)) for low, high in pairwise(ends)]
    return site.split("pieces", "Cut the range at {cuts}, to leave whole steps.", parts, disjoint=True, cuts=cuts)


def _cell_by_cell(site: Site, weight: sp.Expr, t: sp.Symbol, cells: Axis) -> Found | None:
    n, context = cells.variable, site.context.assuming(cells.inside)
    inner = replace(site.to("cell", weight, Axis(t, n, n + 1)), context=context).solve()
    if inner is None or context.holds(inner.finite_if) is not True or site.standing != "positive":
        return None
    mass = inner.value
    for piece in atoms(mass, sp.Piecewise):
        if any(depends(when, n) for _, when in piece.args):
            return None
        mass = replaced(mass, {piece: next(value for value, when in piece.args if site.holds(when))})
    return site.rewrite("cells", "Integrate over each step of the staircase, and sum over the steps.", mass, cells)


def _powers_and_floors(site: Site, weight: sp.Expr, t: sp.Symbol, n: sp.Symbol, start: sp.Expr) -> Found | None:
    """Powers of t times a polynomial in n: summing by parts leaves zeta functions, continued to where it converges."""
    plain = sp.Symbol(t.name, positive=True)
    parts = terms(replaced(weight, {t: plain}), plain, True)
    powers = by_degree(parts)
    if not powers or not start.is_positive or not all(value.is_polynomial(n) for value in powers.values()):
        return None
    epsilon, continued = sp.Dummy("epsilon", real=True), S.Zero
    for degree, height in powers.items():
        shape = degree + 1 + epsilon
        jumps = by_degree(terms(sp.expand(height - replaced(height, {n: n - 1})), n)) or {}
        later = (size * lerch(site, S.One, -shape - k, S.One) for k, size in jumps.items())
        earlier = (size * S(m) ** (shape + k) for k, size in jumps.items() for m in range(1, start + 1))
        continued -= (replaced(height, {n: start}) * start**shape + add(*later) - add(*earlier)) / shape
    proof = site.convergence()
    if not start.is_Integer or not site.context.possible(proof.finite_if):
        return None
    if (value := coefficient(site.assuming(proof.finite_if), continued, epsilon, 0)) is None:
        return None
    says = "Integrate over each step of the staircase and sum by parts: the jumps add up to a zeta function."
    step = replace(site.step("cells", says, value, proof.finite_if), shows="finite")
    return Found(value, proof.finite_if, proof.infinite_if, (*proof.steps, step), sharp=False)
