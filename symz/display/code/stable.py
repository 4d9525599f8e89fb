"""The logarithm of a formula, rewritten so that doubles neither overflow nor, in the common cases, cancel.

The logarithm is pushed down to the leaves, where each fast-growing function has a logarithm of its own.
Those are SymPy functions with stable derivatives, so the gradient is stable too. `lowered` then writes them
with the primitives that array libraries have.
"""

from __future__ import annotations

import itertools

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p
from sympy.logic.boolalg import Boolean

from symz.algebra import Context
from symz.core.logistic import softplus

log_ndtr, ive, kve, logsumexp, logaddexp = map(sp.Function, ("log_ndtr", "ive", "kve", "logsumexp", "logaddexp"))

_LONGEST_SERIES = 60
# The powers of sinh and of cosh in each.
_HYPERBOLIC = {sp.sinh: (1, 0), sp.cosh: (0, 1), sp.tanh: (1, -1)}


class Stable(sp.Function):
    """A real function that `lowered` replaces by its `spelling`."""

    is_real = True

    def spelling(self) -> sp.Expr:
        raise NotImplementedError


class LogAbs(Stable):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / self.args[0]

    def spelling(self) -> sp.Expr:
        return sp.log(sp.Abs(self.args[0], evaluate=False), evaluate=False)


class LogExprel(Stable):
    """log((exp(x) - 1)/x), which is smooth at 0."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return LogExprelSlope(self.args[0])

    def spelling(self) -> sp.Expr:
        x, size = self.args[0], sp.Abs(self.args[0], evaluate=False)
        near = x / 2 + x**2 / 24 - x**4 / 2880 + x**6 / 181440
        return sp.Piecewise((near, size < sp.Rational(1, 50)), (sp.Max(x, 0) + sp.log(-expm1(-size) / size), True))


class LogExprelSlope(Stable):
    def spelling(self) -> sp.Expr:
        x = self.args[0]
        near = sp.S.Half + x / 12 - x**3 / 720 + x**5 / 30240 - x**7 / 1209600
        return sp.Piecewise((near, sp.Abs(x, evaluate=False) < sp.Rational(1, 10)), (-1 / expm1(-x) - 1 / x, True))


class LogExpTail(Stable):
    """For the arguments (n, x), the logarithm of 1 + x/(n + 1) + x^2/((n + 1)(n + 2)) + ...

    That is what is left of exp(x) after n terms of its series, divided by the next term.
    """

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        n, x = self.args
        return 1 - n / (n + 1) * sp.exp(LogExpTail(n + 1, x) - self)

    def spelling(self) -> sp.Expr:
        n, x = self.args
        reach = n / 3
        scales = (1 / sp.rf(n + 1, k) for k in itertools.count())
        kept = itertools.takewhile(lambda pair: pair[1] * reach ** pair[0] > 1e-17, enumerate(scales))
        near = sp.log(sp.Add(*(scale * x**k for k, scale in kept)), evaluate=False)
        far = lowered(LogSum(1, 1, x, -_taylor(x, n), 0) - n * LogAbs(x)) + sp.loggamma(n + 1, evaluate=False)
        return sp.Piecewise((near, sp.Abs(x, evaluate=False) < reach), (far, True))


class LogErfc(Stable):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -2 / sp.sqrt(sp.pi) * sp.exp(-(self.args[0] ** 2) - self)

    def spelling(self) -> sp.Expr:
        return sp.log(2) + log_ndtr(-sp.sqrt(2) * self.args[0])


class LogBessel(Stable):
    """log |I_v(z)| if the first argument is 1, and log K_v(z) if it is -1."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        kind, order, z = self.args
        if argindex != 3:
            return super().fdiff(argindex)
        scaled = ive if kind == 1 else kve
        return kind * scaled(order + 1, z) / scaled(order, z) + order / z

    def spelling(self) -> sp.Expr:
        kind, order, z = self.args
        return LogAbs((ive if kind == 1 else kve)(order, z)).spelling() + kind * sp.Abs(z)


class LogSum(Stable):
    """log |c1 exp(l1) + c2 exp(l2) + ...| for the arguments (sign of the sum, c1, l1, c2, l2, ...)."""

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        pairs = zip(self.args[1::2], self.args[2::2], strict=True)
        return self.args[0] * sp.Add(*((c.diff(x) + c * power.diff(x)) * sp.exp(power - self) for c, power in pairs))

    def spelling(self) -> sp.Expr:
        scales, powers = self.args[1::2], self.args[2::2]
        if all(scale.is_Rational and scale > 0 for scale in scales):
            terms = [power + sp.log(scale) for scale, power in zip(scales, powers, strict=True)]
            return (logaddexp if len(terms) == 2 else logsumexp)(*terms)
        return sp.Max(*powers, evaluate=False) + LogAbs(_shifted_sum(scales, powers)).spelling()


