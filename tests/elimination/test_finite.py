import itertools
import random

import pytest
import sympy as sp
from sympy import cosh, exp

from symz.algebra import Context
from symz.core.axes import Choice
from symz.elimination import prove, total
from symz.weight import Problem
from tests.elimination.problems import HALF, J, a, axes, b, choices, claims, h, numeric_total, value_at, x, y

S = sp.symbols("s:30", real=True)


def value(weight, domain):
    return total(Problem(weight, (), domain), Context()).value


def test_independent_bits_give_a_product():
    assert value(exp(a * x + b * y), choices((0, 1), x, y)) == (1 + exp(a)) * (1 + exp(b))


def test_a_one_hot_vector_gives_a_sum():
    assert value(exp(a * x + b * y), (Choice((x, y), ((sp.S.One, sp.S.Zero), (sp.S.Zero, sp.S.One))),)) == exp(a) + exp(
        b
    )


def test_a_chain_is_a_power_and_its_steps_share_a_rule():
    problem = Problem(exp(J * sum(s * t for s, t in itertools.pairwise(S))), (), choices((-1, 1), *S))
    solved = total(problem, Context())
    assert solved.value == 2 * (2 * cosh(J)) ** 29
    assert [step.rule for step in solved.proof.steps].count("sum-out") == 30


def test_hidden_units_stay_a_product():
    weights = sp.Matrix(2, 6, sp.symbols("w:12", real=True))
    found = value(exp(sp.Matrix([x, y]).dot(weights * sp.Matrix(S[:6]))), choices((0, 1), x, y, *S[:6]))
    assert sp.Mul(*(1 + exp(w) for w in weights.row(0))) in found.args


def test_exchangeable_spins_are_summed_by_their_count():
    found = value(exp(J * sum(S) ** 2 / 60 + h * sum(S)), choices((-1, 1), *S))
    truth = sum(sp.binomial(30, up) * exp(J * (2 * up - 30) ** 2 / 60 + h * (2 * up - 30)) for up in range(31))
    assert len(found.args) == 16
    assert value_at(found, {J: HALF, h: -HALF}) == pytest.approx(value_at(truth, {J: HALF, h: -HALF}))


def test_a_pole_at_a_state_makes_the_sum_infinite():
    assert prove(Problem((x - y) ** -2, (), choices((0, 1), x, y)), Context()).infinite_if is sp.true
    proof = prove(Problem((x + y) ** a, axes(0, 2, x, y, discrete=True)), Context())
    assert [claims(proof, {a: power}) for power in (-1, 0, 1)] == [{False}, {True}, {True}]


def test_an_indicator_hides_a_pole():
    assert value(sp.Piecewise(((x - y) ** -2, sp.Ne(x, y)), (0, True)), choices((0, 1, 2), x, y)) == 4 + HALF


@pytest.mark.parametrize("seed", range(15))
def test_a_random_graph_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    spins = S[: rng.randint(3, 6)]
    factors = []
    for _ in range(rng.randint(3, 8)):
        s, t, u = rng.sample(spins, 3)
        gate = sp.Piecewise((1, s <= t), (0, True))
        factors.append(rng.choice([exp(J * s * t), exp(h * s), exp(s * t * u / 2), 1 + (s - h * t) ** 2, 2**s, gate]))
    problem = Problem(
        sp.Mul(*factors), (), sum((choices(rng.choice([(0, 1), (-1, 1), (0, 1, 2)]), s) for s in spins), ())
    )
    point = {J: sp.Rational(-2, 3), h: sp.Rational(1, 5)}
    assert value_at(total(problem, Context()).value, point) == pytest.approx(numeric_total(problem, point))
