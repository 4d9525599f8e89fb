import random
from xml.etree import ElementTree

import pytest
import sympy as sp

import symz
from symz.core.axes import Choice
from symz.display import markup
from symz.notation import Prose, latex, text
from symz.weight import Problem

x, y, a, b = sp.symbols("x y a b")
i, n = sp.symbols("i n", integer=True, positive=True)
w = sp.IndexedBase("w")
HOSTILE = ["<script>alert(1)</script>", r"\input{secret}", "$x$ & 100% #1", "a_b_", "}{", "a\nb\x1b[31m", "&lt;", "名"]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (sp.sqrt(sp.pi) / sp.sqrt(b), "sqrt(pi/b)"),
        (sp.sqrt(sp.pi) * sp.sqrt(1 / b), "sqrt(pi/b)"),
        (sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi), "exp(-x^2/2)/sqrt(2*pi)"),
        (sp.sqrt(a) * sp.sqrt(b), "sqrt(a)*sqrt(b)"),
        (x ** (a - 1) * (1 - x) ** (b - 1), "x^(a - 1)*(1 - x)^(b - 1)"),
        ((a > 0) | (sp.Eq(a, 0) & (b > 0)), "a > 0 or (a = 0 and b > 0)"),
        ((a < 1) & (a > 0), "0 < a < 1"),
        ((a < 1) & (b > 0), "a < 1 and b > 0"),
        (sp.Product(1 + sp.exp(w[i]), (i, 1, n)), "prod(1 + exp(w[i]), i=1..n)"),
        (Problem(x * y, (), (Choice((x,), ((0,), (1,))),)).total, "sum(x*y, x in {0, 1})"),
        (sp.Piecewise((1, x > 0), (0, True)), "[x > 0]"),
        (sp.Rational(137, 100) * x - sp.Rational(1, 3), "1.37*x - 1/3"),
        (sp.E * sp.Symbol("e"), "exp(1)*e"),
        (sp.gamma(sp.Symbol("gamma")), "Gamma(gamma)"),
        (sp.gamma((1 - a) / 2), "gamma((1 - a)/2)"),
        (sp.sqrt(-b / a) / sp.sqrt(2), "sqrt(-b/(2*a))"),
        (symz.Binary(n), "{0, 1}^n"),
        (sp.Range(0, n + 1), "0..n"),
        ({x: 1, w: [2, 3]}, "x = 1, w = (2, 3)"),
    ],
)
def test_text(value, written):
    assert text(value) == written


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (sp.sqrt(sp.pi) / sp.sqrt(sp.Symbol("beta")), r"\sqrt{\frac{\pi}{\beta}}"),
        (sp.Symbol("sigma_0") ** 2 * sp.Symbol("w[12]"), r"\sigma_{0}^{2} w_{12}"),
        (3 * 2**x, r"3 \cdot 2^{x}"),
        (sp.exp(-x / (a + 1)), "e^{-x/(a + 1)}"),
        (sp.Sum(w[i], (i, 1, n)) ** 2, r"\left(\sum_{i=1}^{n} w_{i}\right)^{2}"),
        (sp.Symbol("hat"), r"\mathrm{hat}"),
    ],
)
def test_latex(value, written):
    assert latex(value) == written


def test_integers_of_any_length():
    assert text(sp.Integer(10) ** 5000) == "1" + "0" * 5000


def test_long_sums_fold_only_when_asked():
    total = sp.Add(*sp.symbols("x1:101"))
    assert text(total, brief=True) == "x1 + x2 + x3 + ... + x100"
    assert text(total).count("+") == 99


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(name):
    symbol = sp.Symbol(name)
    assert text(symbol).isprintable()
    sentence = Prose.of("{0} and {1}", symbol, name)
    assert r"\input" not in sentence.latex() and "<script" not in sentence.markdown()
    page = ElementTree.fromstring(f"<p>{markup.prose(sentence)}</p>".replace("\x1b", ""))
    assert {element.tag.rpartition("}")[2][0] for element in page.iter() if element is not page} == {"m"}


def formula(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(
            [x, y, a, x, sp.pi, sp.Rational(rng.randint(-30, 30) or 1, rng.choice([1, 1, 2, 3, 10, 100]))]
        )
    one, other = formula(rng, depth - 1), formula(rng, depth - 1)
    power = rng.choice([2, -1, -2, sp.S.Half, -sp.S.Half, sp.Rational(-3, 2), a, -a, a - 1])
    function = rng.choice([sp.exp, sp.Abs, sp.sqrt, sp.atan, sp.cosh, symz.sigmoid])
    return rng.choice(
        [
            one + other,
            one - other,
            one * other,
            -one * other,
            one / (other or 1),
            (one or 1) ** power,
            function(y * one),
        ]
    )


def test_text_reads_back_with_the_same_value():
    rng, point = random.Random(3), {"x": 0.7, "y": 1.3, "a": 0.4}
    compared = 0
    for _ in range(150):
        expr = formula(rng, 3)
        value = expr.subs({sp.Symbol(name): v for name, v in point.items()}).evalf()
        if not value.is_real or expr.has(sp.I, sp.re, sp.im, sp.conjugate):
            continue
        [read] = symz.parse(text(expr), over="x, y in R").spec.factors
        assert float(read.subs({s: point[s.name] for s in read.free_symbols})) == pytest.approx(float(value)), text(
            expr
        )
        compared += 1
    assert compared > 90


def test_printing_evaluates_no_total(monkeypatch):
    t = sp.Symbol("t")
    monkeypatch.setattr(sp.Integral, "_eval_evalf", lambda *_: pytest.fail("evaluated"), raising=False)
    monkeypatch.setitem(sp.core.evalf.evalf_table, sp.Integral, lambda *_: pytest.fail("evaluated"))
    assert text(sp.Integral(t, (t, 0, 1)) - sp.Integral(t**2, (t, 0, 1))).count("integral") == 2
