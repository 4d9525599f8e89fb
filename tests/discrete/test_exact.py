import itertools
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy as sp

import symz
from symz.backends.tables.log_totals import exact_total
from symz.discrete.exact import counting
from tests.discrete.networks import random_model

J, h, p, q = sp.symbols("J h p q")


def ising(graph, coupling, field=0):
    spin = {node: sp.Symbol(f"s{k}") for k, node in enumerate(graph)}
    energy = sum(coupling * spin[u] * spin[v] for u, v in graph.edges) + field * sum(spin.values())
    return symz.Model(sp.exp(energy), over={tuple(spin.values()): {-1, 1}})


def on_edges(graph, table):
    symbol = {node: sp.Symbol(f"x{k}") for k, node in enumerate(graph)}
    tables = [symz.Table((symbol[u], symbol[v]), table) for u, v in graph.edges]
    return symz.Model(tables, over={tuple(symbol.values()): range(len(table))})


@pytest.mark.parametrize("seed", range(8))
def test_integer_tables_give_exact_totals(seed):
    model, variables, weights = random_model(seed, 11, integers=True, zeros=0.05)
    assert exact_total(model.spec)[0] == weights.sum()
    kept, _ = exact_total(model.spec, (variables[6], variables[1]))
    assert (kept == weights.sum(tuple(k for k in range(11) if k not in (1, 6))).T).all()


@pytest.mark.parametrize("seed", range(3))
def test_residues_give_the_same_totals(seed, monkeypatch):
    monkeypatch.setattr("symz.discrete.exact.integers._WORTH_RESIDUES", 0)
    model, variables, weights = random_model(seed + 1, 13, integers=True, zeros=0.02)
    assert exact_total(model.spec)[0] == weights.sum()
    with ThreadPoolExecutor(1) as pool:
        kept, _ = exact_total(model.spec, variables[:2], executor=pool)
    assert (kept == weights.sum(tuple(range(2, 13)))).all()
    wide = symz.Table(variables[0], np.arange(2000) * 10**15), symz.Table(variables[0], np.arange(2000) * 10**9 + seed)
    assert exact_total(symz.Model(wide, {variables[0]: range(2000)}).spec)[0] == sum(
        k * 10**15 * (k * 10**9 + seed) for k in range(2000)
    )


def test_published_lattice_counts():
    assert on_edges(nx.grid_2d_graph(10, 10), [[1, 1], [1, 0]]).partition().expr == 2030049051145980050  # OEIS A006506
    assert on_edges(nx.grid_2d_graph(5, 5), 1 - np.eye(3, dtype=int)).partition().expr == 580986  # 3 x OEIS A078099
    board = nx.grid_2d_graph(8, 8)
    domino = {frozenset(edge): sp.Symbol(f"d{k}") for k, edge in enumerate(board.edges)}
    covered = [sp.Eq(sum(domino[frozenset(edge)] for edge in board.edges(square)), 1) for square in board]
    assert symz.Model(covered, over={tuple(domino.values()): {0, 1}}).partition().expr == 12988816  # OEIS A004003


def test_fractions_and_short_decimals_stay_exact_and_long_ones_do_not():
    path = nx.path_graph(4)
    assert on_edges(path, [[Fraction(1, 3), 1], [1, Fraction(1, 3)]]).partition().expr == 2 * sp.Rational(4, 3) ** 3
    assert on_edges(path, [[0.1, 0.2], [0.2, 0.1]]).partition().expr == 2 * sp.Rational(3, 10) ** 3
    rounded = on_edges(nx.path_graph(900), [[math.pi, 1], [1, math.pi]]).partition().expr
    assert rounded.is_Float
    assert abs(rounded / (2 * (sp.pi + 1) ** 899) - 1) < 1e-10


@pytest.mark.parametrize("seed", range(10))
def test_symbolic_tables_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    entries = [0, 1, sp.Rational(2, 3), p, 1 - p, p**2, sp.exp(J), sp.exp(-J / 2), 1 / (1 + q), sp.sqrt(q), q**J, sp.E]
    entries = entries[: 5 + seed] if seed % 2 else entries[1:8]
    x = sp.symbols("x:7")
    scopes = [rng.permutation(7)[: rng.integers(0, 4)] for _ in range(9)]
    arrays = [np.array(rng.choice(np.array(entries, object), [2] * len(scope)), object) for scope in scopes]
    tables = [symz.Table([x[v] for v in scope], array) for scope, array in zip(scopes, arrays, strict=True)]
    point = {p: 0.3, q: 1.7, J: -0.6}
    numbers = [np.vectorize(lambda entry: float(sp.S(entry).subs(point)))(array) for array in arrays]
    truth = np.zeros(2)
    for state in itertools.product((0, 1), repeat=7):
        truth[state[3]] += math.prod(n[tuple(state[v] for v in s)] for s, n in zip(scopes, numbers, strict=True))
    spec = symz.Model(tables, over={x: {0, 1}}).spec
    assert float(exact_total(spec)[0].subs(point)) == pytest.approx(truth.sum())
    assert [float(weight.subs(point)) for weight in exact_total(spec, (x[3],))[0]] == pytest.approx(truth)


