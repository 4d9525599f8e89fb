"""Bethe, the two bounds and Gibbs sampling (row 21 of a course), against enumeration."""

import math

import networkx as nx
import numpy as np
import pytest
import sympy as sp

import symz
from symz import Model, Table
from symz.discrete.approximate import bethe, mini_bucket
from symz.discrete.approximate.support import pruned
from symz.discrete.batches import Batches
from symz.discrete.tabulate import tabulate
from symz.models import hard_core, ising


def random_model(seed, scopes=None, zeros=0.0, coldness=1.0):
    """A model on seven variables, and its whole table."""
    rng, names = np.random.default_rng(seed), sp.symbols("v:7")
    sizes = rng.integers(1, 4, 7) if scopes is None else rng.integers(2, 4, 7)
    scopes = scopes or [rng.choice(7, rng.integers(0, 4), replace=False).tolist() for _ in range(12)]
    arrays = [np.exp(coldness * rng.normal(size=sizes[s])) * (rng.random(sizes[s]) >= zeros) for s in scopes]
    whole = np.ones(sizes)
    for scope, array in zip(scopes, arrays, strict=True):
        whole = np.einsum(whole, range(7), array, scope, range(7))
    tables = [Table([names[v] for v in scope], array) for scope, array in zip(scopes, arrays, strict=True)]
    return Model(tables, over={name: range(size) for name, size in zip(names, sizes, strict=True)}), whole


def marginal(whole, v):
    return np.einsum(whole, range(whole.ndim), [v]) / whole.sum()


@pytest.mark.parametrize(("zeros", "coldness"), [(0, 1), (0, 12), (0.15, 1), (0.3, 5)])
def test_the_bounds_hold(zeros, coldness):
    for seed in range(15):
        model, whole = random_model(seed, zeros=zeros, coldness=coldness)
        if not whole.any():
            with pytest.raises(symz.ZeroMass):
                model.log_partition_bounds()
            continue
        lower, upper = model.log_partition_bounds()
        assert (lower.kind, upper.kind) == ("lower bound", "upper bound")
        assert -math.inf < lower.value <= math.log(whole.sum()) <= upper.value
        for entries in (2, 9):
            assert (
                mini_bucket.upper_bound(Batches.of(tabulate(model.spec)), entries).bound
                >= math.log(whole.sum()) - 1e-12
            )


def test_mean_field_is_exact_for_a_product_and_finds_a_needle():
    lower = ising(nx.empty_graph(3), field=0.7).log_partition(method="mean-field")
    assert lower.value == pytest.approx(3 * math.log(2 * math.cosh(0.7)), abs=1e-11)
    rng, bits = np.random.default_rng(0), sp.symbols("b:30")
    planted, odd = rng.integers(0, 2, 30), np.indices((2, 2, 2)).sum(axis=0) % 2
    triples = [rng.choice(30, 3, replace=False) for _ in range(40)]
    parities = Model([Table([bits[v] for v in t], odd == planted[t].sum() % 2) for t in triples], over={bits: {0, 1}})
    assert -1e-9 < parities.log_partition(method="mean-field").value <= parities.log_partition().value


def test_mean_field_breaks_the_symmetry_of_a_cold_magnet():
    model = ising(nx.grid_2d_graph(6, 6), 2)
    assert 0 < model.log_partition().value - model.log_partition(method="mean-field").value < math.log(2) + 0.01


@pytest.mark.parametrize(("zeros", "coldness"), [(0, 1), (0, 30), (0.2, 2)])
def test_messages_are_exact_on_a_tree(zeros, coldness):
    for seed in range(6):
        model, whole = random_model(seed, [[1, 0], [1, 2, 3], [4, 3], [3, 5], [3, 4], [5], [6]], zeros, coldness)
        if whole.any():
            beliefs = bethe.propagate(pruned(Batches.of(tabulate(model.spec))))
            assert beliefs.converged and beliefs.log_total == pytest.approx(math.log(whole.sum()), abs=1e-7)
            assert np.allclose(beliefs.marginals[: whole.shape[3], 3], marginal(whole, 3), atol=1e-6)
            found = model.log_partition(method="bethe")
            assert found.kind == "bound" and found.value == pytest.approx(math.log(whole.sum()), abs=1e-11)


