"""Chains and rings, in which each coordinate meets only the next: by peeling off the ends, or by transfer matrix."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import cmp_to_key
from typing import NamedTuple

import sympy as sp

from symz.algebra import Context, nonnegative
from symz.algebra.signs import POS, evident_signs
from symz.algebra.standins import StandIns
from symz.core.domains import Power, Scalar, state_count, states
from symz.core.steps import Proof, Step
from symz.indexed.plates import Plate, entries, product_over
from symz.indexed.sites import free_index, over_sites, site_total
from symz.indexed.state import State, added
from symz.indexed.transfer import Spectrum, spectrum

_MOST_STATES = 12


class Chain(NamedTuple):
    """The weight is rest * prod(site(i), i = 1..n) * prod(bond(i), i = 1..n-1), with bond(n) too on a ring."""

    vector: sp.IndexedBase
    index: sp.Symbol
    site: sp.Expr
    bond: sp.Expr
    rest: sp.Expr
    is_ring: bool
    pins: list[sp.Expr]

    def between(self, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        return self.bond.xreplace({self.vector[self.index]: left, self.vector[self.index + 1]: right})

    def on(self, value: sp.Expr) -> sp.Expr:
        return self.site.xreplace({self.vector[self.index]: value})


def chained(state: State, vector: sp.IndexedBase) -> State | None:
    domain = state.domains[vector]
    chain = _chain_of(state, vector, domain.size) if isinstance(domain, Power) else None
    if chain is None:
        return None
    routes = (_by_transfer_matrix, _peeled, _potts_ring)
    return next(filter(None, (route(state, chain, domain.base, domain.size) for route in routes)), None)


def _chain_of(state: State, vector: sp.IndexedBase, size: sp.Expr) -> Chain | None:
    mine, rest = state.split(vector)
    index = free_index(state, mine, [vector])
    here, after = vector[index], vector[index + 1]
    site, bond = sp.S.One, sp.S.One
    for plate in mine:
        if len(plate.limits) != 1:
            return None
        own, low, high = plate.limits[0]
        wrapped = vector[sp.Mod(own, size) + 1]
        if plate.body.has(wrapped) and (low, high) == (1, size):
            rest *= plate.body.xreplace({wrapped: vector[1]}).xreplace({own: size})
            plate = Plate(plate.body.xreplace({wrapped: vector[own + 1]}), ((own, low, high - 1),))
        moved = plate.reindexed(own + 1 - low, index)
        found = set(entries(moved.body, vector)) if moved else {None}
        if moved and moved.limits[0][2] == size and found == {here}:
            site *= moved.body
        elif moved and moved.limits[0][2] == size - 1 and found <= {here, after}:
            bond *= moved.body
        else:
            return None
    opened = sp.powsimp(sp.expand_power_exp(rest / bond.xreplace({after: vector[1]}).xreplace({index: size})))
    is_ring = rest.has(vector[1]) and rest.has(vector[size]) and not opened.has(vector[1], vector[size])
    pins = state.pins(opened if is_ring else rest, vector)
    return None if pins is None else Chain(vector, index, site, bond, opened if is_ring else rest, is_ring, pins)


def _peeled(state: State, chain: Chain, base: Scalar, size: sp.Expr) -> State | None:
    """If the total over a coordinate does not depend on the one before it, the chain comes apart from its end."""
    x, index = chain.vector, chain.index
    if chain.is_ring or set(chain.pins) - {1}:
        return None
    solved = site_total(state, chain.bond * chain.site.xreplace({index: index + 1}), {x[index + 1]: base})
    if solved is None:
        return None
    value = solved.value
    if value.has(x) and state_count(base) is not None:
        values = {sp.expand(value.xreplace({x[index]: each})) for each in states(base)}
        value = value.xreplace({x[index]: states(base)[-1]}) if len(values) == 1 else value
    if value.has(x) or (solved.proof.finite_if != sp.true and size.is_Integer and size == 1):
        return None
    limit = (index, sp.S.One, size - 1)
    says = "The total over {last} is the same whatever {before} is, so the chain comes apart from its far end."
    step = Step("peel-chain", says, None, value, {"last": x[index + 1], "before": x[index]})
    weight = chain.rest * chain.site.xreplace({index: 1}) * product_over(value, limit, state.variables, state.context)
    proof = over_sites(solved.proof, limit, step)
    # With one coordinate there is no bond, and so no condition on it.
    proof = (
        Proof(proof.finite_if | sp.Eq(size, 1), proof.infinite_if & (size > 1), proof.steps)
        if solved.proof.finite_if != sp.true
        else proof
    )
    return state.after([x], weight, {x[1]: base}, proof)


def _potts_ring(state: State, chain: Chain, base: Scalar, size: sp.Expr) -> State | None:
    """A bond that only tells equal from unequal has two eigenvalues, however many states there are."""
    x, index = chain.vector, chain.index
    same = sp.KroneckerDelta(x[index], x[index + 1])
    equal, unequal = (chain.bond.xreplace({same: value}) for value in (sp.S.One, sp.S.Zero))
    if (
        chain.pins
        or chain.site != 1
        or sp.Tuple(equal, unequal).has(index)
        or not isinstance(base, sp.Range)
        or base.step != 1
    ):
        return None
    count = base.stop - base.start
    large, small = equal + (count - 1) * unequal, equal - unequal
    value = large**size + (count - 1) * small**size if chain.is_ring else count * large ** (size - 1)
    says = "The transfer matrix has the eigenvalue {large} once, and {small} on every vector whose entries add up to 0."
    step = Step("transfer-matrix", says, None, value, {"large": large, "small": small})
    growth = {value: large} if evident_signs(equal) == evident_signs(unequal) == POS else {}
    return state.after([x], chain.rest * value, {}, added(step), requires=count > 0, growth=growth)


def _by_transfer_matrix(state: State, chain: Chain, base: Scalar, size: sp.Expr) -> State | None:
    if not 0 < (state_count(base) or 0) <= _MOST_STATES:
        return None
    values, names = states(base), StandIns()
    cells = [[chain.between(a, b) * chain.on(b) for b in values] for a in values]
    if sp.Tuple(*itertools.chain(*cells)).has(chain.index, sp.zoo, sp.nan, sp.oo):
        return None
    matrix = sp.Matrix([[names.hide(cell) for cell in row] for row in cells])
    start, ones, units = (
        sp.Matrix([names.hide(chain.on(b)) for b in values]),
        sp.ones(len(values), 1),
        sp.eye(len(values)),
    )
    roots: list[sp.Expr] = []

    def power(ends: tuple[sp.Matrix, sp.Matrix] | None, times: sp.Expr) -> sp.Expr:
        found: Spectrum | None = spectrum(matrix, ends, state.context)
        if found is None:
            raised = sp.MatPow(sp.ImmutableMatrix(matrix), times)
            return sp.Trace(raised if ends is None else sp.MatMul(sp.ImmutableMatrix(ends[1] * ends[0].T), raised))
        roots.extend(root for _, root in found)
        return sp.Add(*(scale * root**times for scale, root in found))

    if not chain.pins:
        value = names.reveal(power(None, size) if chain.is_ring else power((start, ones), size - 1))
        # By Perron's theorem the largest eigenvalue of a positive matrix is simple and is seen by positive ends.
        is_positive = roots and all(evident_signs(cell) == POS for cell in matrix)
        growth = {value: names.reveal(_largest(roots, state.context))} if is_positive else {}
        steps = _steps(chain, names.reveal(sp.ImmutableMatrix(matrix)), [*map(names.reveal, roots)], size, value)
        return state.after([chain.vector], chain.rest * value, {}, added(*steps), growth=growth)
    known = state.context.assuming(sp.And(*((pin >= 1) & (pin <= size) for pin in chain.pins)))
    pins = sorted(
        chain.pins, key=cmp_to_key(lambda a, b: known.holds(a >= b) is True or -(known.holds(a <= b) is True))
    )
    x, weight = chain.vector, sp.S.One
    links = [*itertools.pairwise(pins), *([(pins[-1], pins[0] + size)] if chain.is_ring else [])]
    for (a, b), (_, target) in zip(links, itertools.pairwise([*pins, pins[0]]), strict=False):
        gap = b - a
        weight *= _listed(values, [x[a], x[target]], lambda r, c, gap=gap: power((units[:, r], units[:, c]), gap))
    if not chain.is_ring:
        weight *= _listed(values, [x[pins[0]]], lambda c: power((start, units[:, c]), pins[0] - 1))
        weight *= _listed(values, [x[pins[-1]]], lambda r: power((units[:, r], ones), size - pins[-1]))
    steps = _steps(
        chain, names.reveal(sp.ImmutableMatrix(matrix)), [*map(names.reveal, dict.fromkeys(roots))], size, None
    )
    order = known.reduce(sp.And(*(nonnegative(b - a) for a, b in itertools.pairwise(pins))))
    return state.after(
        [x], chain.rest * names.reveal(weight), {x[pin]: base for pin in pins}, added(*steps), requires=order
    )


def _listed(values: tuple[sp.Expr, ...], entries: list[sp.Expr], cell: Callable[..., sp.Expr]) -> sp.Expr:
    """A formula in the coordinates `entries` that is `cell(row, column)` at their numbered states."""
    terms = []
    for numbers in itertools.product(range(len(values)), repeat=len(entries)):
        picks = (sp.KroneckerDelta(entry, values[k]) for entry, k in zip(entries, numbers, strict=True))
        terms.append(cell(*numbers) * sp.Mul(*picks))
    return sp.Add(*terms)


def _largest(roots: list[sp.Expr], context: Context) -> sp.Expr:
    for root in roots:
        if all(context.holds(nonnegative(sp.expand((root - other).rewrite(sp.exp)))) for other in roots):
            return root
    return sp.Max(*roots)


def _steps(
    chain: Chain, matrix: sp.MatrixBase, roots: list[sp.Expr], size: sp.Expr, value: sp.Expr | None
) -> list[Step]:
    says = "Summing over one coordinate after another multiplies by the transfer matrix {T}, "
    says += (
        "and closing the ring takes the trace of its power {n}." if chain.is_ring else "once for each of the {n} bonds."
    )
    steps = [Step("transfer-matrix", says, names={"T": matrix, "n": size if chain.is_ring else size - 1})]
    if roots:
        steps.append(
            Step(
                "eigenvalues",
                "Its powers are sums of powers of its eigenvalues; here only {roots} can appear.",
                None,
                value,
                {"roots": roots},
            )
        )
    return steps
