"""A weight as seen from far away: an exponential rate in each direction, walls, and powers of linear forms."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import sympy as sp

from symz.algebra import Context
from symz.algebra.signs import NEG, POS, evident_signs
from symz.core.problem import Axis
from symz.existence.several.affine import Affine, affine, affine_parts, is_constant
from symz.existence.several.bounds import is_bounded
from symz.existence.several.cases import Signs, Stuck
from symz.existence.several.fan import Fan, Point
from symz.existence.several.rates.polynomial import as_polynomial, closure
from symz.existence.several.rates.tails import Profile, Tail, profile
from symz.existence.several.sparse import (
    Number,
    Terms,
    Vector,
    add,
    combine,
    is_rational,
    number,
    ratio,
    scaled,
    vector,
)

_Z = sp.Dummy("z", real=True)
_LINE = Axis(_Z, -sp.oo, sp.oo)


class Recession:
    """Where no wall of `fan` is positive, the weight is comparable with exp(rate) times (1 + |form|)^power.

    `powers` gives each form's power on its negative and its positive side. Past a wall, the weight falls faster than
    exponentially. If a factor was only bounded above, `is_sharp` is false, and if a subexponential one was left out,
    `has_exact_powers` is. A quadratic energy that is negative on a line leaves that in `falls`.
    """

    def __init__(self, factors: Iterable[sp.Expr], axes: tuple[Axis, ...], signs: Signs) -> None:
        self.axes, self.variables, self.signs = axes, tuple(axis.variable for axis in axes), signs
        self.fan = Fan(len(axes), signs)
        self.powers: dict[Vector, tuple[Number, Number]] = {}
        self.is_sharp = self.has_exact_powers = self.is_positive = True
        self.falls: Point | None = None
        self.responses: list[Vector] = []
        self._rate: list[tuple[int, Number]] = []
        self._squares: list[tuple[Number, sp.Expr]] = []
        self._energy: list[Terms] = []
        for k, axis in enumerate(axes):
            self.fan.walls += [((k, side),) for side, end in ((-1, axis.low), (1, axis.high)) if not end.is_infinite]
        for factor in factors:
            self._take(factor, 1)
        self._close()
        self.rate = vector(self._rate)

    def _take(self, base: sp.Expr, power: Number) -> None:
        """Account for |base|^power."""
        if self._is_constant(base):
            self.is_positive &= self.signs.known(base) == 1
            if self.signs.known(base) == 0 or (0 in self.signs.context.signs(base) and not self.signs(base)):
                raise Stuck
        elif base.is_Mul:
            for factor in base.args:
                self._take(factor, power)
        elif base.is_Pow and self._is_constant(base.exp):
            self._take(base.base, number(power * number(base.exp)))
        elif isinstance(base, sp.exp):
            for scale, term in self._summands(base.args[0], power):
                self._take_exponent(term, scale)
        else:
            self._factor(base, power)

    def _take_exponent(self, term: sp.Expr, scale: Number) -> None:
        if (form := affine(term, self.variables)) is not None:
            self._grow(form.slopes, scale)
        elif isinstance(term, sp.log):
            self._take(term.args[0], scale)
        elif self._is_square(term) and self.signs.known(scale) == -1:
            self._squares.append((scale, term))
        elif (polynomial := as_polynomial(term, self.variables)) is not None:
            self._energy.append(scaled(polynomial, -scale))
        else:
            self._factor(sp.exp(term, evaluate=False), scale)

    def _close(self) -> None:
        """Squares of linear forms are walls as they stand, unless other polynomial terms may cancel them."""
        if self._energy:
            squares = (scaled(as_polynomial(term, self.variables) or {}, -scale) for scale, term in self._squares)
            forms, slopes, self.falls = closure(add(*self._energy, *squares), self.axes, self.signs)
            self._grow(slopes, -1)
        else:
            forms = [form.slopes for _, term in self._squares if (form := affine(term.base, self.variables))]
        self.fan.walls += [combine((), form, side) for form in forms for side in (-1, 1)]

    def _factor(self, base: sp.Expr, power: Number) -> None:
        try:
            if (single := self._single(base)) is not None:
                self._one_form(*single, power)
            else:
                self._grow(self._log_size(base), power)
        except Stuck:
            self._bound(base, power)
            self.is_positive = False

    def _one_form(self, form: Vector, found: Profile, power: Number) -> None:
        is_plain = not (found.dips or found.peaks or found.has_gaps)
        if not is_plain and (found.peaks if self.signs(power) > 0 else found.dips or found.has_gaps):
            raise Stuck
        if any(self.axes[index].discrete for index, _ in form) and (not is_plain or found.jumps):
            raise Stuck
        if any(tail.steep and tail.steep * self.signs(power) >= 0 for tail in found.tails.values()):
            if self.signs(power):
                raise Stuck
            return
        self.is_sharp &= not found.has_gaps
        self.fan.walls += [combine((), form, side) for side, tail in found.tails.items() if tail.steep]
        gentle = {side: tail for side, tail in found.tails.items() if not tail.steep}
        self._grow(self._slopes(form, gentle), power)
        if any(tail.power is None for tail in gentle.values()):
            self.has_exact_powers = False
        elif any(tail.power != 0 for tail in gentle.values()):
            self._power_law(form, {side: power * tail.power for side, tail in gentle.items()})
        self.is_positive &= not (found.has_gaps or found.is_negative)
        if found.is_link:
            self.responses.append(form)

    def _power_law(self, form: Vector, powers: dict[int, Number]) -> None:
        if (lead := next((slope for _, slope in form if self.signs(slope)), None)) is not None:
            unit = combine((), form, ratio(1, lead))
            below, above = (powers.get(s, powers.get(-s)) for s in (-self.signs(lead), self.signs(lead)))
            old = self.powers.get(unit, (0, 0))
            self.powers[unit] = number(old[0] + below), number(old[1] + above)

    def _slopes(self, form: Vector, tails: dict[int, Tail]) -> Vector:
        if len(tails) < 2:
            return next((combine((), form, side * tail.slope) for side, tail in tails.items()), ())
        below, bend = tails[-1].slope, number(tails[-1].slope + tails[1].slope)
        if tails[1].slope == 0:
            return combine((), self.fan.maximum([(), combine((), form, -1)]), below) if below != 0 else ()
        return combine(combine((), form, -below), self.fan.maximum([(), form]) if bend != 0 else (), bend)

    def _log_size(self, expr: sp.Expr) -> Vector:
        """A piecewise-linear function that differs from log(expr) by a bounded amount."""
        if self._is_constant(expr):
            if self.signs(expr) <= 0:
                raise Stuck
            return ()
        if isinstance(expr, sp.exp):
            return self._size(expr.args[0])
        if expr.is_Mul:
            return _total(map(self._log_size, expr.args))
        if expr.is_Pow and self._is_constant(expr.exp):
            return combine((), self._log_size(expr.base), number(expr.exp))
        if (single := self._single(expr)) is not None:
            form, found = single
            is_exponential = all(tail.power == 0 and not tail.steep for tail in found.tails.values())
            if found.dips or found.peaks or found.has_gaps or not is_exponential or found.is_negative:
                raise Stuck
            return self._slopes(form, found.tails)
        if not expr.is_Add:
            raise Stuck
        return self.fan.maximum(map(self._log_size, expr.args))

    def _size(self, expr: sp.Expr) -> Vector:
        """A piecewise-linear function that differs from `expr` by a bounded amount."""
        if (form := affine(expr, self.variables)) is not None:
            return form.slopes
        if expr.is_Add or expr.is_Mul:
            parts = list(self._summands(expr, 1))
            if parts[0][1] == expr:
                raise Stuck
            return _total(combine((), self._size(term), scale) for scale, term in parts)
        if isinstance(expr, sp.log):
            return self._log_size(expr.args[0])
        if not isinstance(expr, sp.Abs | sp.Max | sp.Min):
            raise Stuck
        side = -1 if isinstance(expr, sp.Min) else 1
        forms = [combine((), self._size(arg), side) for arg in expr.args]
        return combine((), self.fan.maximum(forms if len(forms) > 1 else [*forms, combine((), forms[0], -1)]), side)

    def _bound(self, base: sp.Expr, power: Number) -> None:
        """Leave out a factor that is polynomially bounded, or bounded."""
        if base.is_polynomial(*self.variables):
            offset, rest = base.as_independent(*self.variables, as_Add=True)
            if (evident_signs(offset) == POS and not evident_signs(rest) & NEG) or self.signs(power) > 0:
                self.has_exact_powers = False
                self.is_sharp &= evident_signs(base) == POS
                return
        if isinstance(base, sp.exp) and (sides := evident_signs(base.args[0])) & (NEG | POS) != NEG | POS:
            is_small = self.signs(power) * (1 if sides & POS else -1) <= 0
        else:
            is_small = is_bounded(base, self.variables) and self.signs(power) >= 0
        if not is_small:
            raise Stuck
        self.is_sharp = False

    def _single(self, expr: sp.Expr) -> tuple[Vector, Profile] | None:
        """The one linear form on which `expr` depends, and its profile in that form."""
        parts = affine_parts(expr, self.variables)
        if not parts:
            raise Stuck
        first = next(iter(parts.values()))
        change = {}
        for part, form in parts.items():
            scale = 1 if form is first else ratio(form.slopes[0][1], first.slopes[0][1])
            if form is not first and (not is_rational(scale) or form.slopes != combine((), first.slopes, scale)):
                return None
            change[part] = sp.S(scale) * _Z + number(form.offset - scale * first.offset)
        function = expr.xreplace(change)
        reach = self._range(first)
        for axis in dict.fromkeys([_LINE, reach]):
            if function.free_symbols | axis.low.free_symbols | axis.high.free_symbols == {_Z}:
                found = _fixed_profile(function, axis)
            else:
                found = _profile(function, axis, self.signs)
            if found is not None and (axis == reach or not (found.peaks or found.is_negative)):
                return first.slopes, found
        raise Stuck

    def _range(self, form: Affine) -> Axis:
        ends = [(self.axes[index].low, self.axes[index].high, slope) for index, slope in form.slopes]
        if not all(is_rational(slope) and not (low.is_infinite and high.is_infinite) for low, high, slope in ends):
            return _LINE
        pairs = [(low * slope, high * slope)[:: self.signs(slope)] for low, high, slope in ends]
        return Axis(_Z, *(sp.Add(form.offset, *side) for side in zip(*pairs, strict=True)))

    def _summands(self, expr: sp.Expr, scale: Number) -> Iterator[tuple[Number, sp.Expr]]:
        if affine(expr, self.variables) is not None:
            yield scale, expr
            return
        for term in sp.Add.make_args(expr):
            factors = sp.Mul.make_args(term)
            moving = [factor for factor in factors if not self._is_constant(factor)]
            inner = number(math.prod((number(factor) for factor in factors if factor not in moving), start=scale))
            if len(moving) == 1 and moving[0].is_Add:
                yield from self._summands(moving[0], inner)
            elif moving:
                yield inner, sp.Mul(*moving)

    def _is_square(self, term: sp.Expr) -> bool:
        return bool(term.is_Pow and term.exp.is_Integer and term.exp > 0 and term.exp.is_even) and (
            affine(term.base, self.variables) is not None
        )

    def _is_constant(self, expr: sp.Expr) -> bool:
        return is_constant(expr, self.variables)

    def _grow(self, slopes: Vector, scale: Number) -> None:
        self._rate += combine((), slopes, scale)


def _profile(function: sp.Expr, axis: Axis, signs: Signs) -> Profile | None:
    try:
        return profile(function, axis, signs)
    except Stuck:
        return None


@lru_cache(maxsize=1024)
def _fixed_profile(function: sp.Expr, axis: Axis) -> Profile | None:
    return _profile(function, axis, Signs(Context()))


def _total(forms: Iterable[Vector]) -> Vector:
    return vector(entry for form in forms for entry in form)
