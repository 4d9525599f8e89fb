"""The real zeros of an expression on an interval.

Every zero is listed, or the case is left open; a few points that are not zeros may be listed too. The methods, in
the order tried: undo an outer function, rule zeros out by sign, solve a polynomial in one function of the
variable, and cut the interval where the derivative vanishes so that each piece has at most one zero.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import sympy as sp

from symz.algebra.cases import Open
from symz.algebra.isolated_roots import Root
from symz.asymptotics.scale import multiply
from symz.existence.one import singular, switches, turns
from symz.existence.one.line import OpenInterval, as_linear, separated
from symz.existence.one.real_roots import Vanishes, in_one_kernel, kernels, radicals, real_roots
from symz.functions import record_of
from symz.functions.function_record import ODD
from symz.weight import Weight

Points = list[sp.Expr]

_MOST_DERIVATIVES = 3


class SearchableInterval(OpenInterval):
    """An interval on which the searches are those of this module and of `singular`."""

    def zeros(self, expr: sp.Expr) -> Points:
        return zeros(expr, self)

    def isolated_zeros(self, expr: sp.Expr) -> Points:
        try:
            return zeros(expr, self)
        except Vanishes:
            raise Open from None

    def breaks(self, expr: sp.Expr) -> Iterator[sp.Expr]:
        return singular.breaks(expr, self)


def zeros(expr: sp.Expr, line: OpenInterval, effort: int = _MOST_DERIVATIVES) -> Points:
    """Raises `Vanishes` if `expr` is zero throughout. `effort` limits the derivatives that are taken."""
    key = (zeros, expr, line.low, line.high)
    return line.case.remember(key, lambda: list(dict.fromkeys(_zeros(line.case.substituted(expr), line, effort))))


def _zeros(expr: sp.Expr, line: OpenInterval, effort: int) -> Points:
    x = line.x
    if linear := as_linear(expr, x):
        slope, offset = linear
        if not line.case.is_zero(slope):
            return line.within([multiply(-offset, 1 / slope)])
        if line.case.is_zero(offset):
            raise Vanishes
        return []
    if expr.is_Mul:
        factors = sorted(expr.args, key=lambda factor: factor.has(x))
        return [point for factor in factors for point in zeros(factor, line, effort)]
    if expr.is_Pow:
        return [] if not expr.exp.has(x) and not line.case.is_positive(expr.exp) else _of_base(expr, line, effort)
    if isinstance(expr, sp.Abs):
        return zeros(expr.args[0], line, effort)
    for method in (_by_undoing, _by_sign, _by_cutting, _by_polynomial, _by_ratio, _by_conjugate, _by_slope):
        try:
            if (found := method(expr, line, effort)) is not None:
                return found
        except Vanishes:
            raise
        except Open:
            continue
    raise Open


def _of_base(power: sp.Expr, line: OpenInterval, effort: int) -> Points:
    try:
        return zeros(power.base, line, effort)
    except Vanishes:
        if power.exp.has(line.x) and line.signs(power.exp) != {1}:
            raise Open from None
        raise


def _by_undoing(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    offset, moving = separated(expr, line.x, sp.Add)
    scale, function = separated(moving, line.x)
    if function.is_Add or function.is_Mul:
        return None
    if line.case.is_zero(scale):
        return zeros(offset, line)
    return solutions(function, multiply(-offset, 1 / scale), line, effort)


def solutions(function: sp.Expr, value: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    """Where one function of the variable takes a constant value."""
    if function == line.x:
        return line.within([value])
    if isinstance(function, sp.sin | sp.cos):
        return turns.angles(function, value, line)
    if (inverted := _inverted(function, value, line)) is None:
        return None
    inner, values = inverted
    return [point for level in values for point in zeros(inner - level, line, effort)]


def _inverted(function: sp.Expr, value: sp.Expr, line: OpenInterval) -> tuple[sp.Expr, Points] | None:
    """The argument of `function`, and the values of it at which the function equals `value`."""
    case, inner = line.case, function.args[-1]
    if function.is_Pow:
        return _inverted_power(function.base, function.exp, value, line)
    if isinstance(function, sp.Abs):
        return inner, [] if case.is_negative(value) else [-value, value]
    if isinstance(function, sp.cosh):
        return inner, [] if case.is_negative(value - 1) else [-sp.acosh(value), sp.acosh(value)]
    if (record := record_of(function)).inverse:
        if record.attains_ends:
            reached = not (line.precedes(value, record.low) or line.precedes(record.high, value))
        else:
            reached = line.precedes(record.low, value) and line.precedes(value, record.high)
        return inner, [record.inverse(value)] if reached else []
    if value == 0 and not function.args[0].has(line.x) and isinstance(function, sp.besseli | sp.lowergamma):
        case.require(function.args[0] + int(isinstance(function, sp.besseli)))
        return inner, [sp.S.Zero]
    if value == 0 and record.signs == ODD:
        return inner, [sp.S.Zero]
    return None


def _inverted_power(base: sp.Expr, power: sp.Expr, value: sp.Expr, line: OpenInterval) -> tuple[sp.Expr, Points] | None:
    case = line.case
    if power.has(line.x):
        if base.has(line.x) or not case.is_positive(base):
            return None
        return power * sp.log(base), [sp.log(value)] if case.is_positive(value) else []
    if case.is_zero(power):
        return sp.S.One, [value]
    if case.is_zero(value):
        return base, [sp.S.Zero]
    if power.is_Integer:
        return base, radicals(value if power > 0 else 1 / value, abs(int(power)), case)
    if power.is_number or -1 not in line.signs(base):
        return base, [value ** (1 / power)] if case.is_positive(value) else []
    root = (case.sign(value) * value) ** (1 / power)
    return base, [-root, root]


def _by_sign(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    """Terms of one sign cancel only where each vanishes."""
    terms = sp.Add.make_args(expr)
    signs = [line.signs(term) for term in terms]
    if effort and len(terms) > 1 and {-1, 1} <= frozenset().union(*signs) and not expr.is_rational_function(line.x):
        signs = [_sharpened(term, known, line, effort - 1) for term, known in zip(terms, signs, strict=True)]
    if len(terms) > 1 and not {-1, 1} <= frozenset().union(*signs):
        if any(0 not in possible for possible in signs):
            return []
        return _common_zeros(sorted(terms, key=lambda term: (term.has(line.x), sp.count_ops(term))), line, effort)
    if len(kernels(expr, line.x)) == 1 and expr.is_Add and expr.is_polynomial(line.x) and expr.free_symbols == {line.x}:
        return None  # Isolating the roots is quicker than a search for a proof that there are none.
    return None if 0 in line.signs(expr) else []


def _sharpened(term: sp.Expr, signs: frozenset[int], line: OpenInterval, effort: int) -> frozenset[int]:
    """A term that is continuous and never zero has the sign that it starts with."""

    def keeps(sign: int) -> bool:
        return (
            not [*zeros(term, line, min(effort, 1)), *singular.breaks(term, line)]
            and line.sign_at(term, line.start) == sign
        )

    if {-1, 1} <= signs and term.has(line.x):
        return frozenset(sign for sign in (-1, 1) if line.case.evidently(partial(keeps, sign))) or signs
    return signs


def _common_zeros(terms: Points, line: OpenInterval, effort: int) -> Points:
    failure: type[Open] = Vanishes
    for term in terms:
        try:
            return zeros(term, line, effort)
        except Open as reason:
            failure = failure if isinstance(reason, Vanishes) else Open
    raise failure


def _by_cutting(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    if not switches.innermost_kink(expr, line.x):
        return None
    pieces = switches.smooth_pieces(expr, line)
    try:
        inner = [point for formula, piece in pieces for point in zeros(formula, piece, effort)]
    except Vanishes:
        if len(pieces) == 1:
            raise
        raise Open from None
    return inner + [piece.low for _, piece in pieces[1:]]


def _by_polynomial(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    if not expr.is_Add:
        return None
    y = sp.Dummy("y", real=True)
    found = next(filter(None, (in_one_kernel(form, line.x, y) for form in _respellings(expr, line.x))), None)
    if found is None:
        return None
    rational, kernel = found
    points = []
    for root in real_roots(rational.as_numer_denom()[0], y, line.case):
        if (more := solutions(kernel, root, line, effort)) is None:
            return None
        points += more
    return points


def _respellings(expr: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    yield expr
    if expr.has(sp.sinh, sp.cosh):
        yield expr.rewrite(sp.sinh, sp.cosh, sp.exp)
    yield from turns.in_one_wave(expr, x)


def _by_ratio(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    """Two terms cancel where both vanish, or where their ratio is -1."""
    if not expr.is_Add or len(expr.args) != 2:
        return None
    x, (first, second) = line.x, expr.args
    (scale, f), (other, g) = separated(first, x), separated(second, x)
    if line.case.is_zero(scale) or line.case.is_zero(other):
        return zeros(second if line.case.is_zero(scale) else first, line, effort)
    if scale == -other and record_of(f).slope and record_of(f) is record_of(g):
        return zeros(f.args[0] - g.args[0], line, effort)
    exponent, powers = Weight.read(first / second, line.case.context.assuming(line.axis.inside)).log_form
    scale = sp.Mul(*(base**p for base, p in powers.items() if not (base**p).has(x)))
    moving = {base: p for base, p in powers.items() if (base**p).has(x)}
    if all(not base.has(x) and base.is_positive for base in moving):
        ratio = sp.exp(exponent + sp.Add(*(p * sp.log(base) for base, p in moving.items())), evaluate=False)
    elif len(moving) == 1 and not exponent.has(x):
        ratio, scale = sp.Pow(*moving.popitem()), scale * sp.exp(exponent)
    else:
        return None
    found = solutions(ratio, -1 / scale, line, effort) if ratio.has(x) else None
    return None if found is None else found + line.isolated_zeros(second)


def _by_conjugate(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    """A zero of a + b*sqrt(r) is one of a**2 - b**2 * r."""
    roots = [k for k in kernels(expr, line.x) if k.is_Pow and k.exp.is_Rational and k.exp.q == 2]
    if not (roots and effort and expr.is_Add) or len(kernels(expr, line.x)) > len(roots) + 1:
        return None
    radicand, y = roots[0].base, sp.Dummy("y", real=True)
    top = expr.xreplace({k: y**k.exp.p for k in roots if k.base == radicand}).as_numer_denom()[0]
    if not top.is_polynomial(y):
        return None
    try:
        return zeros(sp.expand_mul(sp.expand(top * top.xreplace({y: -y})).subs(y**2, radicand)), line, effort - 1)
    except Vanishes:
        return None


def _by_slope(expr: sp.Expr, line: OpenInterval, effort: int) -> Points | None:
    """Between the zeros of its derivative a smooth function is monotone."""
    if (
        not effort
        or switches.innermost_kink(expr, line.x)
        or (slope := expr.diff(line.x)).has(sp.Derivative, sp.meijerg)
    ):
        return None
    stops = [*singular.branch_points(expr, line), *singular.breaks(slope, line)]
    points, strict = list(stops), 0 not in line.signs(slope)
    if {-1, 1} <= line.signs(slope):
        with suppress(Vanishes):
            stops, strict = stops + zeros(slope, line, effort - 1), True
    for piece in line.cut(stops):
        first, last = piece.sign_at(expr, piece.start), piece.sign_at(expr, piece.end)
        if first == 0 or last == 0:
            raise Open if stops else Vanishes
        if first != last:
            points.append(_crossing(last * expr, piece, strict))
        if piece.low != line.low and piece.low not in points and line.case.is_zero(expr.xreplace({line.x: piece.low})):
            points.append(piece.low)
    return points


def _crossing(expr: sp.Expr, line: OpenInterval, strict: bool) -> sp.Expr:
    """The one zero of a function that rises through zero, with a slope that is never 0 if `strict`."""
    forms = [line.x, *(part for part in sp.ordered(expr.atoms(sp.Function, sp.Pow)) for part in part.args)]
    for slope, offset in filter(None, (as_linear(form, line.x) for form in forms if isinstance(form, sp.Expr))):
        for level in (0, 1, -1) if slope.is_nonzero else ():
            guess = (level - offset) / slope
            if expr.xreplace({line.x: guess}) == 0 and line.within([guess]):
                return guess
    root = Root.of(expr, line.x, line.low, line.high)
    gaps = [
        high - low for low, high in ((line.low, root), (root, line.high)) if not (low.is_infinite or high.is_infinite)
    ]
    if strict:
        gaps.append(expr.diff(line.x).xreplace({line.x: root}))
    for gap in gaps:
        line.case.note(gap, 1)
    line.case.note(expr.xreplace({line.x: root}), 0)
    return root
