"""Proofs that a condition, such as "the weight is negative", holds on a null set at most.

Subdivision settles all of a box but the places where a function touches 0 or its terms cancel. In one variable, those
are cut at their simplest point, and each piece is argued: an analytic function that is positive just inside one end,
and does not fall from there, is positive throughout. The same holds after division by a positive term, which rids
the derivative of that term. The sign of the derivative is again a question of this kind.

For exp(x) - 1 - x - x^2/2 on x > 0, subdivision leaves a piece (0, h) and a tail. On both the function starts
positive, and its derivative exp(x) - 1 - x is not negative for the same reason.

A periodic function is examined on one period, and a function of one expression on the range of that.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, attempt, negative
from symz.algebra.cases import Case, explore
from symz.algebra.enclosures import Enclosure
from symz.algebra.formula import TRUE, Atom, Formula, formula
from symz.algebra.kinks import JUMPS
from symz.algebra.relations import relation
from symz.algebra.signs import evident_signs
from symz.asymptotics.approach import Approach
from symz.asymptotics.function_calls import standard
from symz.asymptotics.oscillation import periodic
from symz.core.axes import Axis
from symz.core.logic import all_of
from symz.core.quantified import Every
from symz.core.sign_sets import NEG, POS
from symz.elimination.bisection import Bisection, Box, Sides, as_written, hull, ratios, with_bounds
from symz.existence.one import singular
from symz.existence.one.line import OpenInterval, between_integers
from symz.existence.one.zeros import SearchableInterval, zeros
from symz.weight import Problem

Method = Callable[[sp.Expr], bool]

_MOST_BOXES, _MOST_HALVINGS, _MOST_DERIVATIVES, _MOST_PIECES = 400, 40, 6, 24
_STEPS = 40_000


def never_holds(fault: Boolean, problem: Problem, context: Context) -> bool:
    """Whether `fault` is proved false almost everywhere in the domain, for all parameters that `context` allows.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> never_holds(sp.cos(x) < 1 - x**2 / 2, Problem(sp.S.One, (Axis(x, -sp.oo, sp.oo),)), Context())
    True
    """
    axes = [axis for axis in problem.axes if fault.has(axis.variable)]
    box = hull(fault.free_symbols, problem)
    if len(box) == len(axes) and (len(axes) == 1 or not any(axis.discrete for axis in axes)):
        if _is_excluded(fault, box, _MOST_DERIVATIVES):
            return True
        if not any(end.free_symbols for axis in axes for end in (axis.low, axis.high)):
            return False
    # A single value of a parameter counts, so only arguments that hold at every point will do.
    inside = context.assuming(all_of(*(axis.inside for axis in axes)))
    if _argued(fault, inside, partial(_by_one_argument, box=box, depth=_MOST_DERIVATIVES)):
        return True
    claim = with_bounds(all_of(fault, *(axis.inside for axis in axes)), context)
    return Bisection(claim, hull(claim.free_symbols, problem)).search(_MOST_BOXES) == (None, [])


def by_subdivision(fault: Boolean, problem: Problem) -> bool | None:
    """Whether a strict inequality with no parameters or jumps never holds. None if enclosures alone do not tell."""
    axes = [axis for axis in problem.axes if axis.low.is_number and axis.high.is_number]
    if not isinstance(fault, sp.Lt | sp.Gt) or not fault.free_symbols <= {axis.variable for axis in axes}:
        return None
    if not fault.free_symbols or any(not isinstance(jump, sp.Abs) for jump in fault.atoms(*JUMPS)):
        return None
    point, left = Bisection(fault, hull(fault.free_symbols, problem)).search(_MOST_BOXES, _MOST_HALVINGS)
    return None if left else point is None


def with_proofs(condition: Boolean) -> Boolean:
    """`condition`, with True for each claim about every point of a domain that has no parameters left and is proved."""

    def is_proved(claim: Boolean) -> bool:
        axes, real = [], {}
        while isinstance(claim, Every):
            claim, x, among = claim.args
            if not isinstance(among, sp.Interval | sp.Range) or getattr(among, "step", 1) != 1:
                return False
            real[x] = sp.Dummy(str(x), real=True, integer=isinstance(among, sp.Range) or None)
            axes.append(Axis(real[x], among.inf, among.sup, isinstance(among, sp.Range)))
        return never_holds(~claim.xreplace(real), Problem(sp.S.One, tuple(axes)), Context())

    claims = (claim for claim in condition.atoms(Every) if not claim.free_symbols)
    return condition.xreplace({claim: sp.true for claim in claims if attempt(partial(is_proved, claim), steps=_STEPS)})


def _is_excluded(fault: Boolean, box: Box, depth: int) -> bool:
    """`box` has continuous variables only, or one integer. `depth` limits the derivatives that are taken."""
    if fault is sp.true or fault is sp.false or not box:
        return fault is sp.false
    point, left = Bisection(fault, box).search(_MOST_BOXES * len(box), _MOST_HALVINGS * len(box))
    if point is not None or not left:
        return point is None
    if _argued(fault, _inside(box), partial(_by_one_argument, box=box, depth=depth)):
        return True
    if len(box) > 1:
        return _argued(fault, _inside(box), partial(_by_own_variables, box=box, depth=depth))
    ((x, ends),) = box.items()
    if x.is_integer:
        return all(_on_integers(fault, x, low, high, depth) for low, high in _joined(left, 1, *ends))
    pieces = [{x: piece} for low, high in _joined(left, 0, *ends) for piece in _cut(low, high)]
    return len(pieces) <= _MOST_PIECES and all(
        _argued(fault, _inside(piece), partial(_along_the_line, box=piece, depth=depth)) for piece in pieces
    )


def _inside(box: Box) -> Context:
    return Context().assuming(all_of(*(Axis(x, *ends, bool(x.is_integer)).inside for x, ends in box.items())))


def _argued(fault: Boolean, inside: Context, is_never_negative: Method) -> bool:
    """With denominators cleared the derivatives soon end, but multiplying out may hide the shape. So both are tried."""
    spellings = dict.fromkeys([formula(fault), as_written(fault)])
    return any(attempt(partial(_is_false, claim, inside, is_never_negative), share=0.7) for claim in spellings)


def _is_false(claim: Formula, inside: Context, is_never_negative: Method) -> bool:
    """Whether `claim` is false almost everywhere, because enough of its comparisons are."""
    if not isinstance(claim, Atom):
        return (any if claim.every else all)(_is_false(part, inside, is_never_negative) for part in claim.parts)
    if not inside.possible(relation(*claim)):
        return True
    return claim.mask in (NEG, POS) and is_never_negative(claim.expr if claim.mask == NEG else -claim.expr)


def _by_own_variables(f: sp.Expr, box: Box, depth: int) -> bool:
    own = {x: ends for x, ends in box.items() if f.has(x)}
    return len(own) < len(box) and _is_excluded(negative(f), own, depth)


def _by_one_argument(f: sp.Expr, box: Box, depth: int) -> bool:
    """The variables enter only through the phase of a wave, or through one expression such as x^2 + y^2 or a x."""
    symbols = [x for x in box if f.has(x)]
    if not depth or f.has(*JUMPS) or any(x.is_integer for x in symbols):
        return False
    if len(symbols) == 1:
        wave = periodic(standard(f, *symbols), *symbols) if any(end.is_infinite for end in box[symbols[0]]) else None
        return wave is not None and _is_excluded(negative(wave.profile), {wave.angle: (sp.S.Zero, wave.period)}, depth)
    t = sp.Dummy("t", real=True)
    sums = (each.as_coeff_Add()[1] for each in sp.ordered(f.atoms(sp.Add, sp.Mul)) if each.is_rational_function())
    for u in (each for each in sums if each.has(*symbols) and each.free_symbols == set(symbols)):
        scale, first = sp.Add.make_args(u)[0].as_coeff_Mul()
        if (g := f.subs(first, (t - u + scale * first) / scale)).free_symbols == {t}:
            low, high, _ = Enclosure(u, symbols)([box[x] for x in symbols])
            ends = (_rounded(low.lower().floor()), _rounded(high.upper().ceil()))
            return _is_excluded(negative(g), {t: ends}, depth)
    return False


def _rounded(end: Any) -> sp.Expr:
    return sp.Integer(int(end.unique_fmpz())) if end.is_finite() else sp.oo if end > 0 else -sp.oo


def _on_integers(fault: Boolean, k: sp.Symbol, low: sp.Expr, high: sp.Expr, depth: int) -> bool:
    """The ends are tried one by one. Between them, a continuous function is negative on no null set."""
    for end in (end for end in (low, high) if end.is_finite):
        if Context().possible(fault.xreplace({k: end})):
            return False
    if high - low < 2:
        return True
    t = between_integers(k)

    box = {t: (low, high)}

    def is_never_negative(f: sp.Expr) -> bool:
        def work(case: Case) -> bool:
            return _is_analytic(standard(f, t), SearchableInterval(t, low, high, case)) and _along_the_line(
                f, box, depth
            )

        return _holds(work)

    return _is_false(_relabelled(formula(fault), k, t), _inside(box), is_never_negative)


def _relabelled(claim: Formula, k: sp.Symbol, t: sp.Symbol) -> Formula:
    """`claim` between the integers. A comparison that holds only because k is one is given up."""
    if not isinstance(claim, Atom):
        return claim._replace(parts=tuple(_relabelled(part, k, t) for part in claim.parts))
    is_real = all(power.exp.is_number or evident_signs(power.base) == POS for power in claim.expr.atoms(sp.Pow))
    return Atom(claim.expr.xreplace({k: t}), claim.mask) if is_real else TRUE


def _along_the_line(f: sp.Expr, box: Box, depth: int) -> bool:
    ((x, (low, high)),) = box.items()
    if (f := _inside(box).apply(f)).has(*JUMPS):
        return False
    point, left = Bisection(negative(f), box).search(_MOST_BOXES // 8)
    if point is not None or not left:
        return point is None
    f = standard(f, x)

    def by_zeros(case: Case) -> bool:
        line = SearchableInterval(x, low, high, case)
        pieces = line.cut([*zeros(f, line, 0), *singular.branch_points(f, line)])
        return all(piece.sign_at(f, piece.start) == 1 for piece in pieces)

    def by_slope(case: Case) -> bool:
        line = SearchableInterval(x, low, high, case)
        starts = {side: end for side, end in ((1, line.start), (-1, line.end)) if _is_positive_at(f, line, end)}
        terms = (term for term in f.args if f.is_Add and term.has(x) and line.signs(term) in ({1}, {-1}))
        for g in itertools.chain([f], ratios(f, (min(line.signs(term)) * term for term in terms))) if starts else ():
            rises = (_is_excluded(negative(side * g.diff(x)), box, depth - 1) for side in starts)
            if case.evidently(partial(_is_analytic, g, line)) and any(rises):
                return True
        return False

    return _holds(by_zeros) or (depth > 0 and _holds(by_slope))


def _is_positive_at(f: sp.Expr, line: OpenInterval, end: Approach) -> bool:
    return line.case.evidently(lambda: line.sign_at(f, end) == 1)


def _is_analytic(f: sp.Expr, line: OpenInterval) -> bool:
    return not f.has(*JUMPS) and not [*singular.branch_points(f, line)]


def _holds(work: Callable[[Case], bool]) -> bool:
    return all(found for _, found in explore(work, Context()))


def _joined(boxes: list[Sides], gap: int, first: sp.Expr, last: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Intervals between `first` and `last` that cover the `boxes`. Near neighbours are merged."""
    runs: list[list[Any]] = []
    for low, high in sorted(side for (side,) in boxes):
        while runs and low - runs[-1][1] - gap <= min(runs[-1][1] - runs[-1][0], high - low, abs(low)):
            before = runs.pop()
            low, high = min(low, before[0]), max(high, before[1])
        runs.append([low, high])
    for run in runs:
        low, high = (sp.Rational(end) if math.isfinite(end) else sp.S(end) for end in run)
        if max(low, first) <= min(high, last):
            yield max(low, first), min(high, last)


def _cut(low: sp.Expr, high: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The interval, cut at the points at which a function is most likely to touch 0."""
    fractions = (sp.Rational(sp.floor(low * q / unit) + 1, q) * unit for q in range(1, 13) for unit in (1, sp.pi))
    points = [sp.S.Zero] if low < 0 < high else [] if low.is_infinite or high - low > 1 else fractions
    cut = next((point for point in points if point < high), None)
    return [] if low == high else [(low, high)] if cut is None else [(low, cut), (cut, high)]
