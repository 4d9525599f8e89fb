import itertools
import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.special import logsumexp

import symz
from tests.discrete.networks import marginal, random_model

a, b, c = sp.symbols("a b c")


@pytest.mark.parametrize("spread", [1, 60, 690])
@pytest.mark.parametrize("seed", range(12))
def test_every_answer_agrees_with_brute_force(seed, spread):
    model, variables, logs = random_model(seed, 9 + seed % 6, spread, zeros=0.15 * (seed % 2))
    if logs.max() == -np.inf:
        for question in (model.log_partition, model.marginals, model.mode, lambda: model.sample(1)):
            with pytest.raises(symz.ZeroMass):
                question()
        return
    estimate = model.log_partition()
    assert abs(estimate.value - logsumexp(logs)) <= estimate.error + 1e-15 * np.abs(logs[logs > -np.inf]).max()
    assert estimate.error < 1e-10 * spread
    marginals = model.marginals()
    for k, variable in enumerate(variables):
        assert marginals[variable] == pytest.approx(marginal(logs, k), abs=1e-10)
    mode = model.mode()
    assert logs[tuple(int(mode[v]) for v in variables)] == pytest.approx(logs.max(), abs=1e-9)
    draws = model.sample(4000, seed=seed)
    assert logs[tuple(draws[v] for v in variables)].min() > logs.max() - 30
    for j, k in [(0, 1), (2, 7), (4, 8)]:
        counts = np.zeros((logs.shape[j], logs.shape[k]))
        np.add.at(counts, (draws[variables[j]], draws[variables[k]]), 1 / 4000)
        assert counts == pytest.approx(marginal(logs, j, k), abs=0.035)


@pytest.mark.parametrize("seed", range(4))
def test_digits_and_bounds_hold_against_exact_integers(seed):
    model, _, weights = random_model(seed, 10, integers=True, zeros=0.02)
    with mpmath.workdps(90):
        truth = mpmath.log(weights.sum())
        for digits in (None, 8, 15, 60):
            estimate = model.log_partition(digits=digits)
            assert abs(estimate.value - truth) <= estimate.error
            assert digits is None or estimate.digits == digits


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_ten_thousand_extreme_factors(size):
    x = sp.symbols("x:5001")
    tables = [symz.Table(x[k : k + 2], size * np.array([[1, 1], [1, 1]])) for k in range(5000)]
    tables += [symz.Table(x[k], [size, 3 * size]) for k in range(5000)]
    model = symz.Model(tables, over={x: range(2)})
    assert float(model.log_partition()) == pytest.approx(10_000 * math.log(size) + 5000 * math.log(4) + math.log(2))
    assert model.marginals()[x[77]] == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize("coupling", [1, 1000, 10**9, 10**16])
def test_a_frustrated_triangle_at_any_temperature(coupling):
    model = symz.Model(sp.exp(-coupling * (a * b + b * c + c * a) + a), over={(a, b, c): {-1, 1}})
    truth = sp.log(2 * sp.cosh(1) * (3 + sp.exp(-4 * coupling))) + coupling
    for digits in (None, 30):
        estimate = model.log_partition(digits=digits)
        assert abs(sp.Float(estimate.value, 60) - truth.evalf(60)) <= estimate.error
    assert model.marginals()[a][1] == pytest.approx(1 / (1 + math.exp(-2)), abs=1e-12)
    assert model.mode()[a] == 1
    assert np.mean(model.sample(2000, seed=1)[a] == 1) == pytest.approx(0.881, abs=0.03)


def test_a_weight_that_only_an_underflow_would_lose():
    # Each half prefers its own state by e**2000, and the hub must agree with both.
    leaves = sp.symbols("x:40")
    pulls = [sp.exp(100 * (2 * a - 1) * (-1) ** (k // 20) * x) for k, x in enumerate(leaves)]
    model = symz.Model([*pulls, 1 + 2 * a], over={(a, *leaves): {0, 1}})
    assert float(model.log_partition()) == pytest.approx(2000 + math.log(4))
    assert model.marginals()[a] == pytest.approx([0.25, 0.75])


def test_a_tree_by_message_passing():
    rng = np.random.default_rng(0)
    x = sp.symbols("x:300")
    parents, tables = [int(rng.integers(k)) for k in range(1, 300)], rng.random((299, 3, 3))
    inward = np.ones((300, 3))
    for k in range(299, 0, -1):
        inward[parents[k - 1]] *= tables[k - 1] @ inward[k]
    model = symz.Model([symz.Table((x[p], x[k + 1]), tables[k]) for k, p in enumerate(parents)], over={x: range(3)})
    assert model.plan().width == 1
    assert float(model.log_partition()) == pytest.approx(math.log(inward[0].sum()), abs=1e-10)
    assert model.marginals()[x[0]] == pytest.approx(inward[0] / inward[0].sum())


def test_impossible_evidence_says_so():
    model = symz.Model(symz.Table((a, b), [[1, 2], [0, 0]]), over={(a, b): range(2)})
    for impossible in (model.given({a: 1}), model.given({a: 1, b: 0})):
        for question in (impossible.log_partition, impossible.marginals, impossible.mode):
            with pytest.raises(symz.ZeroMass, match="impossible"):
                question()
    everything = model.given({a: 0, b: 1})
    assert (float(everything.log_partition()), everything.marginals(), everything.mode()) == (math.log(2), {}, {})


def test_samples_repeat_with_their_seed_and_take_the_values_of_states():
    model = symz.Model(sp.exp(a * b), over={a: {-1, 1}, b: {sp.Rational(1, 2), 3}})
    first, second = model.sample(50, seed=3), model.sample(50, seed=3)
    assert all((first[v] == second[v]).all() for v in (a, b))
    assert set(zip(first[a], first[b], strict=True)) <= set(itertools.product((-1, 1), (0.5, 3)))
    assert model.sample(0)[a].shape == (0,)
