import math
import pickle

import networkx as nx
import numpy as np
import pytest
import sympy as sp

import symz

a, b, c, J = sp.symbols("a b c J")


def test_a_cold_passes_through_you():
    roommate, you, coworker = people = sp.symbols("roommate you coworker")
    edge = [[2, 1], [1, 10]]
    model = symz.Model([symz.Table((roommate, you), edge), symz.Table((you, coworker), edge)], over={people: {0, 1}})
    assert model.partition().expr == 130
    assert model.probability(sp.Eq(you, 1)).expr == sp.Rational(121, 130)
    assert model.marginals()[you] == pytest.approx([9 / 130, 121 / 130])

    def roommate_given(**evidence):
        return model.given(evidence).marginals()[roommate]

    assert roommate_given(you=1, coworker=0) == pytest.approx(roommate_given(you=1, coworker=1))
    assert roommate_given(coworker=0) != pytest.approx(roommate_given(coworker=1))


@pytest.mark.parametrize("scale", [1, 10])
def test_scale_changes_z_and_no_probability(scale):
    model = symz.Model(symz.Table((a, b), scale * np.array([[4, 1], [1, 2]])), over={(a, b): {0, 1}})
    assert model.partition().expr == 8 * scale
    assert [model.probability({a: j, b: k}).expr * 8 for j in (0, 1) for k in (0, 1)] == [4, 1, 1, 2]


def test_a_formula_counts_its_solutions():
    assert symz.Model([a | b, ~a | c, ~b | ~c], over={(a, b, c): {0, 1}}).partition().expr == 2


def test_a_ratio_needs_no_z():
    s = sp.symbols("s:64")
    model = symz.Model([sp.exp(J * s[u] * s[v]) for u, v in nx.complete_graph(64).edges], over={s: {-1, 1}})
    up = dict.fromkeys(s, 1)
    assert model.ratio(up, up | {s[0]: -1}).expr == sp.exp(126 * J)
    rest = sp.And(*(sp.Eq(each, 1) for each in s[2:]))
    assert float(model.ratio(rest & (s[0] > s[1]), rest, at={J: 0})) == 0.25


def test_ratios_of_impossible_events_and_of_densities():
    model = symz.Model(a + b, over={(a, b): {0, 1}})
    assert model.ratio({a: 0, b: 0}, a > 0).expr == 0
    with pytest.raises(symz.ZeroMass):
        model.ratio(a > 0, {a: 0, b: 0})
    with pytest.raises(symz.BadInput):
        model.ratio(a == 1, a > 0)
    improper = symz.Model(sp.exp(a), over={a: symz.Reals})
    assert improper.ratio({a: 2}, {a: 0}).expr == sp.exp(2)
    with pytest.raises(symz.BadInput, match="continuous"):
        improper.ratio({a: 2}, a < 0)
    with pytest.raises(symz.Divergent):
        improper.ratio(a > 0, a < 0)


def test_the_likelihood_that_compares_two_structures_needs_z():
    data = [{a: 1, b: 1}, {a: 0, b: 0}, {a: 1, b: 1}, {b: 0}]
    linked = symz.Model(symz.Table((a, b), [[30, 10], [10, 30]]), over={(a, b): {0, 1}})
    apart = symz.Model(1, over={(a, b): {0, 1}})
    assert float(linked.log_likelihood(data)) == pytest.approx(math.log((3 / 8) ** 3 / 2))
    assert float(apart.log_likelihood(data)) == pytest.approx(math.log((1 / 4) ** 3 / 2))
    assert linked.log_likelihood(data, digits=40).digits >= 39


def test_answers_say_which_route_ran():
    model = symz.Model(sp.exp(J * a * b), over={(a, b): {-1, 1}})
    for answer in (model.log_partition(at={J: 1}), model.marginals(at={J: 1}), model.mode(at={J: 1})):
        assert "order of width 1" in str(pickle.loads(pickle.dumps(answer)).derivation)
    with pytest.raises(symz.BadInput, match="bethe"):
        model.log_partition(at={J: 1}, method="guess")


def test_marginals_of_the_finite_variables_of_a_mixed_model():
    model = symz.Model(sp.exp(-(1 + a) * b), over={a: {0, 1}, b: symz.PositiveReals})
    assert model.marginals() == {a: pytest.approx([2 / 3, 1 / 3])}
    n, i = sp.symbols("n i", integer=True, positive=True)
    s = sp.IndexedBase("s")
    bits = symz.Model(2 ** sp.Sum(s[i], (i, 1, n)), over={s: symz.Binary(n)})
    assert bits.marginals(at={n: 3})[s[2]] == pytest.approx([1 / 3, 2 / 3])
    assert bits.mode(at={n: 2}) == {s[1]: 1, s[2]: 1}
