"""A label picks the same state in every question, and survives a file."""

import json
import math
from types import SimpleNamespace as Like

import numpy as np
import pytest
import sympy as sp

import symz

a, p = sp.Symbol("a"), sp.Symbol("p", positive=True)


def network(folder, labels):
    text = f"""variable a {{ type discrete [ 2 ] {{ {labels} }}; }} variable b {{ type discrete [ 2 ] {{ y, n }}; }}
    probability ( a ) {{ table 0.2, 0.8; }} probability ( b | a ) {{ table 0.9, 0.3, 0.1, 0.7; }}"""
    (folder / "m.bif").write_text(text)
    return folder / "m.bif"


@pytest.mark.parametrize(
    ("labels", "first"),
    [
        ("True, False", True),
        ("TRUE, FALSE", np.True_),
        ("false, true", sp.false),
        ("yes, no", True),
        ("1, 0", True),
        ("1, 0", 1),
        ("2, 1", "2"),
        ("20, 10", np.int64(20)),
        ("20, many", 20.0),
        ("0.5, -1", 0.5),
        ("0.5, -1", "0.5"),
        ("low, high", "low"),
    ],
)
def test_a_label_picks_its_state_everywhere(tmp_path, labels, first):
    path = network(tmp_path, labels)
    model = symz.read(path)
    plain = bool(first) if first is sp.false else np.array(first).item()
    (tmp_path / "e.json").write_text(json.dumps({"a": plain}))
    (tmp_path / "e.evid").write_text("1 0 0")
    answers = [
        model.given({"a": first}).partition(),
        model.probability({"a": first}),
        model.marginal("a").evaluate({"a": first}),
        symz.read(path, tmp_path / "e.json").partition(),
        symz.read(path, tmp_path / "e.evid").partition(),
        model.log_likelihood([{"a": first}]).exp(),
        math.sqrt(model.log_likelihood({"a": np.array([plain, plain])}).exp()),
        float(model.log_likelihood({"a": [first], "b": ["y"]}).exp()) / 0.9,
    ]
    assert list(map(float, answers)) == pytest.approx([0.2] * len(answers))


def test_what_picks_no_one_state_is_refused(tmp_path):
    for labels, evidence in [
        ("low, high", {a: True}),
        ("1, many", {a: 1}),
        ("1, 2", {a: 0}),
        ("t, f", {a: "t", "a": "f"}),
    ]:
        with pytest.raises(symz.BadInput):
            symz.read(network(tmp_path, labels), evidence)


def test_numeric_labels_keep_their_values(tmp_path):
    table = Like(variables=["a"], state_names={"a": [30, -10]}, values=[0.2, 0.8])
    for model in (symz.read(network(tmp_path, "30, -10")), symz.from_pgmpy(Like(cpds=[table], nodes=["a"]))):
        assert (model.expectation(a).expr, model.probability(a > 1).expr) == (-2, sp.Rational(1, 5))
        assert set(model.sample(100, seed=0)[a]) == {-10, 30}


def test_a_peer_with_unnormalized_rows_is_refused():
    table = Like(variables=["a"], state_names={"a": ["h", "t"]}, values=[0.2, 0.3])
    with pytest.raises(symz.BadInput, match=r"adds up to 0\.5"):
        symz.from_pgmpy(Like(cpds=[table], nodes=["a"]))


def test_data_by_label():
    model = symz.Model(symz.Table(a, [1, p]), over={a: symz.States(["True", "False"])})
    for column in (np.array([True, True, True, False]), [True, "True", 0, False], [0, 0, 0, 1]):
        assert model.fit({"a": column}).values[p] == pytest.approx(1 / 3)
    for gap in (None, math.nan):
        for ask in (model.fit, model.at({p: 1}).log_likelihood):
            with pytest.raises(symz.BadInput, match="Observation 2 has no value for a"):
                ask({"a": ["True", gap, "False"]})


def test_the_likelihood_of_vectors():
    x = sp.IndexedBase("x")
    model = symz.Model(1 + x[1] + 2 * x[2], over={x: symz.Binary(2)})
    assert float(model.log_likelihood({x: [1, 0]}).exp()) == pytest.approx(0.2)
    assert float(model.log_likelihood({x: [[1, 0], [1, 1]]}).exp()) == pytest.approx(0.2 * 0.4)
    drawn = model.sample(5, seed=0)
    assert float(model.log_likelihood(drawn)) == pytest.approx(np.log((1 + drawn[x[1]] + 2 * drawn[x[2]]) / 10).sum())


@pytest.mark.parametrize(
    "domain",
    [symz.States(["<5", ">5"]), symz.States(['é "x"\n', "e_x"]), symz.States(["table", ""]), {-1, 1}, {sp.S(1) / 3, 2}],
)
def test_names_and_values_survive_bif(tmp_path, domain):
    name = sp.Symbol("wet grass")
    model = symz.Directed({name: [0.75, 0.25]}, over={name: domain})
    symz.write(model, tmp_path / "m.bif")
    back = symz.read(tmp_path / "m.bif")
    assert (back.spec.domains, back.mode()) == (model.spec.domains, model.mode())


def test_toml_keeps_parameters_and_arrows(tmp_path):
    symz.write(symz.Directed({a: [1 / (1 + p), p / (1 + p)]}), tmp_path / "m.toml", at={p: 3})
    back = symz.read(tmp_path / "m.toml")
    assert "[parameters]\np = 3" in (tmp_path / "m.toml").read_text()
    assert isinstance(back, symz.Directed) and back.expectation(a).expr == sp.Rational(3, 4)


def test_labels_in_events_and_calls(tmp_path):
    model = symz.read(network(tmp_path, "True, False"))
    assert model.marginal("a", "b")([True, False], "y") == pytest.approx([0.18, 0.24])
    assert model.probability(sp.Eq(a, True)).expr == model.probability(a).expr == sp.Rational(1, 5)
    assert float(model.conditional("b", "a").evaluate({a: True, "b": "y"})) == pytest.approx(0.9)
    assert symz.read(network(tmp_path, "20, many")).probability(sp.Eq(a, 20)).expr == sp.Rational(1, 5)
