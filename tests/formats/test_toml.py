import random
import re

import numpy as np
import pytest
import sympy as sp

import symz
from symz.formats import toml

FILE = """# A pair, and a spread.
symz = 1
over = ["sky in {sun, rain}", "wet in {0, 1}", "x > 0"]
assume = "r > 0"
factors = [
    {over = "sky, wet", table = [[4, 1], ["1/2", "w"]]},
    "exp(-r x)",
]

[parameters]
r = 0.5
w = "5/2"
"""


def test_tables_formulas_and_values():
    assert toml.loads(FILE).partition().expr == (4 + 1 + sp.S.Half + sp.Rational(5, 2)) * 2
    assert [str(parameter) for parameter in toml.opened(FILE).model.parameters] == ["r", "w"]


@pytest.mark.parametrize(
    "saved",
    [
        FILE.replace("\n", "\r\n"),
        "\ufeff" + FILE,
        FILE.replace("factors", "Factors").replace("over", "OVER"),
        FILE.replace("\n", "\n\n"),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "m.toml").write_bytes(saved.encode())
    assert symz.read(tmp_path / "m.toml").partition().expr == 16


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("symz = 1", "", "version is missing"),
        ("symz = 1", "symz = 2", "line 2: format version 2"),
        ("assume", "asume", "line 4: 'asume' is unknown"),
        ('"exp(-r x)"', '"exp(-r x"', "line 7: .*never closed"),
        ('"exp(-r x)"', "exp(-r x)", "not TOML.*line 7"),
        ("[4, 1]", "[4]", "line 6: .*different lengths"),
        ("[4, 1]", "[4, -1]", "line 6: .*not negative"),
        ("[4, 1]", "[4, nan]", "line 6: .*neither a finite number"),
        ("r = 0.5", "r = -0.5", "line 11: r was declared positive"),
        ("r = 0.5", "q = 0.5", "line 11: .*no symbol named q"),
        ("r = 0.5", "r = 2020-01-01", "line 11"),
        ('"x > 0"', "7", "must be text"),
    ],
)
def test_damage_gets_its_line_and_cause(old, new, message):
    with pytest.raises(symz.BadInput, match=message):
        toml.loads(FILE.replace(old, new))


def test_any_damage_gets_a_model_or_a_refusal():
    rng, refused = random.Random(2), 0
    words = re.findall(r'"[^"]*"|\w+|\s+|.', FILE)
    odd = ["[]", "{}", "true", "-1", "1e400", '""', "[[1]]", '["x"]', "of", '"w[1]"', "2020-01-01", '"p(x) = 1"']
    for _ in range(300):
        damaged = list(words)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(words))] = rng.choice(rng.choice([words, odd]))
        try:
            str(toml.loads("".join(damaged)))
        except symz.SymzError:
            refused += 1
    assert 100 < refused < 290


def models():
    e, pi, twin, gamma = sp.symbols("e pi ae gamma")
    odd, s = sp.Symbol('Age "group"'), sp.Symbol("s", positive=True)
    yield symz.parse("exp(sum(b[i] x[i] + J x[i] x[i+1], i=1..n-1))", over="x in {±1}^n")
    yield symz.parse("p[1]^a [k > 1] / k!", over="p in simplex(3), k in 0..m", assume="a >= 0")
    yield symz.parse("x y; piecewise((2, x > 1/3), (1, otherwise))", over="(x, y) in onehot(2)")
    yield symz.Model(
        sp.E * twin * sp.pi * e**s * pi * sp.gamma(gamma), over={e: symz.UnitInterval, pi: sp.Range(1, 9, 2)}
    )
    yield symz.Model(symz.Table((odd, e), [[0.1, 1e-300], [3, 2.5]]), over={odd: symz.States(["<5", "a b"]), e: {0, 1}})
    yield symz.Directed({e: [0.25, 0.75], pi: (1 + e * pi) / (2 + e)}, over={(e, pi): {0, 1}})
    yield symz.Model(symz.Table(e, [10**30, s / 3]), over={e: symz.States(["e", "oo"])})


@pytest.mark.parametrize("model", list(models()))
def test_any_model_reads_back(model):
    back = toml.loads(toml.dumps(model))
    assert repr(back) == repr(model)
    assert [(str(p), p.is_positive, p.is_nonnegative) for p in back.parameters] == [
        (str(p), p.is_positive, p.is_nonnegative) for p in model.parameters
    ]
    for old, new in zip(model.spec.factors, back.spec.factors, strict=True):
        assert np.array_equal(old.array, new.array) if isinstance(old, symz.Table) else old == new


def test_values_are_written():
    model = symz.parse("exp(sum(b[i] x[i], i=1..n))", over="x in onehot(n)")
    assert toml.loads(toml.dumps(model, {"n": 2, "b": [0, 0.5]})).partition().expr == 1 + sp.exp(sp.S.Half)


def test_what_cannot_be_typed_is_refused():
    x = sp.Symbol("x")
    with pytest.raises(symz.BadInput, match="cannot be written"):
        toml.dumps(symz.Model(sp.fresnels(x), over={x: symz.PositiveReals}))
