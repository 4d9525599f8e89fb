"""A formula as a straight-line program that works in log space.

Each part of a formula can be asked for three things: its value, the logarithm of its size, and its sign. A
product's logarithm is a sum, a power's a product, and a sum of exponentials goes through `logaddexp`, so
exp(800)/(1 + exp(799)) never forms a large number. Only what is asked for is emitted, and each thing once.

The program also lists where the formula can change abruptly: `switches` are the quantities at whose zeros it has a
kink, a jump or a pole, and `ramps` those near whose zeros a smooth function turns (an exponent, or the log of a
summand or of the ratio of two).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp

from symz.core.errors import Undecided
from symz.functions import RECORDS, heads, record_of
from symz.numerics.special_values import SPECIAL, hypergeometric, meijer
from symz.numerics.spelling import growth, in_basic_functions, with_growth_cancelled

# `Intervals` has a rule for the waves and arccos, and reads any other at its ends.
_ELEMENTARY = {r.head: r.ufunc for r in RECORDS if r.ufunc and (r.slope > 0 or r.head in (sp.sin, sp.cos, sp.acos))}
_SATURATING = heads(lambda record: record.slope and record.is_bounded and record.is_analytic)
_LOGARITHMIC = (sp.cosh, *heads(lambda record: record.evaluators.keys() & {"log", "scaled"}))


class NoRule(Undecided):
    """The formula holds something that has no numerical rule among the real numbers."""


class Instruction(NamedTuple):
    """`operation` on earlier registers. `varies` if it depends on an input; `is_whole` if it is an integer."""

    operation: str
    arguments: tuple[int, ...]
    data: Any
    varies: bool
    is_whole: bool


@dataclass(frozen=True, eq=False)
class Program:
    instructions: tuple[Instruction, ...]
    outputs: tuple[int, ...]
    switches: tuple[int, ...]
    ramps: tuple[int, ...]


@lru_cache(maxsize=1024)
def compiled(requests: tuple[tuple[str, sp.Expr], ...], inputs: tuple[sp.Symbol, ...] = ()) -> Program:
    """The program for some ("value" | "log" | "sign", formula) pairs. Other symbols are constants of a run."""
    lowering = _Lowering(inputs)
    outputs = tuple(getattr(lowering, form)(in_basic_functions(expr)) for form, expr in requests)
    return Program(tuple(lowering.instructions), outputs, tuple(lowering.switches), tuple(lowering.ramps))


def _once(lower: Callable[[Any, Any], int]) -> Callable[[Any, Any], int]:
    def remembered(self: _Lowering, expr: sp.Basic) -> int:
        if (lower, expr) not in self.known:
            self.known[lower, expr] = lower(self, expr)
        return self.known[lower, expr]

    return remembered


class _Lowering:
    def __init__(self, inputs: Sequence[sp.Symbol]) -> None:
        self.inputs = list(inputs)
        self.instructions: list[Instruction] = []
        self.known: dict[Any, int] = {}
        self.switches: dict[int, None] = {}
        self.ramps: dict[int, None] = {}
        self.zero, self.one, self.minus_one, self.minus_infinity = map(self.constant, (0, 1, -1, -sp.oo))

    def emit(self, operation: str, *arguments: int, data: Any = None, is_whole: bool = False) -> int:
        key = (operation, arguments, data)
        if key not in self.known:
            parts = [self.instructions[argument] for argument in arguments]
            varies = operation == "input" or any(part.varies for part in parts)
            if operation in ("add", "multiply", "negative", "absolute", "power", "maximum", "minimum"):
                is_whole = all(part.is_whole for part in parts)
            self.known[key] = len(self.instructions)
            self.instructions.append(Instruction(operation, arguments, data, varies, is_whole))
        return self.known[key]

    def constant(self, number: Any) -> int:
        number = sp.S(number)
        return self.emit("constant", data=number, is_whole=number.is_Integer)

    def watched(self, watchers: dict[int, None], register: int) -> int:
        if self.instructions[register].varies:
            watchers[register] = None
        return register

    def add(self, *terms: int) -> int:
        # Constants first, so that their sum is found once and not at every point.
        kept = sorted((term for term in terms if term != self.zero), key=lambda term: self.instructions[term].varies)
        return reduce(lambda a, b: self.emit("add", a, b), kept) if kept else self.zero

    def times(self, *factors: int) -> int:
        kept = sorted((f for f in factors if f != self.one), key=lambda f: self.instructions[f].varies)
        return reduce(self._product, kept) if kept else self.one

    def _product(self, a: int, b: int) -> int:
        return self.negative(b) if a == self.minus_one else self.emit("multiply", a, b)

    def negative(self, a: int) -> int:
        simple = {self.zero: self.zero, self.one: self.minus_one, self.minus_one: self.one}
        return simple[a] if a in simple else self.emit("negative", a)

    def sign_of(self, register: int) -> int:
        return self.emit("sign", self.watched(self.switches, register), is_whole=True)

    def call(self, name: str, *arguments: sp.Expr) -> int:
        return self.emit("special", *map(self.value, arguments), data=SPECIAL[name])

    @_once
    def value(self, expr: sp.Expr) -> int:
        kind, arguments = type(expr), expr.args
        if expr in self.inputs:
            return self.emit("input", data=self.inputs.index(expr), is_whole=bool(expr.is_integer))
        if expr.is_Atom and expr is not sp.I:
            return self.constant(expr)
        if kind is sp.Add:
            is_step = len(arguments) == 2 and arguments[0] in (1, -1)
            if is_step and isinstance(rest := -arguments[0] * arguments[1], sp.exp):
                exponent = self.watched(self.ramps, self.value(rest.args[0]))
                return self.times(self.value(-arguments[0]), self.emit("expm1", exponent))
            return self.add(*map(self.value, arguments))
        if kind is sp.Mul and sum(map(_is_wide, arguments)) < 2:
            return self.times(*map(self.value, arguments))
        if kind is sp.Pow and not _is_wide(expr.base) and expr.exp.is_Rational and expr.exp.q <= 2:
            self._watch_base(expr.base, expr.exp)
            base = self.value(expr.base) if expr.exp.q == 1 else self.emit("sqrt", self.value(expr.base))
            power = base if abs(expr.exp.p) == 1 else self.emit("power", base, data=abs(expr.exp.p))
            return power if expr.exp.p > 0 else self.emit("reciprocal", power)
        if kind in (sp.Mul, sp.Pow, sp.exp, *_LOGARITHMIC):
            return self.times(self.sign(expr), self.emit("exp", self.watched(self.ramps, self.log(expr))))
        if kind is sp.log:
            self._watch_base(arguments[0], sp.S.NegativeOne)
            return self.add(self.log(arguments[0]), self._real_if_positive(arguments[0]))
        if kind is sp.Piecewise:
            return self._cases(expr, self.value)
        return self._function(expr)

    def _function(self, expr: sp.Expr) -> int:
        kind, arguments = type(expr), expr.args
        if kind in _SATURATING:
            self.watched(self.ramps, self.value(arguments[0]))
        if kind in _ELEMENTARY:
            return self.emit(_ELEMENTARY[kind], self.value(arguments[0]))
        if kind is sp.Abs:
            return self.emit("absolute", self.watched(self.switches, self.value(arguments[0])))
        if kind is sp.sign:
            return self.sign_of(self.value(arguments[0]))
        if kind is sp.floor:
            self.watched(self.switches, self.value(sp.sin(sp.pi * arguments[0], evaluate=False)))
            denominator = arguments[0].as_content_primitive()[0].q
            scaled = self.value(arguments[0] * denominator)
            return self.emit("floor", scaled, self.constant(denominator), is_whole=True)
        if kind in (sp.Max, sp.Min):
            return self._extreme(expr, self.value)
        if kind is sp.hyper:
            row = map(self.value, (*expr.ap, *expr.bq, expr.argument))
            return self.emit("special", *row, data=hypergeometric(len(expr.ap)))
        if kind is sp.meijerg:
            lists = (expr.an, expr.aother, expr.bm, expr.bother)
            row = map(self.value, (*(number for part in lists for number in part), expr.argument))
            return self.emit("special", *row, data=meijer(tuple(map(len, lists))))
        if "value" in record_of(expr).evaluators:
            return self.call(kind.__name__, *arguments)
        raise NoRule(f"There is no numerical rule for {expr if expr.is_Atom else kind.__name__}.")

    @_once
    def log(self, expr: sp.Expr) -> int:
        """ln|expr|."""
        kind, arguments = type(expr), expr.args
        if expr in (0, 1, -1):
            return self.zero if expr else self.minus_infinity
        if kind is sp.exp:
            return self.value(arguments[0])
        if kind is sp.Mul:
            return self._log_product(expr)
        if kind is sp.Pow:
            self._watch_base(expr.base, expr.exp)
            size = self.log(expr.base)
            scale = "multiply" if expr.exp.is_Number else "scale"
            return size if size == self.zero else self.emit(scale, self.value(expr.exp), size)
        if kind is sp.Add and any(map(_is_wide, arguments)):
            plus, minus = self._parts(expr)
            if self.minus_infinity in (plus, minus):
                return minus if plus == self.minus_infinity else plus
            return self.emit("logdiffexp", plus, minus)
        if kind is sp.Add and arguments[0] == 1:
            return self.emit("log1p", self.value(sp.Add(*arguments[1:])))
        if kind is sp.Abs:
            self.sign(arguments[0])
            return self.log(arguments[0])
        if kind is sp.Piecewise:
            return self._cases(expr, self.log)
        if kind in (sp.Max, sp.Min) and all(self._is_positive(argument) for argument in arguments):
            return self._extreme(expr, self.log)
        if kind in (sp.cosh, sp.sinh):
            x = self.value(arguments[0])
            if kind is sp.cosh:
                both = self.emit("logaddexp", self.watched(self.ramps, x), self.negative(x))
            else:
                both = self.emit("logdiffexp", x, self.negative(x))
            return self.add(both, self.log(sp.S.Half))
        if kind in _LOGARITHMIC:
            return self._log_special(expr)
        return self.emit("log", self.value(expr))

    def _log_special(self, expr: sp.Expr) -> int:
        if "log" not in record_of(expr).evaluators:
            return self.add(self.call(f"scaled {type(expr).__name__}", *expr.args), self.value(growth(expr)))
        if isinstance(expr, _SATURATING):
            self.watched(self.ramps, self.value(expr.args[0]))
        return self.call(f"log {type(expr).__name__}", *expr.args)

    def _log_product(self, expr: sp.Expr) -> int:
        scaled, factors = with_growth_cancelled(expr)
        logs = [self.times(self.value(p), self.call(f"scaled {type(f).__name__}", *f.args)) for f, p in scaled]
        gates = [self.log(factor) for factor in factors if isinstance(factor, sp.Piecewise)]
        rest = self.add(*logs, *(self.log(factor) for factor in factors if not isinstance(factor, sp.Piecewise)))
        return reduce(lambda total, gate: self.emit("gate", gate, total), gates, rest)

    @_once
    def sign(self, expr: sp.Expr) -> int:
        kind, arguments = type(expr), expr.args
        if self._is_positive(expr):
            return self.one
        if expr.is_Number:
            return self.minus_one
        if kind is sp.Mul:
            return self.times(*map(self.sign, arguments))
        if kind is sp.Pow:
            base = self.sign(expr.base)
            if base == self.one or expr.exp.is_odd:
                return base
            if expr.exp.is_Rational:
                return self.add(self.one, self._real_if_positive(expr.base))
            # Between the integers, (-1)^n is continued as cos(pi n).
            if expr.exp.is_integer:
                wave = self.value(sp.cos(sp.pi * expr.exp, evaluate=False))
                return self.emit("select", self._exceeds(self.negative(base)), wave, self.one)
            return self.emit("signpower", base, self.value(expr.exp))
        if kind is sp.Add and any(map(_is_wide, arguments)):
            plus, minus = self._parts(expr)
            if self.minus_infinity in (plus, minus):
                return self.minus_one if plus == self.minus_infinity else self.one
            return self.sign_of(self.add(plus, self.negative(minus)))
        if kind is sp.Piecewise:
            return self._cases(expr, self.sign)
        if "sign" in record_of(expr).evaluators:
            return self.call(f"sign {kind.__name__}", *arguments)
        return self.sign_of(self.value(arguments[0] if kind is sp.sinh else expr))

    def _is_positive(self, expr: sp.Expr) -> bool:
        """Whether the form alone shows that `expr` is never negative."""
        if expr.is_Atom:
            return bool(expr.is_extended_nonnegative)
        if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Min):
            return all(map(self._is_positive, expr.args))
        if isinstance(expr, sp.Max):
            return any(map(self._is_positive, expr.args))
        if isinstance(expr, sp.Piecewise):
            return all(self._is_positive(branch) for branch, _ in expr.args)
        if expr.is_Pow:
            return bool(expr.exp.is_Integer and expr.exp.is_even) or self._is_positive(expr.base)
        return isinstance(expr, sp.exp | sp.Abs | sp.cosh | sp.erfc | sp.besselk | sp.uppergamma | sp.lowergamma)

    def _real_if_positive(self, expr: sp.Expr) -> int:
        """0, or nan where `expr` is negative."""
        return self.zero if self._is_positive(expr) else self.emit("guard", self.sign(expr))

    def _watch_base(self, base: sp.Expr, power: sp.Expr) -> None:
        """Near a zero of its base, a power may have a kink or a peak whose flanks are too low to be noticed."""
        if power.is_Integer and power.is_positive:
            return
        for factor in sp.Mul.make_args(base.args[0] if isinstance(base, sp.Abs) else base):
            is_tame = self._is_positive(factor) and (power.is_positive or _is_floored(factor))
            if factor.is_Add and not is_tame:
                self.watched(self.switches, self.value(factor))

    def _parts(self, total: sp.Expr) -> tuple[int, int]:
        """The logarithms of the sum of the positive terms and of the negative ones."""
        narrow = sp.Add(*(term for term in total.args if not _is_wide(term)))
        parts = {self.one: self.minus_infinity, self.minus_one: self.minus_infinity}
        wide = [term for term in total.args if _is_wide(term)]
        for term in wide if narrow == 0 else [narrow, *wide]:
            sign, size = self.sign(term), self.log(term)
            for side in [sign] if sign in parts else parts:
                part = size
                if sign not in parts:
                    part = self.emit("select", self._exceeds(self.times(side, sign)), size, self.minus_infinity)
                if parts[side] != self.minus_infinity:
                    self.watched(self.ramps, self.add(part, self.negative(parts[side])))
                    # A steep trend in one summand can mask the other's peak in their ratio.
                    self.watched(self.ramps, part)
                    self.watched(self.ramps, parts[side])
                    part = self.emit("logaddexp", parts[side], part)
                parts[side] = part
        return parts[self.one], parts[self.minus_one]

    def _extreme(self, expr: sp.Expr, lower: Callable[[sp.Expr], int]) -> int:
        best, *others = map(lower, expr.args)
        for other in others:
            self.watched(self.switches, self.add(best, self.negative(other)))
            best = self.emit("maximum" if isinstance(expr, sp.Max) else "minimum", best, other)
        return best

    def _cases(self, expr: sp.Piecewise, lower: Callable[[sp.Expr], int]) -> int:
        result = self.constant(sp.nan)
        for branch, condition in reversed(expr.args):
            here = lower(branch)
            result = here if condition is sp.true else self.emit("select", self.truth(condition), here, result)
        return result

    def _exceeds(self, sign: int) -> int:
        return self.emit("maximum", sign, self.zero)

    @_once
    def truth(self, condition: sp.Basic) -> int:
        """1 where the condition holds, 0 where it does not."""
        if isinstance(condition, sp.And | sp.Or):
            operation = "minimum" if isinstance(condition, sp.And) else "maximum"
            return reduce(lambda a, b: self.emit(operation, a, b), map(self.truth, condition.args))
        if isinstance(condition, sp.Not | sp.Ne | sp.Le | sp.Ge):
            return self.add(self.one, self.negative(self.truth(~condition)))
        if isinstance(condition, sp.Eq | sp.Lt | sp.Gt):
            # Without denominators, integers are compared exactly.
            difference = (condition.lhs - condition.rhs).as_content_primitive()[1]
            sign = self.sign_of(self.value(difference))
            if isinstance(condition, sp.Eq):
                return self.add(self.one, self.negative(self.emit("absolute", sign)))
            return self._exceeds(sign if isinstance(condition, sp.Gt) else self.negative(sign))
        if condition in (sp.true, sp.false):
            return self.one if condition else self.zero
        if isinstance(condition, sp.ITE | sp.Xor | sp.Implies | sp.Equivalent):
            return self.truth(condition.to_nnf())
        raise NoRule(f"There is no numerical rule for the condition {condition}.")


def _is_floored(total: sp.Expr) -> bool:
    """Whether a sum of positive terms has no deep valley: it is 1 plus exponentials, whose ratios are watched."""
    return all(term == 1 or isinstance(term, sp.exp) for term in total.args)


def _is_wide(expr: sp.Expr) -> bool:
    """Whether `expr` can be so large or small that only its logarithm fits a float."""
    if expr.is_Pow:
        return not expr.exp.is_Rational or abs(expr.exp.p) > 16 * expr.exp.q or _is_wide(expr.base)
    if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Abs | sp.Max | sp.Min):
        return any(map(_is_wide, expr.args))
    if isinstance(expr, sp.Piecewise):
        return any(_is_wide(branch) for branch, _ in expr.args)
    return isinstance(expr, (sp.exp, sp.sinh, *_LOGARITHMIC))
