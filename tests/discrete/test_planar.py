"""The planar Ising route (row 17 of a course), against enumeration, elimination and Onsager."""

import itertools
import math

import mpmath
import networkx as nx
import numpy as np
import pytest
import sympy as sp
from scipy.spatial import Delaunay
from scipy.special import logsumexp

import symz
from symz import Model, Table
from symz.models import ising


def planar_graph(rng, count):
    triangles = Delaunay(rng.random((count, 2))).simplices.tolist()
    edges = sorted({tuple(sorted(pair)) for triangle in triangles for pair in itertools.combinations(triangle, 2)})
    graph, share = nx.empty_graph(count), rng.choice([0.3, 0.7, 1])
    graph.add_edges_from(edge for edge in edges if rng.random() < share)
    return graph


@pytest.mark.parametrize("scale", [0.3, 3, 30, 1000])
def test_random_planar_graphs_agree_with_enumeration(scale):
    rng = np.random.default_rng(int(scale))
    for turn in range(12):
        graph = planar_graph(rng, int(rng.integers(4, 12)))
        count = graph.number_of_edges()
        couplings = scale * (rng.normal(size=count) if turn % 2 else rng.choice([-1, 1], count))
        spins = np.array(list(itertools.product((-1, 1), repeat=len(graph))))
        energies = sum(
            (J * spins[:, u] * spins[:, v] for J, (u, v) in zip(couplings, graph.edges, strict=True)), 0 * spins[:, 0]
        )
        found = ising(graph, couplings).log_partition(method="planar")
        assert (
            abs(found.value - logsumexp(energies)) <= found.error + 1e-14 * abs(found.value) < 1e-10 * abs(found.value)
        )


@pytest.mark.parametrize(("shape", "scale"), [((8, 9), 1), ((8, 9), 12), ((10, 60), 3.7)])
def test_a_spin_glass_agrees_with_elimination(shape, scale):
    graph = nx.grid_2d_graph(*shape)
    model = ising(graph, scale * np.random.default_rng(0).choice([-1, 1], graph.number_of_edges()))
    planar, eliminated = model.log_partition(method="planar"), model.log_partition()
    assert "elimination" in eliminated.method
    assert abs(planar.value - eliminated.value) <= planar.error + eliminated.error < 1e-9 * planar.value


def test_more_digits_are_true_digits():
    model = ising(nx.wheel_graph(7), [0.4, -0.3, sp.sqrt(2)] * 4)
    planar, eliminated = (model.log_partition(method=method, digits=40) for method in ("planar", "exact"))
    with mpmath.workdps(50):
        assert planar.digits == 40 and abs(planar.value - eliminated.value) < 1e-38


def test_the_route_is_chosen_by_itself_and_meets_onsager():
    """In ln Z = f L² + b L + c, up to terms that vanish exponentially, a second difference leaves 2f."""
    found = [ising(nx.grid_2d_graph(side, side), 0.3).log_partition() for side in (36, 37, 38)]
    assert all("Pfaffian" in each.method and "planar" in str(each.derivation) for each in found)
    assert (found[0].value - 2 * found[1].value + found[2].value) / 2 == pytest.approx(0.7905590709512629, abs=1e-10)


def test_any_tables_without_a_net_field_are_recognised():
    a, b, c, d, e = sp.symbols("a:e")
    tilted = np.array([[3.0, 1], [1, 3]]) * [[1], [0.7]]
    tables = [
        Table((a, b), tilted),
        Table(a, [0.7, 1]),
        Table((c, b), [[2, 5], [5, 2]]),
        Table((b, c), [[2, 1], [1, 2]]),
    ]
    tables += [Table((c, d), [[0, 1], [1, 0]]), Table((d, a), [[4, 0], [0, 4]]), Table((e, a), [[2, 2]]), Table((), 3)]
    model = Model(tables, over={(a, b, c, d): {0, 1}, e: {0}})
    assert model.log_partition(method="planar").value == pytest.approx(model.log_partition().value, 1e-13)


def test_hard_constraints_that_conflict_have_no_mass():
    a, b, c = sp.symbols("a:c")
    model = Model([Table(pair, [[0, 1], [1, 0]]) for pair in ((a, b), (b, c), (c, a))], over={(a, b, c): {0, 1}})
    with pytest.raises(symz.ZeroMass):
        model.log_partition(method="planar")


def test_a_graph_without_edges():
    assert ising(nx.empty_graph(5)).log_partition(method="planar").value == pytest.approx(5 * math.log(2))


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (lambda: ising(nx.grid_2d_graph(3, 3), 0.4, field={(1, 1): 1e-4}), "field.*s_1_1"),
        (lambda: ising(nx.complete_graph(5), 0.4), "not planar"),
        (lambda: symz.models.potts(nx.path_graph(3), 3), "more than two states"),
        (lambda: symz.models.hard_core(nx.path_graph(3)), "field"),
        (lambda: symz.parse("exp(a*b*c)", over="a, b, c in {-1,1}"), "more than two variables"),
    ],
)
def test_a_closed_route_says_why(model, why):
    with pytest.raises(symz.BadInput, match=why):
        model().log_partition(method="planar")


def test_a_hopeless_model_is_never_approximated_unasked():
    with pytest.raises(symz.TooLarge, match="field"):
        ising(nx.grid_2d_graph(60, 60), 0.4, field=0.1).log_partition()
