"""What is known of each function: where it is not analytic, and which form it takes there and at infinity."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp
from sympy import exp, factorial, gamma, log, oo, pi, sqrt

from symz.algebra.cases import Open
from symz.asymptotics import forms
from symz.asymptotics.forms import HALF, Form, Near, Remainder


class Special(NamedTuple):
    """A function of one moving argument; a form takes a `Near` and the other arguments.

    It is analytic at each real point that `near` does not list, and bounded near each that `poles` does not.
    """

    near: dict[sp.Expr, Form]
    poles: tuple[sp.Expr, ...] = ()


def _polynomial(lead: Callable[[sp.Expr], sp.Expr]) -> Special:
    """A family of polynomials, by the leading coefficient of each degree."""

    def form(at: Near, degree: sp.Expr, *others: sp.Expr) -> sp.Expr:
        if not degree.is_integer:
            raise Open
        at.case.require(degree + 1)
        return lead(degree) * at.u**degree * (1 + Remainder(1 / at.u))

    return Special({oo: form, -oo: form})


def _large_order(lead: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> Special:
    """A function of its order or shape, whose fixed argument is positive."""

    def form(at: Near, z: sp.Expr) -> sp.Expr:
        at.case.require(z)
        return lead(at.u, z) * (1 + Remainder(1 / at.u))

    return Special({oo: form})


def _even_in_order(special: Special, always: bool) -> Special:
    def form(at: Near, z: sp.Expr) -> sp.Expr:
        if not (always or at.u.is_integer):
            raise Open
        return special.near[oo](at.mirrored, z)

    return Special(special.near | {-oo: form})


_0, _1 = sp.S.Zero, sp.S.One

# Keyed by the function, its number of arguments and the place of the one that moves.
_SPECIALS: dict[tuple[type, int, int], Special] = {
    (sp.sin, 1, 0): Special({}),
    (sp.cos, 1, 0): Special({}),
    (sp.sinh, 1, 0): Special({oo: forms.hyperbolic(-1), -oo: forms.odd(forms.hyperbolic(-1))}),
    (sp.cosh, 1, 0): Special({oo: forms.hyperbolic(1), -oo: lambda at: forms.hyperbolic(1)(at.mirrored)}),
    (sp.atan, 1, 0): Special({oo: forms.atan_at_infinity, -oo: forms.odd(forms.atan_at_infinity)}),
    (sp.asin, 1, 0): Special({_1: forms.asin_at_one, -_1: forms.odd(forms.asin_at_one)}),
    (sp.asinh, 1, 0): Special({oo: forms.asinh_at_infinity, -oo: forms.odd(forms.asinh_at_infinity)}),
    (sp.erf, 1, 0): Special(
        {oo: lambda at: 1 - forms.erfc_at_infinity(at), -oo: lambda at: forms.erfc_at_infinity(at.mirrored) - 1}
    ),
    (sp.erfc, 1, 0): Special({oo: forms.erfc_at_infinity, -oo: lambda at: 2 - forms.erfc_at_infinity(at.mirrored)}),
    (sp.erfi, 1, 0): Special({oo: forms.erfi_at_infinity, -oo: forms.odd(forms.erfi_at_infinity)}),
    (sp.erfinv, 1, 0): Special(
        {_1: lambda at: forms.erfcinv_near_zero(1 - at.u), -_1: lambda at: -forms.erfcinv_near_zero(1 + at.u)},
        (_1, -_1),
    ),
    (gamma, 1, 0): Special({oo: forms.stirling}),
    (sp.polygamma, 2, 1): Special({oo: forms.polygamma_at_infinity}),
    (sp.besseli, 2, 1): Special(
        {oo: forms.bessel_i_at_infinity, -oo: forms.by_parity(forms.bessel_i_at_infinity), _0: forms.bessel_at_zero(1)},
        (_0,),
    ),
    (sp.besselj, 2, 1): Special(
        {oo: forms.bessel_wave(sp.cos), -oo: forms.by_parity(forms.bessel_wave(sp.cos)), _0: forms.bessel_at_zero(-1)},
        (_0,),
    ),
    (sp.besselk, 2, 1): Special({oo: forms.bessel_k_at_infinity, _0: forms.bessel_k_at_zero}, (_0,)),
    (sp.besseli, 2, 0): _even_in_order(_large_order(lambda v, z: (z / 2) ** v / gamma(v + 1)), always=False),
    (sp.besselj, 2, 0): _large_order(lambda v, z: (z / 2) ** v / gamma(v + 1)),
    (sp.besselk, 2, 0): _even_in_order(_large_order(lambda v, z: gamma(v) * (z / 2) ** -v / 2), always=True),
    (sp.airyai, 1, 0): Special({oo: forms.airy(-1), -oo: forms.airy_wave(-pi / 4)}),
    (sp.airybi, 1, 0): Special({oo: forms.airy(1), -oo: forms.airy_wave(pi / 4)}),
    (sp.uppergamma, 2, 1): Special({oo: forms.upper_gamma_at_infinity, _0: forms.upper_gamma_at_zero}, (_0,)),
    (sp.lowergamma, 2, 1): Special(
        {oo: lambda at, s: gamma(s) - forms.upper_gamma_at_infinity(at, s), _0: forms.lower_gamma_at_zero}, (_0,)
    ),
    (sp.uppergamma, 2, 0): _large_order(lambda s, z: gamma(s)),
    (sp.lowergamma, 2, 0): _large_order(lambda s, z: z**s * exp(-z) / s),
    (sp.expint, 2, 1): Special(
        {
            oo: lambda at, v: at.u ** (v - 1) * forms.upper_gamma_at_infinity(at, 1 - v),
            _0: lambda at, v: at.u ** (v - 1) * forms.upper_gamma_at_zero(at, 1 - v),
        },
        (_0,),
    ),
    (sp.Ei, 1, 0): Special({oo: forms.ei_at_infinity, -oo: forms.ei_at_infinity, _0: forms.ei_at_zero}, (_0,)),
    (sp.Si, 1, 0): Special(
        {
            oo: forms.si_at_infinity,
            -oo: forms.odd(forms.si_at_infinity),
            _0: lambda at: at.u * at.sum(lambda k: 1 / ((2 * k + 1) * factorial(2 * k + 1)), -(at.u**2)),
        }
    ),
    (sp.betainc, 4, 3): Special({_0: forms.incomplete_beta(False), _1: forms.incomplete_beta(True)}, (_0, _1)),
    (sp.hermite, 2, 1): _polynomial(lambda n: 2**n),
    (sp.laguerre, 2, 1): _polynomial(lambda n: (-1) ** n / factorial(n)),
    (sp.assoc_laguerre, 3, 2): _polynomial(lambda n: (-1) ** n / factorial(n)),
    (sp.zeta, 1, 0): Special({oo: lambda at: forms.hurwitz_of_large_order(at, _1), _1: forms.zeta_at_one}, (_1,)),
    (sp.zeta, 2, 0): Special(
        {oo: forms.hurwitz_of_large_order, _1: lambda at, q: 1 / (at.u - 1) + Remainder(1)}, (_1,)
    ),
    (sp.zeta, 2, 1): Special({oo: forms.hurwitz_at_infinity}),
    (sp.polylog, 2, 1): Special(
        {
            _0: lambda at, s: at.u * at.sum(lambda k: sp.Integer(k + 1) ** -s, at.u),
            _1: forms.polylog_at_one,
            -oo: forms.polylog_at_minus_infinity,
        },
        (_1,),
    ),
    (sp.elliptic_k, 1, 0): Special(
        {
            _0: lambda at: pi / 2 * forms.hyper_at_zero(at, (HALF, HALF), (_1,)),
            _1: forms.elliptic_k_at_one,
            -oo: lambda at: forms.elliptic_k_at_one(at._replace(u=1 - 1 / (1 - at.u))) / sqrt(1 - at.u),
        },
        (_1,),
    ),
    (sp.elliptic_e, 1, 0): Special(
        {
            _0: lambda at: pi / 2 * forms.hyper_at_zero(at, (-HALF, HALF), (_1,)),
            _1: lambda at: 1 + Remainder((1 - at.u) * log(1 - at.u)),
            -oo: lambda at: sqrt(-at.u) * (1 + Remainder(log(-at.u) / at.u)),
        }
    ),
    (sp.LambertW, 1, 0): Special(
        {
            oo: forms.lambert_at_infinity,
            _0: lambda at: at.u * at.sum(lambda k: sp.Integer(k + 1) ** k / factorial(k + 1), -at.u),
            -1 / sp.E: lambda at: Remainder(sqrt(at.u + 1 / sp.E)) - 1,
        }
    ),
}
_ENTIRE_HYPER = Special(
    {_0: forms.hyper_at_zero, oo: forms.entire_hyper_at_infinity, -oo: forms.kummer_at_minus_infinity}
)
_GAUSS_HYPER = Special({_0: forms.hyper_at_zero, _1: forms.gauss_at_one, -oo: forms.gauss_at_minus_infinity}, (_1,))

# These have a pole at each of 0, -1, -2, ... of the moving argument. Each form holds at 0, given the value at u + 1.
RECURRENCES: dict[tuple[type, int, int], Form] = {
    (gamma, 1, 0): lambda u, following: following / u,
    (sp.polygamma, 2, 1): lambda u, following, m: following - (-1) ** m * factorial(m) * u ** (-m - 1),
    (sp.zeta, 2, 1): lambda u, following, s: following + u**-s,
    (sp.lowergamma, 2, 0): lambda u, following, z: (following + z**u * exp(-z)) / u,
}


class Call(NamedTuple):
    """A known function, applied to one argument that moves and others that are fixed."""

    special: Special
    argument: sp.Expr
    fixed: tuple[sp.Expr, ...]
    key: tuple[type, int, int]

    def at(self, argument: sp.Expr) -> sp.Expr:
        function, _, place = self.key
        return function(*self.fixed[:place], argument, *self.fixed[place:])


def as_call(expr: sp.Expr, variable: sp.Symbol) -> Call:
    places = [k for k, argument in enumerate(expr.args) if argument.has(variable)]
    if len(places) != 1:
        raise Open
    key = (expr.func, len(expr.args), place := places[0])
    special = _SPECIALS.get(key)
    if isinstance(expr, sp.hyper) and place == 2:
        excess = len(expr.ap) - len(expr.bq)
        special = _ENTIRE_HYPER if excess <= 0 else _GAUSS_HYPER if excess == 1 else None
    if special is None:
        raise Open
    return Call(special, expr.args[place], expr.args[:place] + expr.args[place + 1 :], key)
