"""Random products of factorials, binomials and linear factors with whole parameters, against direct summation."""

import random

import pytest
import sympy as sp
from sympy import binomial, factorial, ff, oo, rf

from symz import Model
from symz.algebra import Context
from symz.closed_forms import solve
from symz.core.axes import Axis
from symz.weight import Weight
from tests.closed_forms.oracle import is_close

k, m = sp.symbols("k m", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
ENDLESS = [binomial(m, k) ** 2, binomial(n, k), binomial(n + k, k), binomial(k, n), binomial(n - k, 2), k + 1]
ENDLESS += [ff(m, k) ** 2 / factorial(k) ** 2, rf(m, k) ** 2 / factorial(k) ** 2, 1 / factorial(k), 1 / (k + n)]
ENDLESS += [binomial(2 * k, k), binomial(k + m, k) ** 2, binomial(n, k - 1), binomial(2 * n, n + k)]
BELOW_N = [1 / (n - k), 1 / (2 * n - k), binomial(n - k, k), 1 / factorial(n - k), binomial(2 * n - k, n), n - k]


def compared(seed):
    """At how many points the formula for one random sum was held against its terms."""
    rng, count = random.Random(seed), 0
    high = rng.choice([oo, n - 1])
    factors = rng.sample(ENDLESS if high == oo else ENDLESS + 2 * BELOW_N, rng.choice([1, 2, 2]))
    weight = sp.Mul(*factors) * (sp.Rational(1, 16) if high == oo else sp.S(rng.choice([1, 1, 2]))) ** k
    solved = solve(Weight.of(weight), Axis(k, sp.S.Zero, high, discrete=True), Context())
    for at in ({n: sp.S(a), m: sp.S(b)} for a, b in [(1, -1), (2, 0), (3, -3), (4, 2)] if solved):
        truth = sum(weight.xreplace(at | {k: sp.S(j)}) for j in range(40 if high == oo else at[n]))
        assert solved.proof.infinite_if.xreplace(at) is not sp.true, (weight, high, at)
        if solved.proof.finite_if.xreplace(at) is sp.true and not (value := solved.value.subs(at)).has(sp.Sum):
            assert is_close(complex(value.evalf(20)), float(truth)), (weight, high, at, value, truth)
            count += 1
    return count


def test_random_sums():
    assert sum(map(compared, [*range(8), 24, 124])) >= 10


@pytest.mark.parametrize(
    ("weight", "high"),
    [
        (binomial(n, k) / (2 * n - k), n),
        (binomial(2 - n, k) ** 2 / 8**k, oo),
        (ff(2 - n, k) ** 2 / factorial(k) ** 3, oo),
    ],
)
def test_a_pole_below_the_line_that_one_above_cancels(weight, high):
    total = Model(weight, {k: sp.Range(0, high + 1)}).partition(timeout=20)
    for size in (sp.S(1), sp.S(4)):
        truth = sum(weight.xreplace({n: size, k: sp.S(j)}) for j in range(40 if high == oo else size + 1))
        assert is_close(float(total.evaluate({n: size}).value), float(truth))
