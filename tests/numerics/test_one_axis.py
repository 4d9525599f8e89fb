"""Each expected value comes from an identity, never from quadrature."""

import random
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy as sp
from sympy import Abs, Piecewise, Rational, cos, erf, exp, factorial, floor, gamma, log, oo, pi, sin, sqrt, zeta

from symz import Undecided
from symz.core.axes import Axis
from symz.numerics import log_total
from symz.weight import Problem

x = sp.Symbol("x", real=True)
n = sp.Symbol("n", integer=True)
TEN, THIRD = sp.Integer(10), Rational(1, 3)


def found(weight, low, high, digits=15):
    variable = n if weight.has(n) else x
    return log_total(Problem(weight, (Axis(variable, sp.S(low), sp.S(high), variable is n),)), digits)


def assert_honest(estimate, total, digits=15):
    assert abs(sp.Float(estimate.value, 80) - sp.log(total).evalf(80)) <= estimate.error
    assert estimate.digits == digits


INTEGRALS = {
    "far peak": (exp(-((x - 800) ** 2) / 2), -oo, oo, sqrt(2 * pi)),
    "far needle": (exp(-(TEN**10) * (x - TEN**30) ** 2), -oo, oo, sqrt(pi) / 10**5),
    "second peak": (exp(-(x**2)) + 10**6 * exp(-(10**12) * (x - 10**6) ** 2), -oo, oo, 2 * sqrt(pi)),
    "peak with low flanks": (exp(-(x**2)) + TEN**-30 / ((x - 3) ** 2 + TEN**-20) ** 2, -oo, oo, sqrt(pi) + pi / 2),
    "thin box": (exp(-x) + Piecewise((1000, (x - 17) ** 2 < TEN**-10), (0, True)), 0, oo, Rational(51, 50)),
    "smooth box": (exp(-x) + sp.tanh(10**7 * (x - 3)) - sp.tanh(10**7 * (x - 3) - 1000), 0, oo, 1 + 2 * TEN**-4),
    "microscopic": (exp(-(10**48) * x**4), -oo, oo, 2 * gamma(Rational(5, 4)) / 10**12),
    "huge": (x**5000 * exp(-x), 0, oo, factorial(5000)),
    "mass beyond floats": (exp(-((log(x) + 5000) ** 2)) / x, 0, oo, sqrt(pi)),
    "wide range": (1 / x, TEN**-100, TEN**100, 200 * log(10)),
    "inner pole": (Abs(x - THIRD) ** Rational(-19, 20) * exp(-Abs(x - THIRD)), -oo, oo, 2 * gamma(Rational(1, 20))),
    "poles of a sine": (Abs(sin(x)) ** -sp.S.Half, 0, 2 * pi, 2 * sp.beta(Rational(1, 4), sp.S.Half)),
    "transcendental pole": (Abs(x - cos(x)) ** -THIRD * (1 + sin(x)), 0, 1, 3 * (1 + (1 - cos(1)) ** (2 * THIRD)) / 2),
    "barely integrable": (x ** (TEN**-6 - 1) * exp(-x), 0, oo, gamma(TEN**-6)),
    "log-log tail": (1 / ((x + 5) * log(x + 5) * log(log(x + 5)) ** 2), 100, oo, 1 / log(log(105))),
    "faint endless tail": (exp(-x) + TEN**-25 * x ** (-1 - TEN**-25), 1, oo, 1 + exp(-1)),
    "cancellation": (1 / (exp(x) - 1) - exp(-x) / x, 0, oo, sp.EulerGamma),
    "probit": ((1 + erf(x)) * exp(-x), -oo, oo, 2 * exp(Rational(1, 4))),
    "endless waves": (sin(x) ** 2 / x**2, 0, oo, pi / 2),
    "waves under an exponential": (Abs(sin(x)) * exp(-x / 1000), 0, oo, sp.coth(pi / 2000) / (1 + TEN**-6)),
    "endless jumps": (floor(1 / x) * x, 0, 1, zeta(2) / 2),
    "slow series": (n ** Rational(-101, 100), 1, oo, zeta(Rational(101, 100))),
    "ratio near 1": ((1 - TEN**-6) ** n / n, 1, oo, 6 * log(10)),
    "late mass": (10 ** (4 * n) / factorial(n), 0, oo, exp(10**4)),
    "one odd term": (1 / n**2 + sp.KroneckerDelta(n, 123456), 1, oo, zeta(2) + 1),
    "alternating factor": ((2 + (-1) ** n) / n**2, 1, oo, 3 * zeta(2) / 2),
    "irrational frequency": (sin(n) ** 2 / n**2, 1, oo, (pi - 1) / 2),
    "ties in a floor": (2 ** -floor(sqrt(n)), 0, oo, 6),
    "ratio of gammas": (gamma(n + sp.S.Half) / gamma(n + 2), 0, oo, 2 * sqrt(pi)),
    "cancelling exponentials": (sp.binomial(2 * n, n) / (4**n * (n + 1)), 0, oo, 2),
}


@pytest.mark.parametrize("name", INTEGRALS)
def test_hard_totals(name):
    *problem, total = INTEGRALS[name]
    assert_honest(found(*problem), total)


@pytest.mark.parametrize("name", ["far peak", "late mass"])
def test_many_digits(name):
    *problem, total = INTEGRALS[name]
    assert_honest(found(*problem, digits=40), total, 40)


def random_density(rng):
    """A density on the whole line with total 1, at a random place and scale."""
    a, b = (Rational(rng.randint(1, 60), rng.randint(3, 12)) for _ in range(2))
    scale = TEN ** rng.randint(-6, 6)
    t = (x - Rational(rng.randint(-999, 999), 7) * TEN ** rng.randint(-2, 3)) / scale
    weight, total = rng.choice(
        [
            (exp(-(Abs(t) ** a)), 2 * gamma(1 + 1 / a)),
            ((1 + t**2) ** -(a + sp.S.Half), sp.beta(a, sp.S.Half)),
            (exp(a * t - exp(t)), gamma(a)),
            (exp(a * t) / (1 + exp(t)) ** (a + b), sp.beta(a, b)),
            (Abs(t) ** (a - 1) * exp(-(t**2)), gamma(a / 2)),
            (sp.Max(0, 1 - t**2) ** a, sp.beta(a + 1, sp.S.Half)),
        ]
    )
    return weight / (scale * total)


@pytest.mark.parametrize("seed", [*range(20), 84])
def test_true_error_stays_within_the_stated_one(seed):
    rng = random.Random(seed)
    shares = [Rational(rng.randint(1, 9), 10 ** rng.randint(0, 6)) for _ in range(rng.randint(1, 2))]
    digits = rng.choice([4, 9, 15])
    assert_honest(found(sum(share * random_density(rng) for share in shares), -oo, oo, digits), sum(shares), digits)


@pytest.mark.parametrize("weight", [1 / x, 1 / sqrt(x), 2**n])
def test_a_divergent_total_gives_no_number(weight):
    with pytest.raises(Undecided):
        found(weight, 1, oo)


def test_threads_leave_the_global_precision_alone():
    with mpmath.workdps(7), ThreadPoolExecutor(3) as pool:
        estimates = list(pool.map(lambda digits: found(x**2, 0, 1, digits), [20, 25, 30]))
        assert mpmath.mp.dps == 7
    for estimate, digits in zip(estimates, [20, 25, 30], strict=True):
        assert_honest(estimate, THIRD, digits)
