"""Which back end a model gets, and that each gives what the others do."""

import pickle
import pydoc

import pytest
import sympy as sp

import symz
from symz.backends import choice
from symz.backends.formulas.formula_backend import FormulaBackend
from symz.backends.gaussian_field import FieldBackend
from symz.backends.tables.table_backend import TableBackend
from symz.model import base

a, b, r, x, y = sp.symbols("a b r x y")
TABLE = symz.Model(symz.Table((a, b), [[4, 1], [1, 2]]), over={(a, b): range(2)})
SAME_AS_TABLE = symz.Model(4 - 3 * a - 3 * b + 4 * a * b, over={(a, b): range(2)})
FIELD = symz.Model(symz.Quadratic((x, y), [[2, 1], [1, 3]], [1, 0]), over={(x, y): symz.Reals})
SAME_AS_FIELD = symz.Model(sp.exp(-(x**2) - x * y - 3 * y**2 / 2 + x), over={(x, y): symz.Reals})


def test_values_may_call_for_another_back_end():
    chain = symz.parse("exp(sum(s[i]*s[i+1], i=1..n-1))", over="s in {-1,1}^n")
    coupled = symz.Model(symz.Quadratic((x, y), [[1, r], [r, 1]]), over={(x, y): symz.Reals})
    mixed = symz.parse("exp(-x^2 + a*x)", over="x in R, a in {0,1}")
    assert {type(model._backend) for model in (chain, coupled, mixed)} == {FormulaBackend}
    assert type(chain.at({"n": 3})._backend) is type(mixed.given({"x": 1})._backend) is TableBackend
    assert type(coupled.at({r: 0.5})._backend) is FieldBackend


def test_the_back_end_is_chosen_once(monkeypatch):
    chosen, choose = [], choice.backend_for
    for module in (choice, base):
        monkeypatch.setattr(module, "backend_for", lambda spec: chosen.append(spec) or choose(spec))
    model = symz.parse("exp(-r*x)", over="x > 0")
    assert (model.partition().expr, model.expectation("x").expr) == (1 / r, 1 / r)
    assert model.log_partition(at={r: [1, 2]}).value == pytest.approx([0, -0.6931471805599453])
    assert chosen == [model.spec]


@pytest.mark.parametrize(("model", "formula"), [(TABLE, SAME_AS_TABLE), (FIELD, SAME_AS_FIELD)])
def test_back_ends_agree(model, formula):
    first, second = model.variables
    questions = [
        lambda m: m.partition(),
        lambda m: m.free_energy(),
        lambda m: m.entropy(),
        lambda m: m.variance(first + second),
        lambda m: m.density().evaluate({first: 1, second: 0}),
        lambda m: m.conditional(first, given=second).evaluate({first: 1, second: 1}),
        lambda m: m.given({second: 1}).log_partition(),
    ]
    assert [float(ask(model)) for ask in questions] == pytest.approx([float(ask(formula)) for ask in questions])


def test_a_position_that_is_a_symbol_is_left_to_formulas():
    model = symz.parse("exp(sum(b[i]*s[i], i=1..18))", over="s in {0,1}^18")
    assert str(model.expectation("s[j]").expr) == "sigmoid(b[j])"


@pytest.mark.parametrize("model", [TABLE, FIELD, SAME_AS_FIELD, symz.Directed({a: [0.25, 0.75]})])
def test_a_model_that_has_answered_is_still_picklable_and_immutable(model):
    total = model.partition().expr
    assert pickle.loads(pickle.dumps(model)).partition().expr == total
    with pytest.raises(AttributeError, match="immutable"):
        model.spec = None


def test_help_describes_every_question():
    assert not [
        name for name in dir(symz.Directed) if name[0] != "_" and not pydoc.getdoc(getattr(symz.Directed, name))
    ]


def test_an_empty_method_is_not_the_default():
    with pytest.raises(symz.BadInput, match="no method ''"):
        TABLE.marginals(method="")
