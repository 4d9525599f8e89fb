"""Graphs, independence, factorization and scale: rows 8, 9, 11 and 12 of a course, and their neighbours."""

import itertools
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy as sp
from sympy import Eq, exp

import symz
from symz import Model, Table

a, b, c, d, e, f, x, y, z, J, h = sp.symbols("a b c d e f x y z J h")
BIT = {0, 1}
SQUARE = [(a, b), (b, c), (c, d), (d, a)]


def joint(model):
    """The table of a model that is made of tables, by brute force."""
    names = model.variables
    sizes = {v: n for table in model.spec.factors for v, n in zip(table.variables, table.array.shape, strict=True)}
    found = np.ones([sizes[v] for v in names], dtype=object)
    for state in np.ndindex(found.shape):
        for table in model.spec.factors:
            found[state] *= table.array[tuple(state[names.index(v)] for v in table.variables)]
    return found


def on_bits(names, table):
    return Model(Table(names, table), over={names: BIT})


def test_five_cliques_make_five_factors():
    edges = [(a, b), (b, c), (a, d), (b, e), (e, f)]
    model = Model(exp(J * sum(u * v for u, v in edges)), over={(a, b, c, d, e, f): BIT})
    assert sorted(model.cliques(), key=str) == sorted(edges, key=str)
    assert len(model.factors()) == len(model.factorization().atoms(sp.Function)) == 5
    assert set(model.factors(b)) == {exp(J * a * b), exp(J * b * c), exp(J * b * e)}
    assert model.blanket(b) == (a, c, e) and model.blanket([a, b]) == (c, d, e)
    assert model.separated([a, d], f, given=b) and not model.separated(d, f, given=c)


def test_structure_of_continuous_mixed_and_joint_domains():
    s = sp.IndexedBase("s")
    model = Model(
        exp(-(x**2) - (x - y) ** 2 + a * y + s[1] * z), over={(x, y, z): symz.Reals, a: BIT, s: symz.OneHot(3)}
    )
    assert set(model.cliques()) == {(x, y), (y, a), (z, s[1]), (s[1], s[2], s[3])}
    assert model.separated(s, [x, "a"]) and not model.separated(z, s[3])
    assert sp.Mul(*model.factors()).equals(model.spec.factors[0])


def test_conjunctions_and_absolute_values_split():
    assert Model((a | b) & (b | c), over={(a, b, c): BIT}).cliques() == [(a, b), (b, c)]
    assert Model(abs(x * y), over={(x, y): symz.UnitInterval}).separated(x, y)


def test_the_graph_is_the_callers_own():
    model = Model(exp(a * b), over={(a, b): BIT})
    model.graph().clear()
    assert not model.separated(a, b)


@pytest.mark.parametrize(
    "ask",
    [
        lambda m: m.separated(a, a),
        lambda m: m.separated(a, b, given=b),
        lambda m: m.blanket(J),
        lambda m: m.factors("nobody"),
        lambda m: m.factorized([(a, z)]),
        lambda m: m.factorized(3),
        lambda m: m.same_distribution(exp(a)),
        lambda m: m.same_distribution(Model(exp(a), over={a: BIT})),
        lambda m: symz.models.chain(sp.Symbol("n")).graph(),
    ],
)
def test_bad_questions_are_refused(ask):
    with pytest.raises(symz.BadInput):
        ask(Model(exp(J * a * b), over={(a, b): BIT}))


def test_a_cold_passes_only_through_you():
    edge = [[2, 1], [1, 10]]
    model = Model([Table((a, b), edge), Table((b, c), edge)], over={(a, b, c): BIT})
    merged = on_bits((a, b, c), joint(model))
    assert not merged.separated(a, c, b)
    assert merged.independent(a, c, given=b) and not merged.independent(a, c)


def test_independence_with_parameters_holds_for_all_of_them():
    model = Model(exp(J * a * b * c + h * a), over={(a, b, c): {-1, 1}})
    assert model.independent(a, b) and not model.independent(b, c)


def test_scale_is_not_identifiable():
    small, large = (on_bits((a, b), k * np.array([[4, 1], [1, 2]])) for k in (1, 10))
    assert (small.partition().expr, large.partition().expr) == (8, 80)
    assert small.probability({a: 0, b: 0}).expr == large.probability({a: 0, b: 0}).expr == sp.Rational(1, 2)
    assert small.same_distribution(large) and not small.same_distribution(on_bits((a, b), [[4, 1], [1, 3]]))
    assert small.rescaled().partition().expr == large.rescaled().partition().expr == 2


def test_rescaling_drops_the_constants_of_a_formula():
    assert Model([7, h**2 * exp(3 - x**2) * (2 + 2 * x**2)], over={x: symz.Reals}).rescaled().spec.factors == (
        (x**2 + 1) * exp(-(x**2)),
    )


