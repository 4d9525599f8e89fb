"""A constant that is exactly 0 never has a sign, and one that is merely small has its own."""

import pytest
import sympy as sp
from sympy import Rational, atan, cos, exp, gamma, log, pi, sin, sqrt

from symz import Model, PositiveReals, UnitInterval
from symz.algebra import Context
from symz.algebra.constants import sign_of_constant
from symz.algebra.linear import enclosure

x, y = sp.symbols("x y")
TINY = Rational(1, 10**80)
PROVED_ZEROS = [
    sin(1) ** 2 + cos(1) ** 2 - 1,
    sp.cosh(2) ** 2 - sp.sinh(2) ** 2 - 1,
    sin(2) - 2 * sin(1) * cos(1),
    log(6) - log(2) - log(3),
    sqrt(3 + 2 * sqrt(2)) - 1 - sqrt(2),
    sqrt(5 + 2 * sqrt(6)) - sqrt(2) - sqrt(3),
    4 * atan(Rational(1, 5)) - atan(Rational(1, 239)) - pi / 4,
    (1 + pi) ** 2 - 1 - 2 * pi - pi**2,
]
OTHER_ZEROS = [
    gamma(Rational(1, 3)) * gamma(Rational(2, 3)) - 2 * pi / sqrt(3),
    sp.besseli(0, 1) - sp.besseli(2, 1) - 2 * sp.besseli(1, 1),
    sp.erf(1) + sp.erfc(1) - 1,
    log(3 + 2 * sqrt(2)) - 2 * log(1 + sqrt(2)),
]


@pytest.mark.parametrize("zero", PROVED_ZEROS, ids=str)
def test_an_identity_proves_zero(zero):
    assert sign_of_constant(zero) == 0
    assert (sign_of_constant(zero + TINY), sign_of_constant(zero - TINY)) == (1, -1)


@pytest.mark.parametrize("zero", PROVED_ZEROS + OTHER_ZEROS, ids=str)
def test_rounding_noise_gives_no_sign(zero):
    for constant in (zero, sp.sinh(zero), atan(1 / zero), sp.besselj(1, zero), exp(zero) - 1, log(1 + zero)):
        assert sign_of_constant(constant) in (0, None)


def test_digits_lost_inside_a_function_are_recovered():
    angle = sp.acos(1 - TINY)  # sqrt(2) * 10^-40, to 80 digits
    assert sign_of_constant(angle - Rational(1, 10**60)) == 1
    low, high = enclosure(angle)
    assert low**2 < 2 * TINY < high**2


@pytest.mark.parametrize("zero", PROVED_ZEROS, ids=str)
def test_a_proved_zero_decides_the_border(zero):
    assert Context().sign(zero) == 0
    assert Model(x ** (zero - 1), {x: sp.Interval(1, sp.oo)}).normalizability().outcome == "diverges"
    assert Model(exp(-zero * x), {x: PositiveReals}).normalizability().outcome == "diverges"
    assert float(Model(exp(zero * x), {x: UnitInterval}).partition()) == pytest.approx(1)


@pytest.mark.parametrize("zero", OTHER_ZEROS, ids=str)
def test_an_unproved_zero_is_not_called_existing(zero):
    assert Model(x ** (zero - 1), {x: sp.Interval(1, sp.oo)}).normalizability().outcome != "exists"
    assert Model(exp(-zero * x - y) / (1 + x), {(x, y): PositiveReals}).normalizability().outcome != "exists"
