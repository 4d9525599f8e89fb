"""The points of an interval near which a function may be unbounded.

The search follows the expression: a sum or product is bounded where its parts are, a reciprocal where the
denominator is continuous and not zero, and a special function away from its poles. Points are produced one by
one, so that those found before the search fails can still prove divergence.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from symz.algebra.cases import Open
from symz.algebra.kinks import STAIRS
from symz.asymptotics.boundedness import AS_BOUNDED_AS_ARGUMENTS, BOUNDED_FUNCTIONS
from symz.asymptotics.function_calls import as_call
from symz.existence.one import switches, turns
from symz.existence.one.line import OpenInterval
from symz.functions import record_of

Points = Iterator[sp.Expr]


def poles(expr: sp.Expr, line: OpenInterval) -> Points:
    """Includes every point near which `expr` is unbounded."""
    return _search(expr, line, jumps=False)


def breaks(expr: sp.Expr, line: OpenInterval) -> Points:
    """Includes every point at which `expr` is not continuous."""
    return _search(expr, line, jumps=True)


def branch_points(expr: sp.Expr, line: OpenInterval) -> Points:
    """Includes every point at which `expr`, which has no kinks, is not analytic."""
    yield from breaks(expr, line)
    for node in sp.ordered(expr.atoms(sp.Pow, sp.Function)):
        if (record := record_of(node)).attains_ends and node.has(line.x):
            yield from (point for margin in record.margins(node.args) for point in _dips(margin, line))
        elif node.is_Pow and not node.exp.is_integer:
            yield from _dips(node.base, line)


def _search(expr: sp.Expr, line: OpenInterval, jumps: bool) -> Points:
    x = line.x
    if expr == x or not expr.has(x) or (isinstance(expr, BOUNDED_FUNCTIONS) and not jumps):
        return
    if expr.is_Pow:
        yield from poles_of_power(expr.base, expr.exp, line, jumps)
    elif isinstance(expr, sp.log):
        yield from _search(expr.args[0], line, jumps)
        yield from _dips(expr.args[0], line)
    elif isinstance(expr, sp.Piecewise):
        yield from _of_branches(expr, line, jumps)
    elif isinstance(expr, BOUNDED_FUNCTIONS + AS_BOUNDED_AS_ARGUMENTS):
        for part in expr.args:
            yield from _search(part, line, jumps)
        if jumps and isinstance(expr, (*STAIRS, sp.sign, sp.Heaviside, sp.KroneckerDelta)):
            yield from switches.switching_points(expr, line)
    else:
        yield from _of_special(expr, line, jumps)


def poles_of_power(base: sp.Expr, power: sp.Expr, line: OpenInterval, jumps: bool = False) -> Points:
    x, case = line.x, line.case
    if power.has(x):
        if not base.has(x) and case.is_zero(base) and line.signs(power) != {1}:
            raise Open
        yield from _search(power, line, jumps)
        yield from _search(base, line, jumps)
        yield from _dips(base, line) if base.has(x) else ()
    elif power.is_number or not case.evidently(lambda: not [*_search(base, line, jumps), *_dips(base, line)]):
        falls = case.is_negative(power)
        yield from _dips(base, line) if falls else ()
        yield from _search(base, line, jumps) if jumps or not falls else ()


def is_moderate(expr: sp.Expr, line: OpenInterval) -> bool:
    """Whether `expr` and its reciprocal are evidently bounded near each point."""
    base, power = expr.as_base_exp()
    inner = expr if power.has(line.x) else base
    return line.case.evidently(lambda: not [*poles(inner, line), *_dips(inner, line)])


def _of_branches(expr: sp.Piecewise, line: OpenInterval, jumps: bool) -> Points:
    if not jumps and line.case.evidently(lambda: not [point for value, _ in expr.args for point in poles(value, line)]):
        return
    pieces = switches.smooth_pieces(expr, line, (sp.Piecewise,))
    yield from (piece.low for _, piece in pieces[1:])
    for formula, piece in pieces:
        yield from _search(formula, piece, jumps)


def _dips(expr: sp.Expr, line: OpenInterval) -> Points:
    """Includes every point near which 1/expr is unbounded."""
    x = line.x
    if not expr.has(x):
        if line.case.is_zero(expr):
            raise Open
    elif expr.is_Mul or isinstance(expr, sp.Abs):
        for factor in expr.args:
            yield from _dips(factor, line)
    elif expr.is_Pow and not expr.exp.has(x):
        yield from (poles if line.case.is_negative(expr.exp) else _dips)(expr.base, line)
    elif isinstance(expr, sp.exp | sp.gamma):
        yield from poles(expr.args[0], line)
    elif isinstance(expr, sp.Max | sp.Min) and (points := _dips_of_branches(expr, line)) is not None:
        yield from points
    elif not _stays_off_zero(expr, line):
        yield from line.isolated_zeros(expr)
        yield from breaks(expr, line)


def _dips_of_branches(extremum: sp.Expr, line: OpenInterval) -> list[sp.Expr] | None:
    """A maximum is small only where one of its arguments is, which spares finding where they cross."""
    try:
        return [point for part in extremum.args for point in _dips(part, line)]
    except Open:
        return None


def _stays_off_zero(expr: sp.Expr, line: OpenInterval) -> bool:
    """Whether `expr` keeps its sign, wherever between its known bounds each stair or digamma function in it stands."""
    calls = [call for call in sp.ordered(expr.atoms(*STAIRS, sp.polygamma)) if call.has(line.x)]
    shares = {call: sp.Dummy("share", nonnegative=True) for call in calls}
    ramps = {call: ramp for call in calls if (ramp := _between_bounds(call, shares[call], line)) is not None}
    if not ramps:
        return False
    plain = expr.xreplace(ramps)
    context = line.case.context.assuming(sp.And(line.axis.inside, *(share <= 1 for share in shares.values())))
    return 0 not in context.signs(plain) and line.case.evidently(lambda: not [*breaks(plain, line)])


def _between_bounds(call: sp.Expr, share: sp.Symbol, line: OpenInterval) -> sp.Expr | None:
    """An expression that equals `call` for some share from 0 to 1."""
    u = call.args[-1]
    if not isinstance(call, sp.polygamma):
        return {sp.floor: u - share, sp.ceiling: u + share, sp.frac: share}[call.func]
    if not (order := call.args[0]).is_Integer or order < 0 or line.signs(u) != {1}:
        return None
    # The sum over k of (u + k)**-(order + 1) lies between its integral plus half, and plus all, of its first term.
    integral = sp.factorial(order - 1) * u**-order if order else -sp.log(u)
    return (-1) ** (order + 1) * (integral + (1 + share) / 2 * sp.factorial(order) * u ** (-order - 1))


def _of_special(expr: sp.Expr, line: OpenInterval, jumps: bool) -> Points:
    call = as_call(expr, line.x)
    u = call.argument
    if call.place == 0:
        line.case.require(*call.fixed)
    yield from _search(u, line, jumps)
    for pole in call.course.poles:
        yield from _dips(u - pole, line)
    if call.course.recurrence and line.signs(u) != {1}:
        lowest = turns.span(u, line)[0]
        for level in range(0, -turns.MOST_TURNS if lowest.is_number and lowest.is_finite else -1, -1):
            yield from _dips(u - level, line)
            if line.precedes(sp.Integer(level - 1), lowest):
                return
        raise Open
