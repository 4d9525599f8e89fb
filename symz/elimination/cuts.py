"""Splitting a total into simpler ones: by cases on the parameters, by terms, and at the kinks of the weight."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import negative, nonpositive, nonzero, positive
from symz.algebra.kinks import KINKS, branches
from symz.core.problem import Axis, Problem
from symz.elimination.factors import Factor, factorize, indicator, product, size
from symz.elimination.finite import has_poles
from symz.elimination.fractions import lowest_terms
from symz.elimination.quadratics import coefficients, degree
from symz.elimination.substitution import changed, parts
from symz.elimination.task import Move, Task, is_line, is_ray, rewriting

_MOST_TERMS, _MOST_KINKS = 64, 7


def parameter_tests(task: Task) -> list[Boolean]:
    """Undecided conditions on the parameters alone that choose between formulas in a factor."""
    kinks = task.problem.weight.atoms(sp.Piecewise)
    tests = {
        test
        for kink in kinks
        if kink.free_symbols & task.variables
        for _, when in kink.args
        for test in when.atoms(sp.Rel)
    }
    return [t for t in sp.ordered(tests) if t.free_symbols.isdisjoint(task.variables) and task.context.holds(t) is None]


def in_case(task: Task, test: Boolean) -> Move:
    """Go on where `test` holds. The search comes back for the rest."""
    weight = task.problem.weight.xreplace({test: sp.true})
    return Move((replace(task.problem, weight=weight),), (), test, final=True)


def by_terms(task: Task) -> Move | None:
    """Multiply out a factor that is a sum of terms of one sign, as in a mixture."""
    sums = {f: terms for f in task.factors if len(f.scope) > 1 and (terms := summands(task, f))}
    if not sums or math.prod(len(terms) ** int(factor.power) for factor, terms in sums.items()) > _MOST_TERMS:
        return None
    factor, terms = next(iter(sums.items()))
    rest = product([*(f for f in task.factors if f != factor), factor._replace(power=factor.power - 1)])
    says = "The factor {factor} is a sum, so the total is the sum of one total for each of its terms."
    problems = [replace(task.problem, weight=term * rest) for term in terms]
    signed = any(-1 in task.inside.signs(term) for term in terms)
    names = {"factor": factor.base}
    return rewriting(task, problems, "linearity", says, names, splits=True, signed=signed)


def at_kink(task: Task) -> Move | None:
    """Cut the domain along a kink, and give each side coordinates in which it is a box again."""
    walls = sorted(dict.fromkeys(_walls(task)), key=lambda wall: (len(wall.free_symbols & task.variables), size(wall)))
    if len(walls) > _MOST_KINKS:
        return None
    return next((move for wall in walls if (move := _across_line(task, wall) or _across_corner(task, wall))), None)


def along_valley(task: Task) -> Move | None:
    """Cut a quadrant along a difference of its variables that the weight is a function of."""
    forms = parts(task.problem.weight, lambda e: e.is_Add and degree(e, task.variables) == 1, task.variables)
    return next(
        (replace(move, changes=1) for form in dict.fromkeys(forms) if (move := _across_corner(task, form))), None
    )


def between_roots(task: Task, axis: Axis) -> Move | None:
    """Stretch to (-1, 1) the interval between the roots of a quadratic, if an indicator confines the variable to it."""
    x, inside = axis.variable, task.inside
    for factor in task.touching[x]:
        gate = _gate(factor)
        if gate is None or degree(gate[0], {x}) != 2:
            continue
        wall, value = gate
        c, b, a = (coefficients(wall, {x}).get(key, sp.S.Zero) for key in ((), (x,), (x, x)))
        if inside.sign(a) != -1:
            continue
        centre, peak = lowest_terms(-b / (2 * a)), lowest_terms(c - b**2 / (4 * a))
        ends = [(end, side) for end, side in ((axis.low, 1), (axis.high, -1)) if not end.is_infinite]
        within = [
            nonpositive(lowest_terms(wall.xreplace({x: end}))) & ~negative(side * (centre - end)) for end, side in ends
        ]
        halved = centre == axis.low and all(inside.holds(test) for test in within[1:])
        if halved or all(inside.assuming(positive(peak)).holds(test) for test in within):
            [u] = task.fresh("uvw")
            radius = sp.sqrt(peak) / sp.sqrt(-a)
            own = value * product(f for f in task.touching[x] if f != factor)
            own = own.replace(
                lambda e: e.is_Add and e.has(x) and not lowest_terms(e / wall).has(x),
                lambda e: lowest_terms(e / wall) * peak * (1 - u**2),
            )
            own = radius * own.xreplace({x: centre + radius * u})
            new = Axis(u, sp.S.Zero if halved else sp.S.NegativeOne, sp.S.One)
            part = task.without([x], _confined(own, peak, u, task), (new,))
            says = "The weight lives between the roots of {wall} in {x}. Substituting {x} = {form} fixes the limits."
            return rewriting(
                task,
                [part],
                "roots",
                says,
                {"wall": wall, "x": x, "form": centre + radius * u},
                splits=True,
                final=True,
            )
    return None


def _confined(weight: sp.Expr, peak: sp.Expr, u: sp.Symbol, task: Task) -> sp.Expr:
    """`weight` where `peak` is positive and 0 elsewhere, with the factors in `u` alone left outside the indicator."""
    inside = task.inside.assuming(positive(peak) & positive(1 - u**2))
    factors = factorize(weight, task.variables | {u}, inside)
    free = [factor for factor in factors if factor.scope == {u} and factor.base.free_symbols <= {u}]
    return product(free) * task.inside.apply(indicator(positive(peak), product(f for f in factors if f not in free)))


def _gate(factor: Factor) -> tuple[sp.Expr, sp.Expr] | None:
    """g and f, if the factor is f where g > 0 and zero where g < 0."""
    base = factor.base
    if factor.power != 1:
        return None
    if isinstance(base, sp.Heaviside):
        return base.args[0], sp.S.One
    if isinstance(base, sp.Piecewise) and len(base.args) == 2 and base.args[1].cond is sp.true:
        (first, test), (second, _) = base.args
        if isinstance(test, sp.Lt | sp.Le | sp.Gt | sp.Ge) and 0 in (first, second):
            return (test.gts - test.lts, first) if second == 0 else (test.lts - test.gts, second)
    return None


def summands(task: Task, factor: Factor) -> tuple[sp.Expr, ...]:
    """The terms of a factor that is a sum, or a whole power of one, if they cannot hide each other's divergence."""
    base = factor.base.rewrite(sp.exp) if isinstance(factor.base, sp.cosh) else factor.base
    if not (base.is_Add and factor.power.is_Integer and factor.power > 0):
        return ()
    if not task.problem.axes:
        return () if any(has_poles(other, task.inside) for other in task.factors) else base.args
    return base.args if all(-1 not in task.inside.signs(term) for term in base.args) else ()


