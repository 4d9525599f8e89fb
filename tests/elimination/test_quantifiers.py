import random

import numpy as np
import pytest
import sympy as sp

from symz.algebra import Context
from symz.elimination.task import Task
from symz.weight import Problem
from tests.elimination.problems import a, axes, b, choices, counts, k, lines, p, rays, units, x, y

POINTS = [{a: sp.S(i), b: sp.S(n)} for i in range(-2, 3) for n in range(-2, 3)]


def bracket(condition, domain, listed=()):
    task = Task(Problem(sp.S.One, domain, listed), Context())
    return task.somewhere(condition), ~task.nowhere(condition)


@pytest.mark.parametrize(
    ("condition", "domain", "truth"),
    [
        (a * p + b <= 0, rays(p), (a < 0) | (b < 0) | (sp.Eq(a, 0) & sp.Eq(b, 0))),
        (x**2 + a * x + b <= 0, lines(x), a**2 > 4 * b),
        (p - 2 * a * sp.sqrt(p) + 1 <= 0, rays(p), a > 1),
        (a + b * sp.exp(x) > 0, lines(x), (a > 0) | (b > 0)),
        (a + b * sp.cos(x) < 0, lines(x), a < sp.Abs(b)),
        (a + x**2 + y**2 <= 0, lines(x, y), a < 0),
        ((x > a) & (x < b), lines(x), a < b),
        (sp.Eq(a * x, b), lines(x), sp.Eq(a, 0) & sp.Eq(b, 0)),
        (a * k + b <= 0, counts(k), (a < 0) | (b <= 0)),
        (sp.Eq(k, a), axes(0, 1, k, discrete=True), sp.Eq(a, 0) | sp.Eq(a, 1)),
    ],
)
def test_linear_and_quadratic_conditions_are_projected_exactly(condition, domain, truth):
    for found in bracket(condition, domain):
        assert [found.subs(point) for point in POINTS] == [truth.subs(point) for point in POINTS]


def test_one_state_of_a_finite_set_has_positive_measure():
    assert bracket(a + x <= 0, (), choices((-1, 1), x))[0].subs(a, 1) is sp.true


@pytest.mark.parametrize("seed", range(40))
def test_the_bracket_holds_what_a_grid_sees(seed):
    rng = random.Random(seed)
    wide = np.sinh(np.linspace(-5, 5, 4000))
    [axis], grid = rng.choice(
        [
            (lines(x), wide),
            (rays(p), wide[wide > 0]),
            (units(p), np.linspace(1e-4, 0.9999, 3001)),
            (counts(k), np.arange(60.0)),
        ]
    )
    v = axis.variable
    clauses = []
    for _ in range(rng.choice([1, 1, 2])):
        parts = rng.sample([1, 1, v, v, v**2, v**3, sp.exp(-v), 1 / (1 + v**2)], rng.randint(2, 3))
        expr = sp.Add(*(rng.choice([a, b, 1, -1, a - b]) * part for part in parts))
        clauses.append(rng.choice([sp.Gt, sp.Ge, sp.Lt, sp.Le, sp.Ne])(expr, 0))
    condition = sp.And(*clauses)
    sure, possible = bracket(condition, (axis,))
    holds = sp.lambdify((v, a, b), condition)
    for point in POINTS:
        seen = np.sum(np.broadcast_to(holds(grid, int(point[a]), int(point[b])), grid.shape)) > (
            0 if axis.discrete else 3
        )
        assert bool(sure.xreplace(point)) <= seen <= bool(possible.xreplace(point))
