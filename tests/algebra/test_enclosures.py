"""An enclosure holds the values that mpmath finds inside the box."""

import math
import random

import mpmath
import pytest
import sympy as sp

from symz.algebra.enclosures import Enclosure, halves

x = sp.Symbol("x", real=True)
THIRD = sp.Rational(1, 3)
FORMULAS = [sp.Max(1, x), sp.Min(1, x), x**3 - x, x**-2, 1 / x, x**THIRD, x**x, sp.tan(x), sp.factorial(x)]
FORMULAS += [sp.Piecewise((x, (x > 1) & (x < 2)), (-(x**2), sp.Ne(x, 0)), (7, True))]


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_values_lie_inside(formula):
    rng, enclosure, bounded = random.Random(1), Enclosure(formula, [x]), 0
    for start, width in [(-7, 3), (-0.9, 0.5), (-0.3, 0.9), (0, 0.5), (0.3, 0.01), (1.1, 1), (2.5, 0.01), (3, 20)]:
        low, high, real = enclosure([(start, start + width)])
        bounded += low.is_finite() and high.is_finite()
        for _ in range(2):
            value = formula.xreplace({x: sp.Float(start + width * rng.random(), 25)}).evalf(20)
            if value.is_real:
                assert float(low) - 1e-15 <= value <= float(high) + 1e-15
            else:
                assert not real
    assert bounded


def test_a_dip_between_the_ends_is_held():
    assert float(Enclosure(sp.gamma(x), [x])([(1, 2)]).low) == pytest.approx(float(mpmath.gamma(1.46163214496836)))


def test_endless_sides():
    low, high, real = Enclosure(sp.exp(-(x**2)) / (1 + x**2), [x])([(5, math.inf)])
    assert (float(low), real) == (0, True)
    assert float(high) == pytest.approx(math.exp(-25) / 26)


def test_an_unknown_function_may_be_anything():
    low, high, real = Enclosure(sp.Function("exp")(x), [x])([(0, 1)])
    assert (float(low), float(high), real) == (-math.inf, math.inf, False)


@pytest.mark.parametrize("side", [(-math.inf, math.inf), (0, math.inf), (-math.inf, -3), (1, 1e9), (2, 3)])
def test_halves(side):
    (low, middle), (again, high) = halves(*side)
    assert (low, high) == side
    assert low < middle == again < high