def _walls(task: Task) -> Iterator[sp.Expr]:
    """Expressions at whose zeros the weight changes its formula."""
    for kink in sp.ordered(task.problem.weight.atoms(*KINKS)):
        for test in sp.ordered({test for when, _ in branches(kink) for test in when.atoms(sp.Rel)}):
            wall = test.lhs - test.rhs
            if wall.free_symbols & task.variables and not wall.has(*KINKS) and {-1, 1} <= task.inside.signs(wall):
                yield wall


def _across_line(task: Task, wall: sp.Expr) -> Move | None:
    for axis in sorted(filter(is_line, task.problem.axes), key=lambda axis: len(task.touching[axis.variable])):
        x = axis.variable
        if degree(wall, {x}) == 1 and (x,) in (terms := coefficients(wall, {x})):
            root = -terms.get((), sp.S.Zero) / terms[x,]
            [u] = task.fresh("uvw", positive=True)
            sides = [changed(task, {x: root + side * u}, (Axis(u, sp.S.Zero, sp.oo),), sp.S.One) for side in (1, -1)]
            says = "The weight changes its formula at {x} = {root}. On either side, let {u} be the distance from there."
            valid = task.everywhere(nonzero(terms[x,]))
            return _cut(task, sides, says, {"x": x, "root": root, "u": u}, valid)
    return None


def _across_corner(task: Task, wall: sp.Expr) -> Move | None:
    """Cut where two terms of a linear form that vanishes at the corner of the box are equal and opposite."""
    axes = [axis for axis in task.problem.axes if wall.has(axis.variable)]
    if degree(wall, task.variables) != 1 or any(axis.discrete or axis.low != 0 for axis in axes):
        return None
    terms = coefficients(wall, task.variables)
    signs = {axis: task.context.sign(terms.get((axis.variable,), sp.S.Zero)) for axis in axes}
    if len(terms) != len(axes) or not {1, -1} <= set(signs.values()):
        return None
    first, second = (next(axis for axis in axes if signs[axis] == sign) for sign in (1, -1))
    x, y, ratio = first.variable, second.variable, -terms[second.variable,] / terms[first.variable,]
    [u] = task.fresh("uvw", positive=True)
    if is_ray(first) and is_ray(second):
        ray = (Axis(u, sp.S.Zero, sp.oo),)
        sides = [changed(task, old, ray, sp.S.One) for old in ({x: ratio * y + u}, {y: x / ratio + u})]
        says = "Cut along {x} = {line}. On either side, let {u} be the amount by which the larger exceeds the other."
    elif len(axes) == 2 and first.high == ratio * second.high and not first.high.is_infinite:
        unit = (Axis(u, sp.S.Zero, sp.S.One),)
        sides = [changed(task, {y: u * x / ratio}, unit, x / ratio), changed(task, {x: u * ratio * y}, unit, ratio * y)]
        says = "Cut along {x} = {line}. On either side, let {u} be the ratio of the smaller to the larger."
    else:
        return None
    return _cut(task, sides, says, {"x": x, "line": ratio * y, "u": u}, sp.true)


def _cut(task: Task, sides: list[Problem], says: str, names: dict[str, sp.Expr], valid: Boolean) -> Move:
    settled = [replace(task, problem=side).settled().problem for side in sides]
    alive = [side for side in settled if side.weight != 0]
    if len(alive) == 2 and alive[0] == alive[1]:
        alive = [replace(alive[0], weight=2 * alive[0].weight)]
    return rewriting(task, alive, "cut", says, names, valid_if=valid, splits=True)