class LogSumOver(Stable):
    """log of the sum of exp(term) along the last axis."""

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return SumOver(sp.exp(self.args[0] - Spread(self)) * self.args[0].diff(x))

    def spelling(self) -> sp.Expr:
        return self


class OnFace(Stable):
    """A value that holds at one value of a symbol only, and so says nothing of the slope in that symbol."""

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return sp.nan

    def spelling(self) -> sp.Expr:
        return self.args[0]


class SumOver(sp.Function):
    """The sum along the last axis."""

    is_real = True

    @classmethod
    def eval(cls, term: sp.Expr) -> sp.Expr | None:
        return term if term == 0 else None

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return SumOver(self.args[0].diff(x))


class AllOver(Boolean):
    """A condition holds all along the last axis."""


class SpreadTest(Boolean):
    """A condition with a new last axis."""


class Spread(sp.Function):
    """A value with a new last axis, so that it meets each term of a `SumOver`."""

    is_real = True

    @classmethod
    def eval(cls, value: sp.Expr) -> sp.Expr | None:
        return value if value.is_Number else None

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return Spread(self.args[0].diff(x))


def log_size(expr: sp.Expr, context: Context) -> sp.Expr:
    """log |expr|, for a formula in basic functions."""
    if expr.is_Mul:
        return sp.Add(*(log_size(factor, context) for factor in expr.args))
    if isinstance(expr, sp.exp) or expr is sp.E:
        return plain(expr.as_base_exp()[1], context)
    if expr.is_Pow:
        power = plain(expr.exp, context)
        size = power * log_size(expr.base, context)
        # 0**0 is 1, while 0*log(0) is not a number.
        is_doubtful = 0 in context.signs(expr.base) and 0 in context.signs(expr.exp) and not _is_wild(expr.base)
        return sp.Piecewise((0, sp.Eq(power, 0) & sp.Eq(expr.base, 0)), (size, True)) if is_doubtful else size
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((log_size(value, context.assuming(when)), when) for value, when in expr.args))
    if expr.is_Rational:
        return sp.log(abs(expr)) if expr != 0 else -sp.oo
    if expr.is_Add:
        return _log_sum(expr, context)
    return _log_function(expr, context)


def plain(expr: sp.Basic, context: Context) -> sp.Expr:
    """`expr` itself, with each logarithm and logistic function in it made stable."""
    if isinstance(expr, sp.log):
        return log_size(expr.args[0], context)
    if expr.is_Pow and expr.exp.is_negative and isinstance(expr.base - 1, sp.exp):
        return sp.exp(log_size(expr, context))
    args = tuple(plain(arg, context) for arg in expr.args)
    return expr if args == expr.args else expr.func(*args)


def with_softplus(expr: sp.Expr) -> sp.Expr:
    """`expr` with each x + log(1 + exp(-x)), whose terms cancel for negative x, as softplus(x)."""

    def gathered(total: sp.Expr) -> sp.Expr:
        for logarithm in sp.ordered(total.atoms(sp.log)):
            inner, scale = logarithm.args[0] - 1, total.coeff(logarithm)
            if isinstance(inner, sp.exp):
                rest = total - scale * logarithm + sp.expand_mul(scale * inner.exp)
                if rest == 0 or len(sp.Add.make_args(rest)) < len(total.args) - 1:
                    total = rest + scale * softplus(-inner.exp)
        return total

    return expr.replace(lambda node: node.is_Add, gathered)


def lowered(expr: sp.Basic) -> sp.Basic:
    return expr.replace(lambda node: isinstance(node, Stable), lambda node: node.spelling())


def _log_function(f: sp.Expr, context: Context) -> sp.Expr:
    if not f.args:
        return sp.log(f) if context.sign(f) == 1 else LogAbs(f)
    if isinstance(f, sp.Abs):
        return log_size(f.args[0], context)
    if f.func in _HYPERBOLIC:
        x = f.args[0]
        sinh, cosh = LogExprel(2 * x) - x + log_size(x, context), LogSum(1, 1, x, 1, -x) - sp.log(2)
        odd, even = _HYPERBOLIC[f.func]
        return odd * sinh + even * cosh
    if isinstance(f, SumOver) and context.sign(f.args[0]) == 1:
        return LogSumOver(log_size(f.args[0], context))
    args = [plain(arg, context) for arg in f.args]
    if isinstance(f, sp.gamma):
        return sp.loggamma(*args, evaluate=False)
    if isinstance(f, sp.erfc):
        return LogErfc(*args)
    if isinstance(f, sp.besseli | sp.besselk):
        return LogBessel(1 if isinstance(f, sp.besseli) else -1, *args)
    return LogAbs(plain(f, context))


