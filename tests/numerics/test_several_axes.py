import math

import pytest
import sympy as sp
from sympy import Abs, Piecewise, Rational, cosh, exp, factorial, oo

from symz import TooLarge, Undecided
from symz.core.axes import Axis, Choice
from symz.numerics import log_total
from symz.weight import Problem

X = sp.symbols("x:40", real=True)
x, y, z = X[:3]
k = sp.Symbol("k", integer=True)
QUARTIC = 2 * math.gamma(1.25)


def box(size, low=-oo, high=oo):
    return tuple(Axis(variable, sp.S(low), sp.S(high)) for variable in X[:size])


def chain(size, link):
    """A weight whose total is that of `link` to the power `size`, since the shear has determinant 1."""
    return Problem(sp.Mul(link(x), *(link(X[i + 1] - X[i] / 2) for i in range(size - 1))), box(size))


def assert_close(estimate, total, digits):
    assert (
        abs(estimate.value - sp.log(sp.Float(total, 30)))
        <= estimate.error * (4 if estimate.kind == "standard error" else 1) + 1e-15
    )
    assert estimate.digits >= digits


@pytest.mark.parametrize(
    ("problem", "total"),
    [
        (Problem(exp(-(10**4) * (x**2 + y**2 - 1) ** 2), box(2)), math.pi**1.5 / 100),
        (Problem(Abs(x - y) ** Rational(-1, 2), box(2, 0, 1)), 8 / 3),
        (Problem(x**k * exp(-2 * x) / factorial(k), (*box(1, 0), Axis(k, sp.S.Zero, oo, True))), 1),
        (chain(3, lambda t: exp(t - exp(t))), 1),
    ],
)
def test_cubature(problem, total):
    assert_close(log_total(problem, 8), total, 8)


def test_a_small_disc_far_out_is_found():
    disc = Piecewise((1000, (x - 7) ** 2 + (y + 3) ** 2 < Rational(1, 10**4)), (0, True))
    for axes in (box(2), box(2)[::-1]):
        assert_close(log_total(Problem(exp(-(x**2) - y**2) + disc, axes), 4), 1.1 * math.pi, 4)


def test_many_listed_states_beside_an_integral():
    spins = sp.symbols("s:8", integer=True)
    choices = tuple(Choice((s,), ((-sp.S.One,), (sp.S.One,))) for s in spins)
    assert_close(log_total(Problem(exp(-((x - sum(spins)) ** 4)), box(1), choices), 10), 256 * QUARTIC, 10)


def test_quasi_monte_carlo():
    estimate = log_total(chain(6, lambda t: 1 / cosh(t - 5)))
    assert (estimate.method, estimate.kind) == ("quasi-Monte Carlo", "standard error")
    assert_close(estimate, math.pi**6, 3)


def test_too_many_separate_modes_are_refused():
    with pytest.raises(Undecided, match="too many"):
        log_total(chain(5, lambda t: exp(-((t**2 - 9) ** 2))), is_sampled=True)


def test_independent_variables_do_not_count_as_dimensions():
    assert_close(
        log_total(Problem(exp(-sum(t**4 for t in X)), box(40))), (2 * sp.gamma(Rational(5, 4))).evalf(30) ** 40, 15
    )
    with pytest.raises(TooLarge):
        log_total(chain(40, lambda t: exp(-(t**4))))
