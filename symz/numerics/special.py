"""The special functions, as SciPy gives them fast and mpmath gives them to any precision."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from symz.numerics.fields import DOUBLE, Array, Field, Precise, precise


@dataclass(frozen=True)
class Special:
    """`fast` takes `scipy.special` and arrays, and `exact` an mpmath context and numbers.

    SciPy's value is trusted to `ulps` units in the last place of |value| + `floor`.
    """

    exact: Callable[..., Any]
    fast: Callable[..., Array] | None = None
    ulps: int = 8
    floor: float = 0

    def __call__(self, field: Field, *arguments: Array) -> Array:
        if isinstance(field, Precise):
            scalar = field.guarded(lambda *numbers: self.exact(field.context, *numbers))
            return np.frompyfunc(scalar, len(arguments), 1)(*arguments)
        if self.fast is None:
            slow = precise(field.bits + 16)
            return field.cast(self(slow, *map(slow.cast, arguments)))
        import scipy.special

        return field.cast(self.fast(scipy.special, *map(DOUBLE.cast, arguments)))


def _named(exact: str, fast: str | None = None, ulps: int = 8, floor: float = 0) -> Special:
    quick = (lambda scipy, *arguments: getattr(scipy, fast)(*arguments)) if fast else None
    return Special(lambda mp, *arguments: getattr(mp, exact)(*arguments), quick, ulps, floor)


def _log(values: Array) -> Array:
    """The logarithm of values that are unknown, rather than 0 or infinite, once they leave the range of doubles."""
    return np.log(np.where((abs(values) > 1e-300) & (abs(values) < np.inf), abs(values), np.nan))


def _log_bessel(scaled: Array, order: Array, x: Array, sign: int) -> Array:
    """SciPy gives up past 1e9, where two terms of Hankel's expansion are exact to the last place."""
    far = (sign * np.log(np.pi) - np.log(2) - np.log(x)) / 2 + sign * (4 * order**2 - 1) / (8 * x)
    return np.where((x > 1e8 * (1 + abs(order))) & (x < np.inf), far, _log(scaled))


def _log_gamma(mp: Any, x: Any) -> Any:
    return mp.inf if x <= 0 and mp.isint(x) else mp.loggamma(x).real


def _gamma_sign(mp: Any, x: Any) -> Any:
    return 1 if x > 0 or int(mp.floor(x)) % 2 == 0 else -1


def _log_erfc(mp: Any, x: Any) -> Any:
    # mpmath's own erfc overflows a float far out; there it is an incomplete gamma function.
    return mp.log(mp.erfc(x) if x < 1e100 else mp.gammainc(0.5, x * x) / mp.sqrt(mp.pi))


def _fast_log_erfc(scipy: Any, x: Array) -> Array:
    return np.where(x > 1, np.log(scipy.erfcx(x)) - x * x, np.log(scipy.erfc(x)))


def _gamma_part(regularized: str) -> Callable[..., Array]:
    return lambda scipy, a, x: _log(getattr(scipy, regularized)(a, x)) + scipy.gammaln(a)


