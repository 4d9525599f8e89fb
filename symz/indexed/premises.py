"""What every route takes for granted: a real weight, domains that are not empty, and sums that run forwards."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, nonnegative
from symz.algebra.standins import StandIns
from symz.core.axes import region
from symz.core.domains import Domain, coordinate_domain
from symz.core.errors import NotAWeight
from symz.core.problem import Problem
from symz.core.steps import Step
from symz.elimination.validity import validity, vanishing
from symz.indexed.plates import Limit, Plate, entries
from symz.indexed.state import State, every, said


def checked(state: State) -> State | None:
    """The state with its premises required; None if they cannot hold, or are not conditions on the parameters."""
    found = [_validity(state, _opened(plate)) for plate in state.plates]
    sites = region({sp.Dummy(): coordinate_domain(state.domains[vector]) for vector in state.vectors})
    shape = state.context.reduce(sites.inhabited & sites.distinct & forwards(state.weight))
    weight_if = sp.And(*(requirement for requirement, _ in found))
    requires = shape & weight_if
    if shape is sp.false or requires.has(*state.variables):
        return None
    plain = sp.And(*(part for part in sp.And.make_args(requires) if not part.has(sp.Indexed)))
    proof = said(*(step for _, steps in found for step in steps))
    return replace(state, premises=shape, weight_if=weight_if, proof=proof, assumed=state.assumed & plain)


def forwards(expr: sp.Basic, outer: tuple[Limit, ...] = ()) -> Boolean:
    """That no sum or product in `expr` has a negative number of terms, which the formulas would take at its word."""
    if not isinstance(expr, sp.Sum | sp.Product):
        return sp.And(*(forwards(arg, outer) for arg in expr.args))
    counts: set[sp.Expr] = set()
    for index, low, high in reversed(expr.limits):
        counts |= at_ends(high - low + 1, outer)
        outer = ((index, low, high), *outer)
    return sp.And(*map(nonnegative, counts), forwards(expr.function, outer))


def at_ends(expr: sp.Expr, limits: tuple[Limit, ...]) -> set[sp.Expr]:
    """The values of `expr` with each index at either of its ends, the innermost first."""
    values = {expr}
    for index, low, high in limits:
        values = {value.xreplace({index: end}) for value in values for end in (low, high)}
    return values


def alive(state: State) -> Boolean:
    """That no plate is 0 almost everywhere."""
    bodies: dict[tuple[Limit, ...], sp.Expr] = {}
    for body, limits in map(_opened, state.plates):
        bodies[limits] = bodies.get(limits, sp.S.One) * body
    condition = sp.And(*(_alive(state, Plate(body, limits)) for limits, body in bodies.items()))
    return sp.false if condition.has(*state.variables) else condition


def _alive(state: State, plate: Plate) -> Boolean:
    problem, context, names = _scalar(state, plate)
    vanishes, is_exact = vanishing(problem, context)
    return every(names.reveal(context.reduce(~vanishes)), plate.limits) if is_exact else sp.false


def _validity(state: State, plate: Plate) -> tuple[Boolean, tuple[Step, ...]]:
    """What must hold for one plate to be real and not negative."""
    problem, context, names = _scalar(state, plate)
    try:
        requires, steps = validity(problem, context)
    except NotAWeight as refusal:
        raise NotAWeight(str(refusal), {names.reveal(s): value for s, value in refusal.point.items()}) from None
    return every(names.reveal(requires), plate.limits), tuple(step.mapped(names.reveal) for step in steps)


def _opened(plate: Plate) -> Plate:
    """A plate with the indices of its body too, if that is a product which `plates` left whole."""
    body, limits = plate
    return Plate(body.function, (*map(tuple, body.limits), *limits)) if isinstance(body, sp.Product) else plate


def _scalar(state: State, plate: Plate) -> tuple[Problem, Context, StandIns]:
    """The body of a plate as a problem in which each coordinate is a variable of its own."""
    names = StandIns()
    state.around(plate.body, names)
    domains: dict[sp.Symbol, Domain] = {}
    for key, domain in {**state.domains, **state.held}.items():
        if isinstance(key, sp.IndexedBase):
            domains |= {names.name(entry): coordinate_domain(domain) for entry in entries(plate.body, key)}
        elif isinstance(key, sp.Symbol):
            domains[key] = domain
    used = (limit for limit in plate.limits if limit[0] in plate.body.free_symbols)
    bounds = sp.And(*((index >= low) & (index <= high) for index, low, high in used))
    return region(domains).weighted(names.hide(plate.body)), Context().assuming(state.assumed & bounds), names