def test_packed_polynomials_with_signs_and_several_parameters():
    model = on_edges(nx.complete_graph(7), [[p, 1 - p], [sp.exp(J) / 2, 3]])
    point = {p: sp.Rational(1, 3), J: sp.log(5)}
    for memory in (None, 30_000):
        assert exact_total(model.spec, memory=memory)[0].subs(point) == model.at(point).partition().expr


def test_products_stay_products():
    bond = sp.exp(J) + sp.exp(-J)
    assert exact_total(ising(nx.random_labeled_tree(500, seed=1), J).spec)[0] == 2 * bond**499
    b, x = sp.symbols("b:40"), sp.symbols("x:40")
    independent = symz.Model(sp.exp(np.dot(b, x)), over={x: {0, 1}})
    assert exact_total(independent.spec)[0] == sp.Mul(*(1 + sp.exp(each) for each in b))
    chain = symz.Model([sp.exp(b[k] * x[k] * x[k + 1]) for k in range(39)], over={x: {-1, 1}})
    assert exact_total(chain.spec)[0] == 2 * sp.Mul(*(bond.subs(J, each) for each in b[:39]))
    normalized = on_edges(nx.path_graph(30), [[p, 1 - p], [1 - q, q]])
    assert exact_total(normalized.spec)[0] == 2


def test_density_of_states_by_enumeration():
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 4, periodic=True))
    states = np.array(list(itertools.product((-1, 1), repeat=12)))
    energies = -sum(states[:, u] * states[:, v] for u, v in graph.edges)
    truth = dict(sorted(Counter(energies.tolist()).items()))
    assert list(ising(graph, J).density_of_states().items()) == list(truth.items())
    assert ising(graph, 1).density_of_states() == truth
    in_field = ising(graph, J, h).density_of_states(J)
    assert in_field[-24] == sp.exp(12 * h) + sp.exp(-12 * h)
    assert {energy: count.subs(h, 0) for energy, count in in_field.items()} == truth
    assert on_edges(nx.path_graph(3), [[4, 2], [1, 0]]).density_of_states() == {
        -4 * sp.log(2): 1,
        -3 * sp.log(2): 1,
        -2 * sp.log(2): 1,
        -sp.log(2): 2,
    }
    with pytest.raises(symz.BadInput, match="exp"):
        on_edges(nx.path_graph(3), [[p, 1], [1, 1]]).density_of_states()


def test_the_polynomial_of_a_grid_matches_its_numbers():
    model = ising(nx.grid_2d_graph(7, 7), J)
    z = model.partition().expr
    assert z.subs(J, 0) == 2**49
    assert float(sp.log(z.subs(J, 0.4))) == pytest.approx(float(model.log_partition(at={J: 0.4})))


def test_too_many_terms_are_refused(monkeypatch):
    monkeypatch.setattr("symz.discrete.exact.totals._SYMBOLIC_WORK", 10**4)
    graph, x = nx.complete_graph(12), sp.symbols("x:12")
    model = symz.Model([sp.exp(sp.Symbol(f"J{u}_{v}") * x[u] * x[v]) for u, v in graph.edges], over={x: {-1, 1}})
    with pytest.raises(symz.TooLarge, match="too many terms"):
        exact_total(model.spec)


def test_a_wide_formula_goes_to_ganak(monkeypatch):
    pytest.importorskip("pyganak")
    # At most one of 50 bits is on, and 3 more bits are free.
    model = on_edges(nx.disjoint_union(nx.complete_graph(50), nx.empty_graph(3)), [[1, 1], [1, 0]])
    assert model.partition().expr == 51 * 8
    estimate = model.log_partition(digits=30)
    assert (estimate.method, estimate.digits, float(estimate)) == (
        "probabilistic model counting",
        30,
        pytest.approx(math.log(408)),
    )
    assert estimate.kind == "estimate"
    with pytest.raises(symz.ZeroMass):
        on_edges(nx.complete_graph(50), [[0, 1], [1, 0]]).log_partition()
    monkeypatch.setattr(counting, "find_spec", lambda name: None)
    with pytest.raises(symz.TooLarge, match=r"symz\[count\]"):
        model.log_partition()
