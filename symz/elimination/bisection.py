"""Where a condition may hold in a box, by interval arithmetic and subdivision.

A box on which the enclosures show the condition to be false is dropped, and any other is halved. If none is left, the
condition never holds. What stays behind lies round the points where a function touches 0, and in tails where its
terms cancel.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context
from symz.algebra.budget import spend
from symz.algebra.enclosures import Enclosure, ball, halves
from symz.algebra.formula import Atom, Formula, formula, join
from symz.algebra.relations import RELATIONS
from symz.algebra.signs import evident_signs
from symz.core.logic import all_of
from symz.core.sign_sets import NEG, POS, ZERO
from symz.weight import Problem

Box = Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]]
Sides = tuple[tuple[Any, Any], ...]

_MASKS = {kind: mask for mask, kind in RELATIONS.items()}
_MOST_DIVISORS = 3
# Further out, a tail is left whole.
_REACH = 2**40


class Outcome(NamedTuple):
    """A `point` at which the condition holds, or else the boxes `left` on which it was not ruled out."""

    point: dict[sp.Symbol, sp.Expr] | None
    left: list[Sides]


def hull(symbols: Iterable[sp.Symbol], problem: Problem) -> Box:
    """A box that holds the domain of each variable among `symbols`, and all values of each parameter."""
    ends = {axis.variable: (axis.low, axis.high) for axis in problem.axes}
    box = {}
    for symbol in sorted(symbols, key=sp.default_sort_key):
        signs = evident_signs(symbol)
        least = sp.S.One if symbol.is_integer and not signs & ZERO else sp.S.Zero
        widest = (-sp.oo if signs & NEG else least, sp.oo if signs & POS else -least)
        low, high = (own if own.is_number else far for own, far in zip(ends.get(symbol, widest), widest, strict=True))
        box[symbol] = (low, high)
    return box


def with_bounds(condition: Boolean, context: Context) -> Boolean:
    """`condition`, and what `context` says of its symbols alone."""
    bounds = (part for part in sp.And.make_args(context.condition) if part.free_symbols <= condition.free_symbols)
    return all_of(condition, *bounds)


class Bisection:
    """One condition on one box.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> Bisection(1 / (1 + x**2) < sp.exp(-((x - 2000) ** 2)), {x: (-sp.oo, sp.oo)}).search(500).point
    {x: 2000}
    """

    def __init__(self, condition: Boolean, box: Box) -> None:
        self._symbols = tuple(box)
        # An enclosure depends on how a formula is written, so each spelling gets its turn.
        self._spellings = list(dict.fromkeys([as_written(condition), formula(condition)]))
        found = {atom.expr for claim in self._spellings for atom in _atoms(claim)}
        self._forms = {expr: [Enclosure(form, self._symbols) for form in _of_one_sign(expr)] for expr in found}
        self._start = tuple(_side(symbol, ball(low), ball(high)) for symbol, (low, high) in box.items())

    def search(self, most: int, depth: int = 200) -> Outcome:
        """Look at up to `most` boxes, the largest first, and halve none more than `depth` times."""
        pending, left = deque([(self._start, 0)]), []
        for _ in range(most):
            if not pending:
                break
            sides, level = pending.popleft()
            if self._truth(sides) is False:
                continue
            cuts = [_cut(symbol, *side) for symbol, side in zip(self._symbols, sides, strict=True)]
            if self._truth(tuple((cut, cut) for cut in cuts)):
                return Outcome(self._simplified(cuts), [])
            order = [(level + k) % len(sides) for k in range(len(sides))]
            k = next((k for k in order if _can_halve(self._symbols[k], cuts[k], *sides[k])), None)
            if k is None or level >= depth:
                left.append(sides)
                continue
            (low, high), gap = sides[k], int(bool(self._symbols[k].is_integer))
            for half in ((low, cuts[k]), (cuts[k] + gap, high)):
                pending.append(((*sides[:k], half, *sides[k + 1 :]), level + 1))
        return Outcome(None, left + [sides for sides, _ in pending])

    def _simplified(self, point: list[Any]) -> dict[sp.Symbol, sp.Expr]:
        """A point near this one, with as few digits as keep the condition true."""
        shorter = ([sp.Rational(f"{value:.{digits}g}") for value in point] for digits in range(1, 18))
        for values in shorter:
            sides = tuple((value, value) for value in values)
            if all(low < v < high for v, (low, high) in zip(values, self._start, strict=True)) and self._truth(sides):
                return dict(zip(self._symbols, values, strict=True))
        return dict(zip(self._symbols, map(sp.Rational, point), strict=True))

    def _truth(self, sides: Sides) -> bool | None:
        """True or False if the condition is so throughout the box."""
        signs: dict[sp.Expr, tuple[int, bool]] = {}

        def truth(claim: Formula) -> bool | None:
            if isinstance(claim, Atom):
                if claim.expr not in signs:
                    signs[claim.expr] = self._signs(claim.expr, sides)
                mask, is_real = signs[claim.expr]
                return False if not mask & claim.mask else (is_real and not mask & ~claim.mask) or None
            found: bool | None = claim.every
            for part in map(truth, claim.parts):
                if part is (not claim.every):
                    return part
                found = None if part is None else found
            return found

        return next((found for found in map(truth, self._spellings) if found is not None), None)

    def _signs(self, expr: sp.Expr, sides: Sides) -> tuple[int, bool]:
        """The signs that `expr` may take on the box, and whether it is real there."""
        mask, is_real = NEG | ZERO | POS, False
        for form in self._forms[expr]:
            spend(len(form.operations) / 5)
            low, high, real = form(sides)
            mask &= (NEG if low < 0 else 0) | (ZERO if low <= 0 <= high else 0) | (POS if high > 0 else 0)
            is_real |= real
            if mask in (NEG, POS):
                break
        return mask, is_real


def ratios(total: sp.Expr, divisors: Iterable[sp.Expr]) -> Iterator[sp.Expr]:
    """`total` divided term by term by each of the `divisors`, with what cancels cancelled."""
    for divisor in divisors:
        yield sp.Add(*(sp.powsimp(term / divisor, combine="exp") for term in sp.Add.make_args(total)))


def _of_one_sign(expr: sp.Expr) -> list[sp.Expr]:
    """`expr` and some positive multiples of it. Terms that vanish together in a tail have a ratio that need not."""
    terms = (term.as_coeff_Mul()[1] for term in expr.args if expr.is_Add and not term.is_number)
    divisors = [term for term in terms if evident_signs(term) == POS and _is_everywhere_finite(term)]
    return [expr, *ratios(expr, divisors[:_MOST_DIVISORS])]


def _is_everywhere_finite(term: sp.Expr) -> bool:
    return all(evident_signs(power.base) == POS for power in term.atoms(sp.Pow) if not power.exp.is_positive)


def as_written(condition: Boolean) -> Formula:
    """`condition` with nothing multiplied out."""
    if isinstance(condition, sp.And | sp.Or):
        return join(isinstance(condition, sp.And), map(as_written, condition.args))
    if type(condition) in _MASKS:
        return Atom(condition.lhs - condition.rhs, _MASKS[type(condition)])
    return formula(condition)


def _atoms(claim: Formula) -> Iterator[Atom]:
    return iter([claim]) if isinstance(claim, Atom) else (atom for part in claim.parts for atom in _atoms(part))


def _side(symbol: sp.Symbol, low: Any, high: Any) -> tuple[Any, Any]:
    """Floats, or integers for an integer, that hold the interval between two balls."""
    return -_above(symbol, -low), _above(symbol, high)


def _above(symbol: sp.Symbol, end: Any) -> Any:
    value = float(end.upper())
    if not math.isfinite(value):
        return math.inf
    value = value if end <= value else math.nextafter(value, math.inf)
    return math.floor(value) if symbol.is_integer else value


def _cut(symbol: sp.Symbol, low: Any, high: Any) -> Any:
    if low == high:
        return low
    middle = halves(float(low), float(high))[0][1]
    return max(low, min(math.floor(middle), high - 1)) if symbol.is_integer else middle


def _can_halve(symbol: sp.Symbol, cut: Any, low: Any, high: Any) -> bool:
    return abs(cut) <= _REACH and bool(low < high if symbol.is_integer else low < cut < high)
