"""Asymptotic forms of the special functions.

A form is an identity, or an expansion with a `Remainder`, in terms of functions that are simpler at that point.
The numbers in the comments are sections of the NIST Digital Library of Mathematical Functions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import sympy as sp
from sympy import exp, factorial, gamma, log, pi, rf, sqrt

from symz.algebra.cases import Case, Open

HALF = sp.S.Half


class Remainder(sp.Function):
    """Some function that is at most a constant times its argument, in absolute value."""

    is_real = True


class Near(NamedTuple):
    """A request for about `n` terms of a function, as its argument `u` tends to some point."""

    u: sp.Expr
    n: int
    case: Case

    def sum(self, term: Callable[[int], sp.Expr], small: sp.Expr) -> sp.Expr:
        """The series in powers of `small` whose coefficients are `term`."""
        return sp.Add(*(term(k) * small**k for k in range(self.n)), Remainder(small**self.n))

    @property
    def mirrored(self) -> Near:
        return self._replace(u=-self.u)


Form = Callable[..., sp.Expr]


def odd(form: Form) -> Form:
    return lambda at: -form(at.mirrored)


def atan_at_infinity(at: Near) -> sp.Expr:
    return pi / 2 - sp.atan(1 / at.u)


def asin_at_one(at: Near) -> sp.Expr:
    return pi / 2 - 2 * sp.asin(sqrt((1 - at.u) / 2))


def asinh_at_infinity(at: Near) -> sp.Expr:
    return log(at.u) + log(1 + sqrt(1 + at.u**-2))


def hyperbolic(sign: int) -> Form:
    return lambda at: exp(at.u) * (1 + sign * exp(-2 * at.u)) / 2


def erfc_at_infinity(at: Near) -> sp.Expr:  # 7.12
    return exp(-(at.u**2)) / (at.u * sqrt(pi)) * at.sum(lambda k: (-1) ** k * rf(HALF, k), at.u**-2)


def erfi_at_infinity(at: Near) -> sp.Expr:
    return exp(at.u**2) / (at.u * sqrt(pi)) * at.sum(lambda k: rf(HALF, k), at.u**-2)


def erfcinv_near_zero(y: sp.Expr) -> sp.Expr:  # 7.17
    size = -log(y)
    return sqrt(size - log(pi * size) / 2 + Remainder(log(size) / size))


def stirling(at: Near) -> sp.Expr:  # 5.11
    u = at.u
    terms = [sp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) * u ** (1 - 2 * k) for k in range(1, at.n // 2 + 1)]
    # Left to itself, SymPy would search the exponent for logarithms to undo, which takes most of a verdict's time.
    leading = sp.Mul(u - HALF, log(u, evaluate=False), evaluate=False)
    exponent = sp.Add(leading, -u, *terms, Remainder(u ** (-1 - 2 * len(terms))), evaluate=False)
    return sp.Mul(sqrt(2 * pi), exp(exponent, evaluate=False), evaluate=False)


def polygamma_at_infinity(at: Near, m: sp.Expr) -> sp.Expr:  # 5.11, 5.15
    if not (m.is_Integer and m >= 0):
        raise Open
    lead = -log(at.u) if m == 0 else factorial(m - 1) * at.u**-m
    tail = at.sum(lambda k: sp.bernoulli(2 * k + 2) * factorial(2 * k + m + 1) / factorial(2 * k + 2), at.u**-2)
    return (-1) ** (m + 1) * (lead + factorial(m) / 2 * at.u ** (-m - 1) + tail * at.u ** (-m - 2))


def _hankel(v: sp.Expr, k: int) -> sp.Expr:  # 10.17
    return sp.Mul(*(4 * v**2 - (2 * j + 1) ** 2 for j in range(k))) / (factorial(k) * 8**k)


def bessel_i_at_infinity(at: Near, v: sp.Expr) -> sp.Expr:  # 10.40
    return exp(at.u) / sqrt(2 * pi * at.u) * at.sum(lambda k: _hankel(v, k), -1 / at.u)


def bessel_k_at_infinity(at: Near, v: sp.Expr) -> sp.Expr:
    return exp(-at.u) * sqrt(pi / (2 * at.u)) * at.sum(lambda k: _hankel(v, k), 1 / at.u)


def bessel_wave(wave: type) -> Form:  # 10.17
    return lambda at, v: sqrt(2 / (pi * at.u)) * (wave(at.u - v * pi / 2 - pi / 4) + Remainder(1 / at.u))


def by_parity(form: Form) -> Form:
    return lambda at, v: (-1) ** v * form(at.mirrored, v)


def bessel_at_zero(sign: int) -> Form:  # 10.2, 10.25
    def form(at: Near, v: sp.Expr) -> sp.Expr:
        if not at.case.is_positive(v + 1) and at.case.is_integer(v):
            return sign**v * form(at, -v)
        series = at.sum(lambda k: 1 / (factorial(k) * rf(v + 1, k)), sign * at.u**2 / 4)
        return (at.u / 2) ** v / gamma(v + 1) * series

    return form


def bessel_k_at_zero(at: Near, v: sp.Expr) -> sp.Expr:  # 10.27, 10.31
    u, v = at.u, at.case.sign(v) * v
    if v.is_Integer and v <= at.n:
        polar = sp.Add(*(factorial(v - k - 1) / factorial(k) * (-(u**2) / 4) ** k for k in range(v)))
        logs = at.sum(
            lambda k: (sp.digamma(k + 1) + sp.digamma(v + k + 1) - 2 * log(u / 2)) / (factorial(k) * factorial(v + k)),
            u**2 / 4,
        )
        return ((u / 2) ** -v * polar + (-u / 2) ** v * (logs + Remainder(u ** (2 * at.n) * log(u)))) / 2
    if v.is_integer is False and at.n > 1:
        return pi / (2 * sp.sin(pi * v)) * (bessel_at_zero(1)(at, -v) - bessel_at_zero(1)(at, v))
    return gamma(v) / 2 * (u / 2) ** -v * (1 + Remainder(u ** (2 * v)) + Remainder(u**2 * log(u)))


def airy(growth: int) -> Form:  # 9.7
    def form(at: Near) -> sp.Expr:
        size = exp(growth * 2 * at.u ** (3 * HALF) / 3) / (sqrt(pi) * at.u ** (HALF / 2))
        return size * (1 + Remainder(at.u ** (-3 * HALF))) / (2 if growth < 0 else 1)

    return form


def airy_wave(shift: sp.Expr) -> Form:
    def form(at: Near) -> sp.Expr:
        phase = 2 * (-at.u) ** (3 * HALF) / 3
        return (sp.cos(phase + shift) + Remainder(1 / phase)) / (sqrt(pi) * (-at.u) ** (HALF / 2))

    return form


def upper_gamma_at_infinity(at: Near, s: sp.Expr) -> sp.Expr:  # 8.11
    return at.u ** (s - 1) * exp(-at.u) * at.sum(lambda k: sp.ff(s - 1, k), 1 / at.u)


def lower_gamma_at_zero(at: Near, s: sp.Expr) -> sp.Expr:  # 8.7
    at.case.require(s)
    return at.u**s * at.sum(lambda k: 1 / (factorial(k) * (s + k)), -at.u)


def upper_gamma_at_zero(at: Near, s: sp.Expr) -> sp.Expr:
    u, sign = at.u, at.case.sign(s)
    if sign > 0:
        return gamma(s) - lower_gamma_at_zero(at, s)
    if sign == 0:
        return -ei_at_zero(at.mirrored)
    return -(u**s) / s * (1 + Remainder(u**-s) + Remainder(u * log(u)))


def ei_at_zero(at: Near) -> sp.Expr:  # 6.6
    return sp.EulerGamma + log(sp.Abs(at.u)) + at.u * at.sum(lambda k: 1 / ((k + 1) * factorial(k + 1)), at.u)


def ei_at_infinity(at: Near) -> sp.Expr:  # 6.12
    return exp(at.u) / at.u * at.sum(factorial, 1 / at.u)


def si_at_infinity(at: Near) -> sp.Expr:
    return pi / 2 - sp.cos(at.u) / at.u + Remainder(at.u**-2)


def zeta_at_one(at: Near) -> sp.Expr:  # 25.2
    return 1 / (at.u - 1) + at.sum(lambda k: sp.stieltjes(k) / factorial(k), 1 - at.u)


def hurwitz_at_infinity(at: Near, s: sp.Expr) -> sp.Expr:  # 25.11
    tail = at.sum(lambda k: sp.bernoulli(2 * k + 2) * rf(s, 2 * k + 1) / factorial(2 * k + 2), at.u**-2)
    return at.u ** (1 - s) / (s - 1) + at.u**-s / 2 + at.u ** (-s - 1) * tail


def hurwitz_of_large_order(at: Near, q: sp.Expr) -> sp.Expr:
    at.case.require(q)
    return sp.Add(*((q + k) ** -at.u for k in range(at.n)), Remainder((q + at.n) ** -at.u))


def polylog_at_one(at: Near, s: sp.Expr) -> sp.Expr:  # 25.12
    gap, sign = -log(at.u), at.case.sign(s - 1)
    if sign > 0:
        return sp.zeta(s) + Remainder(gap ** (s - 1)) + Remainder(gap * log(gap))
    return gamma(1 - s) * gap ** (s - 1) + Remainder(1) if sign else -log(1 - at.u)


def polylog_at_minus_infinity(at: Near, s: sp.Expr) -> sp.Expr:
    at.case.require(s)
    return -(log(-at.u) ** s) / gamma(s + 1) * (1 + Remainder(log(-at.u) ** -2))


def hyper_at_zero(at: Near, tops: Iterable[sp.Expr], bottoms: Iterable[sp.Expr]) -> sp.Expr:
    return at.sum(lambda k: sp.prod(rf(a, k) for a in tops) / sp.prod(rf(b, k) for b in (*bottoms, 1)), at.u)


def _gammas(tops: Iterable[sp.Expr], bottoms: Iterable[sp.Expr]) -> sp.Expr:
    return sp.prod(map(gamma, tops)) / sp.prod(map(gamma, bottoms))


def entire_hyper_at_infinity(at: Near, tops: sp.Tuple, bottoms: sp.Tuple) -> sp.Expr:  # 16.11
    at.case.require(*tops, *bottoms)
    order = sp.Integer(len(bottoms) - len(tops) + 1)
    root, power = at.u ** (1 / order), sum(tops) - sum(bottoms) + (order - 1) / 2
    size = _gammas(bottoms, tops) * (2 * pi) ** ((1 - order) / 2) / sqrt(order)
    return size * exp(order * root) * root**power * (1 + Remainder(1 / root))


def kummer_at_minus_infinity(at: Near, tops: sp.Tuple, bottoms: sp.Tuple) -> sp.Expr:  # 13.2, 13.7
    if (len(tops), len(bottoms)) != (1, 1):
        raise Open
    if at.case.is_zero(bottoms[0] - tops[0]):
        return exp(at.u)
    at.case.require(bottoms[0], bottoms[0] - tops[0])
    return _gammas(bottoms, [bottoms[0] - tops[0]]) * (-at.u) ** -tops[0] * (1 + Remainder(1 / at.u))


def gauss_at_one(at: Near, tops: sp.Tuple, bottoms: sp.Tuple) -> sp.Expr:  # 15.4
    if len(tops) != 2:
        raise Open
    (a, b), (c,), gap = tops, bottoms, 1 - at.u
    excess = c - a - b
    error = Remainder(gap * log(gap))
    if (sign := at.case.sign(excess)) > 0:
        at.case.require(c, c - a, c - b)
        return _gammas([c, excess], [c - a, c - b]) + Remainder(gap**excess) + error
    at.case.require(a, b, c)
    if sign == 0:
        return _gammas([c], [a, b]) * (Remainder(1) - log(gap))
    return _gammas([c, -excess], [a, b]) * gap**excess * (1 + Remainder(gap**-excess) + error)


def gauss_at_minus_infinity(at: Near, tops: sp.Tuple, bottoms: sp.Tuple) -> sp.Expr:  # 15.8, Pfaff
    if len(tops) != 2:
        raise Open
    a, b = tops if at.case.is_positive(tops[1] - tops[0]) else tops[::-1]
    return (1 - at.u) ** -a * gauss_at_one(at._replace(u=1 - 1 / (1 - at.u)), sp.Tuple(a, bottoms[0] - b), bottoms)


def elliptic_k_at_one(at: Near) -> sp.Expr:  # 19.12
    return log(4) - log(1 - at.u) / 2 + Remainder((1 - at.u) * log(1 - at.u))


def lambert_at_infinity(at: Near) -> sp.Expr:  # 4.13
    size = log(at.u)
    return size - log(size) + log(size) / size + Remainder((log(size) / size) ** 2)


def _beta_at_zero(at: Near, a: sp.Expr, b: sp.Expr) -> sp.Expr:  # 8.17
    return at.u**a * at.sum(lambda k: rf(1 - b, k) / (factorial(k) * (a + k)), at.u)


def incomplete_beta(at_one: bool) -> Form:
    def form(at: Near, a: sp.Expr, b: sp.Expr, start: sp.Expr) -> sp.Expr:
        if start != 0:
            raise Open
        at.case.require(a, b)
        return sp.beta(a, b) - _beta_at_zero(at._replace(u=1 - at.u), b, a) if at_one else _beta_at_zero(at, a, b)

    return form
