"""Removing the vectors of a model one after another."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context
from symz.algebra.kinks import KINKS
from symz.algebra.signs import POS, ZERO, evident_signs
from symz.algebra.standins import StandIns
from symz.core.axes import region
from symz.core.domains import OneHot, Power, Simplex, state_count
from symz.core.errors import NotAWeight
from symz.core.quantified import VectorTotal
from symz.core.steps import Proof, Step
from symz.elimination.validity import validity
from symz.indexed.chains import chained
from symz.indexed.counts import by_count, by_radius, one_hot
from symz.indexed.matrices import gaussian
from symz.indexed.plates import Plate, entries
from symz.indexed.sites import dirichlet, independent
from symz.indexed.state import State, base_set, every, said

ROUTES = (independent, one_hot, dirichlet, chained, by_count, gaussian, by_radius)
_ENTIRE = (sp.exp, sp.cosh, sp.sinh, sp.tanh, sp.cos, sp.sin, sp.erf, sp.erfc, *KINKS)


def collapse(state: State) -> State | None:
    """A state with scalar variables only, in whose weight they stand outside all sums where they can."""
    checked = [_validity(state, plate) for plate in state.plates]
    requires = sp.And(*(requirement for requirement, _ in checked))
    proof = Proof(sp.true, sp.false, tuple(step for _, steps in checked for step in steps))
    plain = sp.And(*(part for part in sp.And.make_args(requires) if not part.has(sp.Indexed)))
    current: State | None = replace(state, requires=requires, proof=proof, assumed=state.assumed & plain)
    while current is not None and current.vectors:
        if current.proof.finite_if == sp.false:
            return replace(current, weight=sp.S.One, domains={})
        # Integrals go first: a finite sum that is left over is finite, while an integral left over is open.
        vectors = sorted(current.vectors, key=lambda vector, now=current: _is_finite(now, vector))
        tries = (route(current, vector) for vector in vectors for route in ROUTES)
        current = next(filter(None, tries), None) or _left_standing(current, vectors[0])
    return current and _with_spread(_without_indices(replace(current, weight=current.split()[1])))


def _validity(state: State, plate: Plate) -> tuple[Boolean, tuple[Step, ...]]:
    """What must hold for one plate to be real and not negative."""
    if isinstance(plate.body, sp.Product):
        plate = Plate(plate.body.function, tuple(map(tuple, plate.body.limits)))
    names, domains = StandIns(), {}
    state.around(plate.body, names)
    for key, domain in {**state.domains, **state.held}.items():
        if isinstance(key, sp.IndexedBase):
            each = (
                domain.base
                if isinstance(domain, Power)
                else sp.FiniteSet(0, 1)
                if isinstance(domain, OneHot)
                else sp.Interval(0, 1)
            )
            domains |= {names.name(entry): each for entry in entries(plate.body, key)}
        elif isinstance(key, sp.Symbol):
            domains[key] = domain
    bounds = sp.And(
        *((index >= low) & (index <= high) for index, low, high in plate.limits if index in plate.body.free_symbols)
    )
    try:
        requires, steps = validity(
            region(domains).weighted(names.hide(plate.body)), Context().assuming(state.assumed & bounds)
        )
    except NotAWeight as refusal:
        raise NotAWeight(str(refusal), {names.reveal(s): value for s, value in refusal.point.items()}) from None
    return every(names.reveal(requires), plate.limits), tuple(step.mapped(names.reveal) for step in steps)


def _is_finite(state: State, vector: sp.IndexedBase) -> bool:
    domain = state.domains[vector]
    return not isinstance(domain, Simplex) and (isinstance(domain, OneHot) or state_count(domain.base) is not None)


def _left_standing(state: State, vector: sp.IndexedBase) -> State | None:
    """Keep the sum over a finite vector as it is: finitely many finite terms have a finite total."""
    domain = state.domains[vector]
    outside, inside = state.split()[1].as_independent(vector, as_Add=False)
    is_plain = isinstance(domain, Power) and _is_finite(state, vector) and not state.asked.has(vector)
    if not (is_plain and _has_finite_terms(inside, vector)):
        return None
    value = VectorTotal(inside, vector, base_set(domain.base), domain.size)
    return state.after([vector], outside * value, {}, _finite_sum(value, vector))


def _without_indices(state: State) -> State:
    """A variable that picks an entry, as k does in b[k], stays as the index of a finite sum."""
    for name, domain in state.domains.items():
        picks = isinstance(name, sp.Symbol) and any(entry.has(name) for entry in state.weight.atoms(sp.Indexed))
        if picks and isinstance(domain, sp.Range) and not domain.has(sp.oo, -sp.oo) and domain.step == 1:
            outside, term = state.weight.as_independent(name, as_Add=False)
            if _has_finite_terms(term, name) and not state.asked.has(name):
                value = sp.Sum(term, (name, domain.start, domain.stop - 1))
                return _without_indices(state.after([name], outside * value, {}, _finite_sum(value, name)))
    return state


def _has_finite_terms(term: sp.Expr, variable: sp.Basic) -> bool:
    powers = (power for power in term.atoms(sp.Pow) if power.base.has(variable))
    calls = (call for call in term.atoms(sp.Function) if call.has(variable))
    has_pole = any(evident_signs(power.base) & ZERO and not power.exp.is_nonnegative for power in powers)
    return not has_pole and all(
        isinstance(f, _ENTIRE) or evident_signs(f.args[-1]) == POS and isinstance(f, sp.log) for f in calls
    )


def _finite_sum(value: sp.Expr, variable: sp.Basic) -> Proof:
    says = "The sum over {x} has finitely many terms, each finite; no closed form was found for it."
    return said(Step("finite-sum", says, None, value, {"x": variable}, shows="finite"))


def _with_spread(state: State) -> State:
    """Write a sum of squares through the spread about the mean, which is 0 for one observation and never negative."""
    names = StandIns()
    sums = {names.name(total): total for total in sorted(state.weight.atoms(sp.Sum), key=sp.default_sort_key)}
    for symbol, squares in sums.items():
        term, power = squares.function.as_base_exp()
        if power != 2 or len(squares.limits) != 1 or squares.has(*state.moving):
            continue
        plain = sums.get(names.name(sp.Sum(term, *squares.limits)))
        if plain is not None:
            index, low, high = squares.limits[0]
            other = sp.Symbol(f"{index.name}_", **index.assumptions0)
            count = high - low + 1
            spread = sp.Sum((term - plain.xreplace({plain.variables[0]: other}) / count) ** 2, *squares.limits)
            weight = names.reveal(names.hide(state.weight).xreplace({symbol: spread + plain**2 / count}))
            says = "A sum of squares is the spread about the mean plus the square of the mean."
            step = Step("spread", says, squares, spread + plain**2 / count)
            state = state.after(
                [],
                weight,
                {},
                said(step),
                facts=(count > 1) | sp.Eq(spread, 0),
                implied={**state.implied, spread > 0: count > 1},
            )
    return state