def _log_sum(total: sp.Expr, context: Context) -> sp.Expr:
    if not _is_wild(total):
        rest = plain(total - 1, context)
        return log1p(rest) if 1 in total.args and context.sign(total) == 1 else LogAbs(rest + 1)
    if (tails := _by_tails(total)) is not None:
        return tails
    if (rest := _as_exp_tail(total, context)) is not None:
        return rest
    scales, powers = [], []
    for term in total.args:
        wild, tame = sp.sift(sp.Mul.make_args(term), lambda f: _is_wild(f) and context.sign(f) == 1, binary=True)
        scales.append(plain(sp.Mul(*tame), context))
        powers.append(log_size(sp.Mul(*wild), context))
    if len(scales) == 2 and scales[0] == -scales[1]:
        gap = sp.factor_terms(powers[0] - powers[1])
        size = LogAbs(gap) if gap.has(Stable) else log_size(gap, context)
        return log_size(scales[0], context) + powers[1] + LogExprel(gap) + size
    sign = context.sign(total) or sp.sign(_shifted_sum(scales, powers), evaluate=False)
    return LogSum(sign, *(part for pair in zip(scales, powers, strict=True) for part in pair))


def _by_tails(total: sp.Expr) -> sp.Expr | None:
    """The logarithm of a multiple of erf(a) + erf(b), through the small tails that do not cancel."""
    scale, total = total.replace(sp.erfc, lambda x: 1 - sp.erf(x)).primitive()
    parts = [term.as_coeff_Mul() for term in sp.Add.make_args(total)]
    if len(parts) != 2 or any(abs(sign) != 1 or not isinstance(f, sp.erf) for sign, f in parts):
        return None
    a, b = (sign * f.args[0] for sign, f in parts)
    tails = [LogSum(sp.sign(a + b), 1, LogErfc(-p), -1, LogErfc(q)) for p, q in ((a, b), (b, a))]
    return sp.log(scale) + sp.Piecewise((tails[0], a < b), (tails[1], True))


def _as_exp_tail(total: sp.Expr, context: Context) -> sp.Expr | None:
    """The logarithm of a multiple of exp(x) less the start of its series, as in a truncated gamma integral."""
    if len(growths := total.atoms(sp.exp)) != 1:
        return None
    (growth,), mark = growths, sp.Dummy()
    marked = total.xreplace({growth: mark})
    if _is_wild(marked) or not marked.is_polynomial() or sp.degree(marked, mark) != 1:
        return None
    scale, rest, x = marked.diff(mark), marked.subs(mark, 0), growth.exp
    # scale exp(x) + rest is also exp(x) (rest exp(-x) + scale).
    for lead, start, power, shift in ((scale, rest, x, 0), (rest, scale, -x, x)):
        symbol = min(power.free_symbols, key=str, default=None)
        if symbol is None or not power.is_polynomial() or start == 0 or lead == 0:
            return None
        n = (sp.degree(start, symbol) - sp.degree(lead, symbol)) / sp.degree(power, symbol) + 1
        if n.is_Integer and 2 <= n <= _LONGEST_SERIES and sp.expand(start + lead * _taylor(power, n)) == 0:
            first = n * log_size(sp.factor_terms(power), context) - sp.log(sp.factorial(n))
            return shift + log_size(lead, context) + first + LogExpTail(n, power)
    return None


def _taylor(x: sp.Expr, n: int) -> sp.Expr:
    return sp.Add(*(x**k / sp.factorial(k) for k in range(n)))


def _shifted_sum(scales: list[sp.Expr], powers: list[sp.Expr]) -> sp.Expr:
    top = sp.Max(*powers, evaluate=False)
    return sp.Add(*(scale * sp.exp(power - top) for scale, power in zip(scales, powers, strict=True)))


def _is_wild(expr: sp.Expr) -> bool:
    """Whether a value may pass the range of doubles at moderate arguments."""
    tame = (sp.sin, sp.cos, sp.log, sp.Abs, sp.atan, sp.asin, sp.acos, Spread)
    has_free_power = any(not power.exp.is_number for power in expr.atoms(sp.Pow))
    return has_free_power or any(not isinstance(f, tame) for f in expr.atoms(sp.Function))
