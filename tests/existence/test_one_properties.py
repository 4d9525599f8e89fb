"""Random potentials: the verdict is held against numerics, and against changes that cannot alter it."""

import random
from itertools import product

import mpmath
import pytest
import sympy as sp
from sympy import Rational, exp, log, oo, sqrt

from symz.algebra import Context
from symz.core.axes import Axis
from symz.existence.one import decide
from symz.weight import Weight

x, a, b = sp.symbols("x a b", real=True)
VALUES = [Rational(text) for text in ("-2", "-1", "-1/2", "0", "1/2", "1", "2")]
POLES = [sp.Integer(k) for k in range(-2, 4)] + [Rational(-1, 2), Rational(1, 2)]


def coefficient(rng):
    return rng.choice([a, b, -a, -b, a - 1, a + b, *VALUES[:3], *VALUES[4:]])


def positive_part(rng, u, depth):
    """A function of u > 0 that is positive and continuous, but for one that vanishes at u = 1."""
    if depth and rng.random() < 0.6:
        f, g = positive_part(rng, u, depth - 1), positive_part(rng, u, depth - 1)
        return rng.choice([f + g, 1 + f, f * g, log(1 + f), sp.Max(f, g, evaluate=False), f / (1 + f), sp.atan(f)])
    return rng.choice(
        [
            u,
            u ** coefficient(rng),
            1 + u**2,
            exp(coefficient(rng) * u),
            exp(coefficient(rng) * u ** rng.choice([-1, 2, Rational(1, 2)])),
            exp(coefficient(rng) * log(u) ** 2),
            log(2 + u),
            exp(u) - 1,
            sqrt(1 + u**2) - u,
            u - log(1 + u),
            sp.tanh(u),
            sp.cosh(coefficient(rng) * u),
            sp.asinh(u),
            sp.erfc(u),
            sp.erf(u),
            sp.gamma(u),
            sp.gamma(u + Rational(1, 2)) / sp.gamma(u + 1),
            sp.besseli(rng.choice([0, 1]), u) * exp(-u),
            sp.besselk(Rational(1, 3), u) * exp(u),
        ]
    )


def random_problem(rng):
    low, high, u = rng.choice(
        [(0, oo, x), (0, oo, x), (1, oo, x), (0, 1, x), (0, 1, x / (1 - x)), (-oo, oo, abs(x - 1))]
    )
    weight = sp.Mul(*(positive_part(rng, u, 2) ** coefficient(rng) for _ in range(rng.randint(1, 2))))
    if rng.random() < 0.3:
        weight *= abs(x - rng.choice([a, b, 1, 2])) ** coefficient(rng)
    return weight * u ** rng.choice([0, a, -1, -2]), Axis(x, sp.sympify(low), sp.sympify(high))


def is_finite_near(function, point, side):
    """Fit log(t*f(t)) = p*log t + q*log log t + c far out. None if the fit is too close to call."""
    logs = [mpmath.mpf(size) for size in (60, 80, 100, 120)]
    heights = []
    for size in logs:
        t = mpmath.exp(size)
        value = function(-side * t) * t if point.is_infinite else function(mpmath.mpf(point.p) / point.q + side / t) / t
        if not isinstance(value, mpmath.mpf) or not 0 < value < mpmath.inf:
            return None
        heights.append(mpmath.log(value))
    rows = [[size, mpmath.log(size), 1] for size in logs]
    (p, q, _), (p2, q2, _) = (mpmath.lu_solve(rows[k : k + 3], heights[k : k + 3]) for k in (0, 1))
    if abs(p) > 0.03 and abs(p2) > 0.03 and p * p2 > 0:
        return p < 0
    if abs(p2) < 1e-3 and abs(q2 + 1) > 0.1 and abs(q - q2) < 0.02:
        return q2 < -1
    return None


def rises(function, point, side):
    near, nearer = (function(mpmath.mpf(point.p) / point.q + side * mpmath.mpf(10) ** -k) for k in (4, 8))
    return abs(nearer) > 2 * abs(near)


def numerical_verdict(weight, axis):
    function = sp.lambdify(x, weight, "mpmath")
    with mpmath.workdps(80):
        inner = [(p, side) for p in POLES for side in (-1, 1) if axis.low < p < axis.high and rises(function, p, side)]
    with mpmath.workdps(320):
        verdicts = [is_finite_near(function, *end) for end in [(axis.low, 1), (axis.high, -1), *inner]]
    return False if False in verdicts else None if None in verdicts else True


def verdict_at(proof, point):
    context = Context().assuming(sp.And(*(sp.Eq(symbol, value) for symbol, value in point.items())))
    finite, infinite = context.holds(proof.finite_if), context.holds(proof.infinite_if)
    assert not (finite and infinite)
    return True if finite else False if infinite else None


def some_points(rng, count):
    return [{a: p, b: q} for p, q in rng.sample(list(product(VALUES, VALUES)), count)]


@pytest.mark.parametrize("seed", range(4))
def test_verdicts_agree_with_numerics(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(6):
        weight, axis = random_problem(rng)
        proof = decide(Weight.of(weight), axis, Context())
        for point in some_points(rng, 3):
            proved, measured = verdict_at(proof, point), numerical_verdict(weight.xreplace(point), axis)
            if None not in (proved, measured):
                compared += 1
                assert proved == measured, (weight, axis, point)
    assert compared >= 12


def disguised(rng, weight, axis):
    scale, shift = rng.choice([1, -1, 2, Rational(-1, 3)]), rng.choice([0, 1, Rational(-7, 2)])
    ends = [(end - shift) / scale for end in (axis.low, axis.high)]
    bounded = rng.choice([1, 2 + sp.sin(3 * x), exp(sp.cos(x**2)), 2 + sp.tanh(x), (1 + x**2) / (2 + x**2)])
    return bounded * weight.xreplace({x: scale * x + shift}), Axis(x, *(ends if scale > 0 else ends[::-1]))


@pytest.mark.parametrize("seed", range(100, 103))
def test_shifts_scales_reflections_and_bounded_factors_change_nothing(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(6):
        problem = random_problem(rng)
        proofs = [decide(Weight.of(weight), axis, Context()) for weight, axis in (problem, disguised(rng, *problem))]
        for point in some_points(rng, 4):
            first, second = (verdict_at(proof, point) for proof in proofs)
            if None not in (first, second):
                compared += 1
                assert first == second, (problem, point)
    assert compared >= 18
