"""Interval arithmetic: each result holds every real value that the operation takes on its arguments.

The ends are exact numbers of Arb, rounded outward. Their exponents are unbounded and they may be infinite, so exp(-x²)
on [1000, ∞) is no trouble. A function is read at the ends only where a table says that it is monotone; elsewhere it is
given the whole interval as a ball.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from flint import acb, arb

ZERO, ONE, INF = arb(0), arb(1), arb("inf")


class Range(NamedTuple):
    """`real` is False if at some point of the arguments there may be no real value. A pole counts as a value."""

    low: arb
    high: arb
    real: bool = True

    @property
    def most(self) -> arb:
        """The largest absolute value."""
        return max(self.low.neg(exact=True), self.high)

    @property
    def least(self) -> arb:
        return max(self.low, self.high.neg(exact=True), ZERO)

    @property
    def ball(self) -> arb:
        return self.low.union(self.high)


ANY = Range(-INF, INF, False)
Rule = Callable[..., Range]


def outward(low: arb, high: arb, real: bool = True) -> Range:
    """From the lower end of one ball to the upper end of another. A ball that says nothing gives an infinite end."""
    low, high = low.lower(), high.upper()
    return Range(low if low <= INF else -INF, high if high <= INF else INF, real)


def hull(*ranges: Range) -> Range:
    return Range(min(x.low for x in ranges), max(x.high for x in ranges), all(x.real for x in ranges))


def add(*terms: Range) -> Range:
    low, high, real = terms[0]
    for term in terms[1:]:
        low, high, real = low + term.low, high + term.high, real and term.real
    return outward(low, high, real)


def negative(x: Range) -> Range:
    return Range(x.high.neg(exact=True), x.low.neg(exact=True), x.real)


def times(a: arb, b: arb) -> arb:
    """The product of two ends, in which 0 wins over infinity."""
    return ZERO if a.is_zero() or b.is_zero() else a * b


def multiply(a: Range, *others: Range) -> Range:
    for b in others:
        if a.low >= ZERO and b.low >= ZERO:
            a = outward(times(a.low, b.low), times(a.high, b.high), a.real and b.real)
        else:
            corners = times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)
            a = Range(min(map(arb.lower, corners)), max(map(arb.upper, corners)), a.real and b.real)
    return a


def absolute(x: Range) -> Range:
    return Range(x.least, x.most, x.real)


def reciprocal(x: Range) -> Range:
    if x.low >= ZERO and x.high > ZERO:
        return outward(1 / x.high, INF if x.low.is_zero() else 1 / x.low, x.real)
    if x.high <= ZERO and x.low < ZERO:
        return negative(reciprocal(negative(x)))
    return Range(-INF, INF, x.real)


def whole_power(x: Range, exponent: int) -> Range:
    if exponent < 0:
        return reciprocal(whole_power(x, -exponent))
    low, high, real = x if exponent % 2 else absolute(x)
    return x if exponent == 1 else outward(low**exponent, high**exponent, real)


def power(base: Range, exponent: Range) -> Range:
    size = exp(multiply(exponent, log(absolute(base))))
    if base.low >= ZERO:
        return size
    if exponent.low == exponent.high and (whole := exponent.low.unique_fmpz()) is not None:
        return whole_power(base, int(whole))
    return Range(-size.high, size.high, False)


def monotone(function: Callable[..., arb], start: Any, stop: Any, first: Any, last: Any) -> Rule:
    """For a function that runs from `first` to `last` as its last argument runs over its domain, `start` to `stop`."""
    start, stop, first, last = map(arb, (start, stop, first, last))
    is_rising = first < last
    least, most = (first.lower(), last.upper()) if is_rising else (last.lower(), first.upper())

    def rule(*arguments: Range) -> Range:
        *parameters, x = arguments
        balls = [parameter.ball for parameter in parameters]
        a, b = (first if end <= start else last if end >= stop else function(*balls, end) for end in x[:2])
        low, high, _ = outward(a, b) if is_rising else outward(b, a)
        real = x.real and x.low >= start and x.high <= stop and all(parameter.real for parameter in parameters)
        return Range(max(low, least), min(high, most), real)

    return rule


def by_balls(function: Callable[..., Any], bound: Any = None) -> Rule:
    """For any function of Arb. A `bound` on its size says that it is real on the whole line."""

    def rule(*arguments: Range) -> Range:
        value = function(*(x.ball for x in arguments))
        is_real = value.is_finite() and value.imag.is_zero()
        low, high, _ = outward(value.real, value.real) if is_real else ANY
        real = all(x.real for x in arguments)
        if bound is None:
            return Range(low, high, real and is_real)
        return Range(max(low, -arb(bound)), min(high, arb(bound)), real)

    return rule


def _either(holds: Callable[..., bool], special: Rule, general: Rule) -> Rule:
    return lambda *arguments: (special if holds(*arguments) else general)(*arguments)


def _monotone_if(holds: Callable[..., bool], function: Callable[..., arb], *course: Any) -> Rule:
    return _either(holds, monotone(function, *course), by_balls(function))


def _on_positives(*arguments: Range) -> bool:
    return all(x.low >= ZERO for x in arguments)


def _on_the_right(_: Range, x: Range) -> bool:
    return bool(x.low >= ZERO and x.high > ZERO)


_FAR = arb(2) ** 100  # Arb gives up on exp of much more, where all that matters is that the value is vast.


def exp(x: Range) -> Range:
    low = min(x.low, _FAR).exp().lower() if x.low > -_FAR else ZERO
    return Range(max(low, ZERO), max(x.high, -_FAR).exp().upper() if x.high < _FAR else INF, x.real)


log = monotone(arb.log, 0, INF, -INF, INF)
_LEAST_GAMMA = arb(1.4616321449683622, 1e-15)


def _log_gamma(x: Range) -> Range:
    if x.low < ZERO:
        return ANY
    ends = [outward(end.lgamma(), end.lgamma()) for end in x[:2] if ZERO < end < INF]
    low, high, _ = hull(*ends) if ends else ANY
    if not (x.high < _LEAST_GAMMA or x.low > _LEAST_GAMMA):
        low = _LEAST_GAMMA.lgamma().lower()
    return Range(low, high if len(ends) == 2 else INF, x.real)


def _gamma(x: Range) -> Range:
    return exp(_log_gamma(x)) if x.low >= ZERO else by_balls(arb.gamma)(x)


def _far_cosh(x: Range) -> Range:
    return multiply(add(exp(x), exp(negative(x))), Range(ONE / 2, ONE / 2))


def _far_sinh(x: Range) -> Range:
    return multiply(add(exp(x), negative(exp(negative(x)))), Range(ONE / 2, ONE / 2))


def _rounding(function: Callable[[arb], arb]) -> Rule:
    return monotone(function, -INF, INF, -INF, INF)


def _extreme(choose: Callable[..., arb]) -> Rule:
    return lambda *xs: Range(choose(x.low for x in xs), choose(x.high for x in xs), all(x.real for x in xs))


_HALF_PI = arb.pi() / 2
_rising_cosh = monotone(arb.cosh, 0, INF, 1, INF)

# By SymPy's names, with SymPy's order of arguments.
FUNCTIONS: dict[str, Rule] = {
    "exp": exp,
    "log": log,
    "Abs": absolute,
    "Max": _extreme(max),
    "Min": _extreme(min),
    "sign": lambda x: Range(x.low.sgn(), x.high.sgn(), x.real),
    "floor": _rounding(arb.floor),
    "ceiling": _rounding(arb.ceil),
    "sin": by_balls(arb.sin, 1),
    "cos": by_balls(arb.cos, 1),
    "sinc": by_balls(arb.sinc, 1),
    "sinh": _either(lambda x: x.most < _FAR, monotone(arb.sinh, -INF, INF, -INF, INF), _far_sinh),
    "cosh": _either(lambda x: x.most < _FAR, lambda x: _rising_cosh(absolute(x)), _far_cosh),
    "tanh": monotone(arb.tanh, -INF, INF, -1, 1),
    "atan": monotone(arb.atan, -INF, INF, -_HALF_PI, _HALF_PI),
    "asin": monotone(arb.asin, -1, 1, -_HALF_PI, _HALF_PI),
    "acos": monotone(arb.acos, -1, 1, 2 * _HALF_PI, 0),
    "asinh": monotone(arb.asinh, -INF, INF, -INF, INF),
    "acosh": monotone(arb.acosh, 1, INF, 0, INF),
    "atanh": monotone(arb.atanh, -1, 1, -INF, INF),
    "sigmoid": monotone(lambda x: 1 / (1 + (-x).exp()), -INF, INF, 0, 1),
    "softplus": monotone(lambda x: x.max(ZERO) + (-abs(x)).exp().log1p(), -INF, INF, 0, INF),
    "erf": monotone(arb.erf, -INF, INF, -1, 1),
    "erfc": monotone(arb.erfc, -INF, INF, 2, 0),
    "erfi": monotone(arb.erfi, -INF, INF, -INF, INF),
    "erfinv": monotone(arb.erfinv, -1, 1, -INF, INF),
    "gamma": _gamma,
    "loggamma": _log_gamma,
    "digamma": _monotone_if(_on_positives, arb.digamma, 0, INF, -INF, INF),
    "polygamma": by_balls(lambda n, x: acb(x).polygamma(acb(n))),
    "uppergamma": _monotone_if(_on_the_right, lambda a, x: x.gamma_upper(a), 0, INF, INF, 0),
    "lowergamma": _monotone_if(
        lambda a, x: a.low > ZERO and _on_the_right(a, x), lambda a, x: x.gamma_lower(a), 0, INF, 0, INF
    ),
    "expint": _monotone_if(_on_the_right, lambda n, x: x.expint(n), 0, INF, INF, 0),
    "besselk": _monotone_if(_on_the_right, lambda n, x: x.bessel_k(n), 0, INF, INF, 0),
    "besseli": _either(
        lambda n, x: n.low >= ZERO and _on_the_right(n, x),
        monotone(lambda n, x: x.bessel_i(n), 0, INF, 0, INF),
        by_balls(lambda n, x: x.bessel_i(n)),
    ),
    "besselj": _either(_on_positives, by_balls(lambda n, x: x.bessel_j(n), 1), by_balls(lambda n, x: x.bessel_j(n))),
    "bessely": by_balls(lambda n, x: x.bessel_y(n)),
    "airyai": _either(_on_positives, monotone(arb.airy_ai, -1, INF, 1, 0), by_balls(arb.airy_ai, 1)),
    "airybi": _monotone_if(_on_positives, arb.airy_bi, -1, INF, 0, INF),
    "airyaiprime": _monotone_if(_on_positives, lambda x: x.airy_ai(derivative=1), -1, INF, -1, 0),
    "airybiprime": _monotone_if(_on_positives, lambda x: x.airy_bi(derivative=1), -1, INF, 0, INF),
    "Ei": _either(
        _on_positives,
        monotone(arb.ei, 0, INF, -INF, INF),
        _monotone_if(lambda x: x.high <= ZERO, arb.ei, -INF, 0, 0, -INF),
    ),
    "Si": by_balls(arb.si, 2),
    "Ci": by_balls(arb.ci),
    "Shi": monotone(arb.shi, -INF, INF, -INF, INF),
    "Chi": monotone(arb.chi, 0, INF, -INF, INF),
    "li": by_balls(arb.li),
    "fresnels": by_balls(arb.fresnel_s, 1),
    "fresnelc": by_balls(arb.fresnel_c, 1),
    "zeta": _either(
        lambda s, a=None: a is None and s.low >= ONE,
        monotone(arb.zeta, 1, INF, INF, 1),
        by_balls(lambda s, a=None: s.zeta(a)),
    ),
    "dirichlet_eta": by_balls(lambda s: acb(s).dirichlet_eta()),
    "polylog": by_balls(lambda s, z: z.polylog(s)),
    "LambertW": _either(
        lambda x, branch=None: branch is None and x.low >= ZERO,
        monotone(arb.lambertw, 0, INF, 0, INF),
        lambda x, branch=None: by_balls(arb.lambertw)(x) if branch is None else ANY,
    ),
    "elliptic_k": monotone(lambda m: acb(m).elliptic_k().real, -INF, 1, 0, INF),
    "elliptic_e": by_balls(lambda *row: acb.elliptic_e(acb(*row)) if len(row) == 1 else acb.elliptic_e_inc(*row)),
    "elliptic_f": by_balls(acb.elliptic_f),
    "lerchphi": by_balls(lambda z, s, a: acb(z).lerch_phi(s, a)),
    "legendre": by_balls(lambda n, x: x.legendre_p(n)),
    "hermite": by_balls(lambda n, x: x.hermite_h(n)),
    "laguerre": by_balls(lambda n, x: x.laguerre_l(n)),
    "assoc_laguerre": by_balls(lambda n, a, x: x.laguerre_l(n, a)),
    "chebyshevt": by_balls(lambda n, x: x.chebyshev_t(n)),
    "chebyshevu": by_balls(lambda n, x: x.chebyshev_u(n)),
    "gegenbauer": by_balls(lambda n, a, x: x.gegenbauer_c(n, a)),
    "jacobi": by_balls(lambda n, a, b, x: x.jacobi_p(n, a, b)),
}