def test_one_distribution_in_two_factorizations():
    spins = symz.models.ising(nx.cycle_graph("abcd"), J)
    agreement = Model([exp(2 * J * (1 - (u - v) ** 2 / 4)) for u, v in SQUARE], over={(d, c, b, a): {-1, 1}})
    assert spins.same_distribution(agreement)
    assert not spins.same_distribution(symz.models.ising(nx.cycle_graph("abcd"), J, h))
    almost = [[1, 1], [1, 1 + Fraction(1, 10**30)]]
    assert not on_bits((a, b), almost).same_distribution(Model(1, over={(a, b): BIT}))
    assert on_bits((a, b), [[0, 3], [3, 0]]).same_distribution(Model(1, over={(a, b): symz.OneHot(2)}))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (exp(-((x - h) ** 2)), 5 * exp(2 * h * x - x**2), True),
        (1 / (2 + 2 * x**2), 1 / (1 + x**2), True),
        (exp(-(x**2)), exp(-(x**2) + x / 10**9), False),
        (exp(-(x**2)) * sp.Heaviside(x), exp(-(x**2)), False),
        (exp(-(x**2)) * sp.Heaviside(x), 2 * exp(-(x**2)) * sp.Heaviside(x), True),
    ],
)
def test_densities_are_compared_up_to_scale(one, other, same):
    first, second = (Model(weight, over={x: symz.Reals}) for weight in (one, other))
    assert first.same_distribution(second) is second.same_distribution(first) is same


@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("seed", range(6))
def test_a_markov_table_factorizes_over_its_cliques(seed, kind):
    rng, names = np.random.default_rng(seed), (a, b, c, d, e)
    graph = nx.relabel_nodes(nx.gnm_random_graph(5, 5, seed=seed), dict(enumerate(names)))
    sizes = dict(zip(names, (2, 3, 2, 2, 1), strict=True))
    over = {name: range(size) for name, size in sizes.items()}
    tables = [Table(own, rng.integers(1, 9, [sizes[v] for v in own])) for own in nx.find_cliques(graph)]
    for table in tables[: seed % 2]:
        tables.append(Table(table.variables, np.arange(table.array.size).reshape(table.array.shape) != 1))
    whole = joint(Model(tables, over=over)).astype(int)
    whole = whole if kind is int else whole / 7
    found = Model(Table(names, whole), over=over).factorized(graph)
    assert {frozenset(t.variables) for t in found.factors()} == set(map(frozenset, nx.find_cliques(graph)))
    assert (joint(found) == whole).all() if kind is int else np.allclose(joint(found).astype(float), whole, rtol=1e-12)


def test_the_independence_that_fails_is_named():
    model = Model(exp(a * b + b * c + c * d + d * a) * (2 + a * c), over={(a, b, c, d): BIT})
    with pytest.raises(symz.BadInput, match="a and c share no edge"):
        model.factorized(SQUARE)


def test_moussouris_is_markov_but_does_not_factorize():
    table = np.zeros((2,) * 4, dtype=int)
    for state in ("0000", "1000", "1100", "1110", "0001", "0011", "0111", "1111"):
        table[tuple(map(int, state))] = 1
    model = on_bits((a, b, c, d), table)
    assert model.independent(a, c, given=(b, d)) and model.independent(b, d, given=(a, c))
    with pytest.raises(symz.BadInput, match="zero at a = 0, b = 0, c = 1, d = 0"):
        model.factorized(SQUARE)


@pytest.mark.parametrize(
    ("rule", "pairwise"),
    [
        (Eq(a + b + c, 1), False),
        (Eq(sp.Mod(a + b + c, 2), 0), False),
        (a + b + c <= 1, True),
        (exp(J * (a + b + c) ** 2) * (1 + h**2 * a * b), True),
        (2 ** (a * b * c), False),
        ((1 + a * b * c) * (2 - a * b * c), True),
    ],
)
def test_which_rules_on_three_bits_need_a_triple_potential(rule, pairwise):
    assert Model(rule, over={(a, b, c): BIT}).is_pairwise() is pairwise


def test_positive_entries_can_also_rule_pairs_out():
    table = np.ones((2, 2, 2, 2), dtype=int)
    table[1, :, :, 1] = 0
    assert on_bits((a, b, c, d), table).is_pairwise()
    table[0, 0, 0, 0] = 2
    assert not on_bits((a, b, c, d), table).is_pairwise()


def test_at_most_one_is_pairwise_exclusion():
    found = Model(a + b + c <= 1, over={(a, b, c): BIT}).factorized(itertools.combinations((a, b, c), 2))
    assert found.partition().expr == 4
