"""Random weights in two variables, held against quadrature, numbers put in first, and new coordinates."""

import random
from dataclasses import replace

import pytest
import sympy as sp
from sympy import Abs, exp

from symz.algebra import Context
from symz.core.axes import Axis
from symz.elimination import prove, total
from symz.weight import Problem
from tests.elimination.problems import HALF, a, b, claims, lines, numeric_total, p, q, rays, value_at, x, y


def random_problem(rng):
    def rate():
        return rng.choice([a, b, a + 1, 1, HALF])

    if rng.random() < 0.5:
        (s, t), domain = (x, y), lines(x, y)
        singles = [lambda v: exp(-rate() * v**2), lambda v: exp(rate() * v - v**2)]
        links = [exp(rate() * s * t), exp(-rate() * (s - 2 * t) ** 2), (s - t) ** 2, sp.Heaviside(s - t)]
    else:
        (s, t), domain = (p, q), rays(p, q)
        singles = [lambda v: exp(-rate() * v), lambda v: v * exp(-rate() * v)]
        links = [exp(-rate() * Abs(s - 2 * t)), exp(-rate() * sp.Max(s, t)), sp.Heaviside(s - t - 1), s + t]
    return Problem(rng.choice(singles)(s) * rng.choice(singles)(t) * rng.choice(links), domain)


def disguised(problem, rng):
    weight, moved = problem.weight.expr, []
    for axis in problem.axes:
        scale, shift = sp.S(rng.choice([-2, -1, 3])), sp.S(rng.choice([0, 1, -5]))
        u = sp.Symbol(f"{axis.variable}2", real=True)
        weight = abs(scale) * weight.xreplace({axis.variable: scale * u + shift})
        moved.append(Axis(u, *sorted((end - shift) / scale for end in (axis.low, axis.high))))
    return Problem(weight, tuple(moved[::-1]))


@pytest.mark.parametrize("seed", range(16))
def test_verdicts_and_values_agree_by_every_route(seed):
    rng = random.Random(seed)
    problem = random_problem(rng)
    solved, proof = total(disguised(problem, rng), Context()), prove(problem, Context())
    for _ in range(3):
        point = {s: sp.S(rng.choice([-2, -1, 0, 1, 2, 2, 4])) / 2 for s in (a, b)}
        [finite] = claims(prove(replace(problem, weight=problem.weight.xreplace(point)), Context()), {})
        assert claims(proof, point) == claims(solved.proof, point) == {finite}
        if finite and not solved.value.subs(point, simultaneous=True).has(sp.Integral):
            assert value_at(solved.value, point) == pytest.approx(numeric_total(problem, point), rel=0.02)
