"""The directions that a polynomial energy closes, in any number of variables.

A positive semidefinite quadratic form closes all directions but its null space. An energy of higher degree closes all
its variables if it holds a positive power x_i^(k_i) of each, and every other term is either non-negative or of
weighted degree sum(a_i / k_i) < 1, since the inequality of the means then makes that term negligible. Terms of
weighted degree 1 may be negative too, if by the same inequality they leave some of each pure power over.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from symz.algebra.affine import affine
from symz.algebra.cases import Case, Open
from symz.algebra.rational import cancelled
from symz.algebra.sparse import (
    Number,
    Terms,
    Vector,
    add,
    collect,
    constant,
    indices,
    is_rational,
    number,
    ratio,
    times,
    vector,
)
from symz.core.axes import Axis
from symz.existence.several.fan import Point, null_space

_HIGHEST_POWER, _FEW_AXES, _MOST_TERMS = 12, 3, 5000


class Closure(NamedTuple):
    """The energy is steep unless `forms` vanish, and is then linear with these `slopes`; or it `falls` on a line."""

    forms: list[Vector]
    slopes: Vector = ()
    falls: Point | None = None


def as_polynomial(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> Terms | None:
    if (form := affine(expr, variables)) is not None:
        return collect([((), form.offset), *((((index, 1),), slope) for index, slope in form.slopes)])
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _HIGHEST_POWER:
        args = [expr.base] * int(expr.exp)
    elif expr.is_Add or expr.is_Mul:
        args = list(expr.args)
    else:
        return None
    parts = []
    for arg in args:
        if (part := as_polynomial(arg, variables)) is None:
            return None
        parts.append(part)
    product = constant(1)
    for part in [add(*parts)] if expr.is_Add else parts:
        if len(product) * len(part) > _MOST_TERMS:
            return None
        product = times(product, part)
    return product


def as_squares(polynomial: Terms, size: int, case: Case) -> list[Vector]:
    """Affine forms whose squares, with positive weights, add up to a quadratic `polynomial`, if there are such."""
    if any(_degree(monomial) > 2 for monomial in polynomial):
        return []
    form = {vector([*monomial, (size, 2 - _degree(monomial))]): c for monomial, c in polynomial.items()}
    return _quadratic(form, size + 1, set(), case).forms


def closure(energy: Terms, axes: tuple[Axis, ...], case: Case) -> Closure:
    energy = {monomial: c for monomial, c in energy.items() if case.known_sign(c) != 0}
    slopes = tuple(sorted((m[0][0], c) for m, c in energy.items() if _degree(m) == 1))
    curved = {monomial: c for monomial, c in energy.items() if _degree(monomial) > 1}
    bounded = {k for k, axis in enumerate(axes) if not (axis.low.is_infinite or axis.high.is_infinite)}
    curved = {m: c for m, c in curved.items() if not set(indices([m])) <= bounded}
    if all(_degree(monomial) == 2 for monomial in curved):
        # On a cone, copositivity decides, and a few cases on the coefficients are simpler than those on the minors.
        on_cone = any(axes[k].low.is_infinite != axes[k].high.is_infinite for k in indices(curved))
        if on_cone and len(axes) <= _FEW_AXES and not all(map(is_rational, curved.values())):
            raise Open
        return _quadratic(curved, len(axes), bounded, case)._replace(slopes=slopes)
    return Closure(_coercive(curved, axes, bounded, case), slopes)


def _quadratic(form: Terms, size: int, bounded: set[int], case: Case) -> Closure:
    """Complete squares one variable at a time, without fractions (Bareiss), so that each pivot is a minor."""
    rows: dict[int, dict[int, Number]] = {index: {} for index in indices(form)}
    for monomial, coefficient in form.items():
        i, j = monomial[0][0], monomial[-1][0]
        rows[i][j] = rows[j][i] = number(2 * coefficient if i == j else coefficient)
    squares: list[Vector] = []
    previous: Number = 1
    while free := [index for index in rows if index not in bounded]:
        i = min(free, key=lambda k: (case.known_sign(rows[k].get(k, 0)) not in (-1, 1), len(rows[k])))
        pivot, row = rows[i].get(i, 0), rows.pop(i)
        if case.sign(pivot) > 0:
            squares.append(tuple(sorted(row.items())))
            for j, old in rows.items():
                entries = {k: pivot * old.get(k, 0) - row.get(j, 0) * row.get(k, 0) for k in {*old, *row} - {i}}
                rows[j] = {k: e for k, entry in entries.items() if (e := _quotient(entry, previous)) != 0}
            previous = pivot
            continue
        # With a zero on the diagonal, any other entry in the row makes the form indefinite.
        partner = next((j for j in sorted(row, key=bounded.__contains__) if j != i and case.sign(row[j])), None)
        if case.sign(pivot) < 0:
            return Closure([], falls=_lifted({i: 1}, squares, [*rows, i], size, case))
        if partner in bounded:
            raise Open
        if partner is not None:
            step = {i: number(-1 - rows[partner].get(partner, 0)), partner: number(2 * row[partner])}
            return Closure([], falls=_lifted(step, squares, [*rows, i], size, case))
        for old in rows.values():
            old.pop(i, None)
    return Closure(squares)


def _lifted(step: dict[int, Number], squares: list[Vector], rest: list[int], size: int, case: Case) -> Point:
    """The direction on which the completed squares vanish, and that is a multiple of `step` in the `rest`."""
    (i, a), *other = step.items()
    still = {*rest, *(set(range(size)) - set(indices(squares)))} - set(step)
    ties = [vector([(i, b), (j, -a)]) for j, b in other]
    return null_space([*(((k, 1),) for k in sorted(still)), *ties, *squares], size, case)[0]


def _quotient(entry: Number, divisor: Number) -> Number:
    return number(cancelled(entry / divisor)) if isinstance(divisor, sp.Expr) else ratio(number(entry), divisor)


def _coercive(energy: Terms, axes: tuple[Axis, ...], bounded: set[int], case: Case) -> list[Vector]:
    def is_nonnegative(monomial: Vector) -> bool:
        sides = [1 if power % 2 == 0 else _side(axes[index]) for index, power in monomial]
        return 0 not in sides and case.sign(number(energy[monomial] * (-1) ** sides.count(-1))) >= 0

    degrees: dict[int, int] = {}
    for index in sorted(set(indices(energy)) - bounded):
        pure = sorted((m for m in energy if len(m) == 1 and m[0][0] == index), reverse=True)
        top = next((monomial for monomial in pure if case.sign(energy[monomial])), None)
        if top is None or not is_nonnegative(top):
            raise Open
        degrees[index] = top[0][1]
    room = {index: abs(energy[((index, degree),)]) for index, degree in degrees.items()}
    for monomial, coefficient in energy.items():
        shares = {index: Fraction(power, degrees[index]) for index, power in monomial if index in degrees}
        if sum(shares.values()) >= 1 and not is_nonnegative(monomial):
            is_plain = len(shares) == len(monomial) and all(map(is_rational, [coefficient, *room.values()]))
            if sum(shares.values()) > 1 or not is_plain:
                raise Open
            room |= {index: room[index] - share * abs(coefficient) for index, share in shares.items()}
            if min(room.values()) <= 0:
                raise Open
    return [((index, 1),) for index in degrees]


def _side(axis: Axis) -> int:
    return 1 if axis.low.is_extended_nonnegative else -1 if axis.high.is_extended_nonpositive else 0


def _degree(monomial: Vector) -> int:
    return sum(power for _, power in monomial)