SPECIAL = {
    "log gamma": Special(_log_gamma, lambda scipy, x: scipy.gammaln(x), 4, 1),
    "sign gamma": Special(_gamma_sign, lambda _, x: np.where((x > 0) | (np.floor(x) % 2 == 0), 1.0, -1.0), 0),
    "log erfc": Special(_log_erfc, _fast_log_erfc, 8, 1),
    # ln erfc(x) + x², ln|I(x)| - |x| and ln K(x) + x.
    "scaled erfc": Special(
        lambda mp, x: _log_erfc(mp, x) + x * x if x < 10 else mp.log(mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)),
        lambda scipy, x: np.where(x > 0, np.log(scipy.erfcx(x)), np.log(scipy.erfc(x)) + x * x),
        8,
        1,
    ),
    "scaled besseli": Special(
        lambda mp, order, x: mp.log(abs(mp.besseli(order, x)) * mp.exp(-abs(x))),
        lambda scipy, order, x: _log_bessel(scipy.ive(order, x), order, abs(x), -1),
        64,
        4,
    ),
    "scaled besselk": Special(
        lambda mp, order, x: mp.log(mp.besselk(order, x) * mp.exp(x)),
        lambda scipy, order, x: _log_bessel(scipy.kve(order, x), order, x, 1),
        64,
        4,
    ),
    "sign besseli": Special(
        lambda mp, order, x: 1 if x > 0 and order > -1 else mp.sign(mp.besseli(order, x)),
        lambda scipy, order, x: np.where((x > 0) & (order > -1), 1, np.sign(scipy.ive(order, x))),
        0,
    ),
    "log uppergamma": Special(lambda mp, a, x: mp.log(mp.gammainc(a, x)), _gamma_part("gammaincc"), 512, 4),
    "log lowergamma": Special(lambda mp, a, x: mp.log(mp.gammainc(a, 0, x)), _gamma_part("gammainc"), 512, 4),
    "erf": _named("erf", "erf"),
    "erfi": _named("erfi", "erfi", 64),
    "erfinv": _named("erfinv", "erfinv"),
    "besselj": _named("besselj", "jv", 512, 1e-2),
    "bessely": _named("bessely", "yv", 512, 1e-2),
    "airyai": Special(lambda mp, x: mp.airyai(x), lambda scipy, x: scipy.airy(x)[0], 512),
    "airybi": Special(lambda mp, x: mp.airybi(x), lambda scipy, x: scipy.airy(x)[2], 512),
    "airyaiprime": Special(lambda mp, x: mp.airyai(x, 1), lambda scipy, x: scipy.airy(x)[1], 512),
    "airybiprime": Special(lambda mp, x: mp.airybi(x, 1), lambda scipy, x: scipy.airy(x)[3], 512),
    "Ei": _named("ei", "expi", 64),
    "Si": Special(lambda mp, x: mp.si(x), lambda scipy, x: scipy.sici(x)[0], 16),
    "Ci": Special(lambda mp, x: mp.ci(x), lambda scipy, x: np.where(x > 0, scipy.sici(x)[1], np.nan), 16, 1),
    "Shi": _named("shi"),
    "Chi": _named("chi"),
    "li": _named("li"),
    "expint": _named("expint"),
    "fresnels": _named("fresnels"),
    "fresnelc": _named("fresnelc"),
    "digamma": _named("digamma", "digamma", 16, 1),
    "polygamma": Special(lambda mp, n, x: mp.psi(int(mp.nint(n)), x), lambda scipy, n, x: scipy.polygamma(n, x), 64),
    "zeta": _named("zeta"),
    "dirichlet_eta": _named("altzeta"),
    "polylog": Special(lambda mp, s, z: mp.polylog(s, z).real if z <= 1 else mp.nan),
    "lerchphi": Special(lambda mp, z, s, a: mp.lerchphi(z, s, a).real if z <= 1 and a > 0 else mp.nan),
    "elliptic_k": _named("ellipk", "ellipk"),
    "elliptic_e": _named("ellipe"),
    "elliptic_f": _named("ellipf"),
    "elliptic_pi": _named("ellippi"),
    "LambertW": Special(lambda mp, x, branch=0: mp.lambertw(x, int(mp.nint(branch)))),
    "betainc": _named("betainc"),
    "betainc_regularized": Special(lambda mp, *arguments: mp.betainc(*arguments, regularized=True)),
    "hyperu": _named("hyperu"),
    "pcfd": _named("pcfd"),
    "jtheta": Special(lambda mp, n, z, q: mp.jtheta(int(n), z, q)),
    "legendre": _named("legendre"),
    "hermite": _named("hermite"),
    "laguerre": Special(lambda mp, n, x: mp.laguerre(n, 0, x)),
    "assoc_laguerre": _named("laguerre"),
    "chebyshevt": _named("chebyt"),
    "chebyshevu": _named("chebyu"),
    "gegenbauer": _named("gegenbauer"),
    "jacobi": _named("jacobi"),
}


@cache
def meijer(sizes: tuple[int, ...]) -> Special:
    """Meijer's G, as a function of its four lists of parameters, of these sizes, and its argument in a row."""

    def exact(mp: Any, *row: Any) -> Any:
        numbers = iter(row)
        lists = [[next(numbers) for _ in range(size)] for size in sizes]
        return mp.meijerg(lists[:2], lists[2:], row[-1])

    return Special(exact)


@cache
def hypergeometric(upper: int) -> Special:
    """pFq with p = `upper`, as a function of its parameters and its argument in a row."""
    return Special(lambda mp, *row: mp.hyper(row[:upper], row[upper:-1], row[-1]))


@lru_cache(maxsize=256)
def is_slow(expr: sp.Expr) -> bool:
    """Whether a formula holds a function that mpmath may take seconds over, such as a hypergeometric series at 1.

    Examples
    --------
    >>> from sympy import besselk, hyper
    >>> is_slow(hyper([1, 1, 1], [2, 3], 1)), is_slow(besselk(0, 1))
    (True, False)
    """
    names = {type(node).__name__ for node in expr.atoms(sp.Function)}
    return not names.isdisjoint({"hyper", "meijerg", "lerchphi", "polylog", "hyperu", "pcfd", "jtheta", "expint"})
