"""Special functions that SymPy lacks, and the simplest way to write those that it has.

The new functions carry mpmath's names and arguments, which is all that `evalf` needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy import S
from sympy.core.function import ArgumentIndexError

from symz.algebra.rational import flat
from symz.algebra.terms import is_natural
from symz.core.construct import add, call, div, exp, mul, neg, power_of, sqrt

LONGEST_EXPANSION = 12
LARGEST_WRITTEN_OUT = 200

# Each function as (argument of a gamma function, power).
AS_GAMMAS: dict[type, Callable[..., list[tuple[sp.Expr, int]]]] = {
    sp.gamma: lambda a: [(a, 1)],
    sp.factorial: lambda a: [(a + 1, 1)],
    sp.binomial: lambda a, b: [(a + 1, 1), (b + 1, -1), (a - b + 1, -1)],
    sp.RisingFactorial: lambda a, k: [(a + k, 1), (a, -1)],
    sp.FallingFactorial: lambda a, k: [(a + 1, 1), (a - k + 1, -1)],
    sp.beta: lambda a, b: [(a, 1), (b, 1), (a + b, -1)],
    sp.catalan: lambda a: [(2 * a + 1, 1), (a + 1, -1), (a + 2, -1)],
}


class _Named(sp.Function):
    """A function that LaTeX writes as a letter with its first argument as an index."""

    letter: str

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        index, *arguments = map(printer._print, self.args)
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"{self.letter}_{{{index}}}{power}\left({', '.join(arguments)}\right)"


class hyperu(sp.Function):
    """Tricomi's confluent hypergeometric function U(a, b, z).

    Examples
    --------
    >>> hyperu(1, 1, 1).evalf(6)
    0.596347
    """

    nargs = 3

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        if argindex != 3:
            raise ArgumentIndexError(self, argindex)
        a, b, z = self.args
        return -a * hyperu(a + 1, b + 1, z)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"U{power}\left({', '.join(map(printer._print, self.args))}\right)"


class pcfd(_Named):
    """The parabolic cylinder function D_v(z).

    Examples
    --------
    >>> pcfd(-1, 0).evalf(6)
    1.25331
    """

    nargs, letter = 2, "D"

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        if argindex != 2:
            raise ArgumentIndexError(self, argindex)
        order, z = self.args
        return order * pcfd(order - 1, z) - z * self / 2


class jtheta(_Named):
    """Jacobi's theta function of kind 1 to 4, of argument z and nome q; a fourth argument counts derivatives in z.

    Examples
    --------
    >>> jtheta(3, 0, S.Half).evalf(6)
    2.12894
    """

    nargs, letter = (3, 4), r"\vartheta"

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        kind, z, q, order = (*self.args, 0)[:4]
        if argindex not in (2, 3):
            raise ArgumentIndexError(self, argindex)
        # The derivative in q comes from the heat equation.
        return jtheta(kind, z, q, order + 1) if argindex == 2 else -jtheta(kind, z, q, order + 2) / (4 * q)


def is_short(count: sp.Expr) -> bool:
    """Whether `count` is a number of terms that is worth writing out."""
    return is_natural(count) and count.p <= LONGEST_EXPANSION


def is_large(number: sp.Expr) -> bool:
    """Whether SymPy would take too long to write out a special function at this argument, term by term."""
    return bool(number.is_Rational and abs(number) > LARGEST_WRITTEN_OUT)


def beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    for count, other in sorted([(a, b), (b, a)], key=lambda pair: pair[0] != 1):
        if count == 1 or (is_short(count) and 0 < count <= 3):
            return div(sp.gamma(count), mul(*(add(other, k) for k in range(int(count)))))
    return div(mul(call(sp.gamma, a), call(sp.gamma, b)), call(sp.gamma, flat(add(a, b))))


def upper_gamma(shape: sp.Expr, rate: sp.Expr, start: sp.Expr) -> sp.Expr:
    """The integral of x**(shape - 1)*exp(-rate*x) beyond start > 0, for rate > 0."""
    z = rate * start
    if is_short(S.Half - shape) and shape != S.Half:
        return (rate * upper_gamma(shape + 1, rate, start) - start**shape * exp(-z)) / shape
    if is_natural(-shape) or (not shape.is_number and shape.could_extract_minus_sign()) or (1 - shape).is_Symbol:
        return start**shape * sp.expint(1 - shape, z)
    return sp.uppergamma(shape, z) / rate**shape


def bessel_k(order: sp.Expr, z: sp.Expr) -> sp.Expr:
    order = -order if order.could_extract_minus_sign() else order
    if not is_short(n := order - S.Half):
        return sp.besselk(order, z)
    parts = (mul(math.comb(n + k, k) * math.perm(n, k), power_of(mul(2, z), -k)) for k in range(n + 1))
    return mul(div(sqrt(div(sp.pi, 2)), sqrt(z)), exp(neg(z)), add(*parts))


def tricomi(a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr:
    """U(a, b, z) for z > 0."""
    other = flat(a - b + 1)
    if is_short(-other) or is_short(-a):
        count = -other if is_short(-other) else -a
        return z**-a * add(*(sp.rf(a, k) * sp.rf(other, k) / (sp.factorial(k) * (-z) ** k) for k in range(count + 1)))
    if a == 1:
        return exp(z) * upper_gamma(b - 1, z, S.One)
    if other == 1:
        return exp(z) * z ** (1 - a) * upper_gamma(1 - a, z, S.One)
    if flat(b - 2 * a) == 0:
        return exp(z / 2) * z ** (S.Half - a) * bessel_k(a - S.Half, z / 2) / sqrt(sp.pi)
    return hyperu(a, b, z)
