"""The ready-made models, against formulas and published counts."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
import sympy as sp

import symz
from symz.models import chain, hard_core, ising, potts, rbm, ring

J, h, n, z = sp.symbols("J h n z")


def test_every_way_to_give_couplings_is_the_same_model():
    graph = nx.Graph([(0, 1, {"w": 0.5}), (1, 2, {"w": -1}), (2, 0, {"w": 2})])
    expected = sum(
        math.exp(a * b / 2 - b * c + 2 * c * a + 0.3 * b) for a, b, c in itertools.product((-1, 1), repeat=3)
    )
    for coupling in ("w", {(1, 0): 0.5, (1, 2): -1, (2, 0): 2}, [0.5, 2, -1], np.array([0.5, 2, -1])):
        for field in ({1: 0.3}, [0, 0.3, 0]):
            assert ising(graph, coupling, field).log_partition().value == pytest.approx(math.log(expected))


def test_loops_parallel_edges_and_lone_nodes():
    graph = nx.MultiGraph([(0, 0), (0, 1), (0, 1)])
    graph.add_node(-1)
    model = ising(graph, 0.3)
    assert list(map(str, model.variables)) == ["s_0", "s_1", "s_m1"]
    assert model.log_partition().value == pytest.approx(0.3 + math.log(8 * math.cosh(0.6)))


def test_a_typed_coupling_is_exact_at_any_temperature():
    assert ising(nx.path_graph(2), 0.4).log_partition(digits=30).shown == str(
        sp.log(4 * sp.cosh(sp.Rational(2, 5))).evalf(30)
    )
    assert ising(nx.path_graph(3), 5000).log_partition().value == pytest.approx(10_000 + math.log(2))


@pytest.mark.parametrize("size", [1, 2, 7])
def test_chains_and_rings_of_known_and_symbolic_length(size):
    bond, other = 2 * math.cosh(0.4), 2 * math.sinh(0.4)
    for build, expected in ((chain, 2 * bond ** (size - 1)), (ring, bond**size + other**size)):
        assert build(size, 0.4).log_partition().value == pytest.approx(math.log(expected))
        assert float(build(size, J).partition().expr.subs(J, 0.4)) == pytest.approx(expected)
        assert float(build(n, J).partition(timeout=60).evaluate({n: size, J: 0.4})) == pytest.approx(expected)


def test_potts_and_hard_core_polynomials():
    v = sp.exp(J) - 1
    assert sp.expand(potts(nx.cycle_graph(4), 3, J).partition().expr - (3 + v) ** 4 - 2 * v**4) == 0
    assert sp.expand(hard_core(nx.cycle_graph(5), z).partition().expr) == 1 + 5 * z + 5 * z**2
    assert hard_core(nx.grid_2d_graph(6, 6)).partition().expr == 5598861


def test_an_rbm_has_its_free_energy():
    rng = np.random.default_rng(0)
    w, a, b = rng.normal(size=(3, 2)), rng.normal(size=3), rng.normal(size=2)
    expected = sum(np.exp(a @ v) * np.prod(1 + np.exp(b + v @ w)) for v in itertools.product((0, 1), repeat=3))
    assert rbm(w, a, b).log_partition().value == pytest.approx(math.log(expected))


@pytest.mark.parametrize(
    "build",
    [
        lambda: ising([(0, 1)]),
        lambda: ising(nx.path_graph(3), [1]),
        lambda: ising(nx.path_graph(3), {(0, 1): 1}),
        lambda: ising(nx.path_graph(3), "weight"),
        lambda: ising(nx.path_graph(3), 1, {7: 1}),
        lambda: ising(nx.path_graph(3), math.nan),
        lambda: ising(nx.path_graph(3), 1j),
        lambda: ising(nx.path_graph(3), None),
        lambda: ising(nx.path_graph("gh"), 1, h),
        lambda: potts(nx.path_graph(3), 2.5),
        lambda: hard_core(nx.path_graph(3), -1),
        lambda: chain(0),
        lambda: chain(n, [1, 2]),
        lambda: rbm([1, 2]),
    ],
)
def test_bad_input_is_refused(build):
    with pytest.raises(symz.BadInput):
        build()