def test_on_a_ring_bethe_keeps_only_the_largest_eigenvalue():
    J, h = 0.6, 0.2
    largest = math.exp(J) * math.cosh(h) + math.sqrt(math.exp(2 * J) * math.sinh(h) ** 2 + math.exp(-2 * J))
    found = symz.models.ring(5, J, h).log_partition(method="bethe")
    assert found.kind == "approximation" and found.value == pytest.approx(5 * math.log(largest), abs=1e-9)


def test_bethe_says_when_it_has_not_converged():
    graph, rng = nx.complete_graph(20), np.random.default_rng(3)
    model = ising(graph, 3 * rng.normal(size=190), rng.normal(size=20))
    assert "not converged" in str(model.log_partition(method="bethe"))


@pytest.mark.parametrize("method", ["bethe", "mean-field"])
def test_weak_couplings_give_nearly_exact_marginals(method):
    model = ising(nx.petersen_graph(), 0.03, np.linspace(-1, 1, 10))
    found = model.marginals(method=method)
    assert method in found.method and all(np.allclose(found[v], p, atol=2e-3) for v, p in model.marginals().items())


def test_gibbs_errors_are_honest():
    scores = []
    for seed in range(3):
        model, whole = random_model(seed, coldness=0.6)
        found = model.marginals(method="gibbs", seed=seed)
        scores += [
            (found[v] - marginal(whole, k))[0] / found.errors[v][0]
            for k, v in enumerate(model.variables)
            if whole.shape[k] > 1
        ]
    assert np.abs(scores).max() < 4 and 0.4 < np.std(scores) < 1.8


def test_gibbs_with_hard_constraints_is_seeded_and_right():
    model = hard_core(nx.cycle_graph("abcde"), 2)
    chains, a = model.gibbs(400, seed=5), model.variables[0]
    ratio, mean = chains.ratio({"a": 1}, sp.Eq(a, 0)), chains.expectation(sum(model.variables))
    assert ratio.kind == "standard error" and abs(ratio.value - 10 / 21) < 4 * ratio.error < 0.1
    assert abs(mean.value - 50 / 31) < 4 * mean.error
    assert chains.probability({"a": 1}).value == model.gibbs(400, seed=5).probability({"a": 1}).value
    with pytest.raises(symz.Undecided, match="fewer"):
        chains.ratio({"a": 1}, {"a": 1, "b": 1})


def test_gibbs_refuses_chains_that_stay_apart():
    with pytest.raises(symz.Undecided, match="not mixed"):
        ising(nx.complete_graph(6), 3, 0.1).gibbs(200, seed=0)


def test_an_unknown_method_is_refused():
    with pytest.raises(symz.BadInput, match="gibbs"):
        ising(nx.path_graph(2)).marginals(method="guess")


def test_the_derived_equations_hold_at_the_numerical_optimum():
    a, b, c, J = sp.symbols("a b c J")
    model = Model(sp.exp(J * a * b - b * c / 2 + a * c / 3 + a / 5), over={a: {-1, 1}, b: {0, 1}, c: range(3)})
    derived, q = model.mean_field_equations(), model.marginals(at={J: 0.7}, method="mean-field")
    values = (0.7, q[a][1] - q[a][0], q[b][1], *q[c])
    point = dict(zip((J, *(equation.lhs for equation in derived.equations)), values, strict=True))
    assert all(abs((equation.lhs - equation.rhs).subs(point)) < 1e-7 for equation in derived.equations)
    assert derived.bound.subs(point) == pytest.approx(model.log_partition(at={J: 0.7}, method="mean-field").value)
    assert "tanh" in str(derived.derivation) and "sigmoid" in str(derived.derivation)
