"""Each line of a file that changes the answer is honoured, or refused by name."""

import itertools
import math
import random
from fractions import Fraction

import pytest
import sympy as sp

import symz
from symz.formats import bif, cnf, projection, uai

PAIR = """network n { }
variable a { type discrete [ 2 ] { t, f }; }
variable b { type discrete [ 2 ] { y, n }; }
probability ( a ) { table 0.25, 0.75; }
probability ( b | a ) {
  default 0.5, 0.5;
  (t) 0.9, 0.1;
}
"""


def count(text):
    return symz.Model.of(cnf.loads(text)).partition().expr


@pytest.mark.parametrize("seed", range(60))
def test_projected_counts_against_enumeration(seed):
    rng, n = random.Random(seed), 7
    clauses = [
        [rng.choice((-1, 1)) * rng.randint(1, n) for _ in range(rng.choice((2, 2, 3, 3, 4)))]
        for _ in range(rng.randint(2, 12))
    ]
    for v in range(n - seed % 4 + 1, n + 1):
        a, b = rng.sample(range(1, v), 2)
        clauses += [[-v, a], [-v, -b], [v, -a, b]]
    shown = rng.sample(range(1, n + 1), rng.randint(1, n - 1))
    weights = {k: Fraction(rng.randint(0, 9), 7) for v in shown[: seed % 3] for k in (v, -v)}
    states = itertools.product(*((v, -v) for v in range(1, n + 1)))
    seen = {tuple(s[v - 1] for v in shown) for s in states if all(set(clause) & set(s) for clause in clauses)}
    lines = [" ".join(map(str, [*clause, 0])) for clause in clauses]
    lines += [f"c {('ind', 'p show')[seed % 2]} {v} 0" for v in shown]
    lines += [f"c p weight {k} {w} 0" for k, w in weights.items()]
    rng.shuffle(lines)
    expected = sum(math.prod(weights.get(k, 1) for k in state) for state in seen)
    assert count("\n".join([f"p cnf {n} {len(clauses)}", *lines])) == expected


def test_an_independent_support_keeps_every_variable():
    # x2 = x3 and x1 = x2 x3: no gate gives x2 or x3 from x1 alone.
    text = "p cnf 3 5\nc ind 1 0\n2 -3 0\n-2 3 0\n1 -2 -3 0\n-1 2 3 0\n2 -2 0\nw 3 0.25"
    assert (len(cnf.loads(text).domains), count(text)) == (3, 1)


def test_a_projection_past_the_limit(monkeypatch):
    monkeypatch.setattr(projection, "_MOST_RESOLUTIONS", 0)
    with pytest.raises(symz.TooLarge, match="c p show"):
        count("p cnf 3 2\nc p show 1 0\n1 2 3 0\n-2 -3 0")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("c p weight 1 1/4 0\nc p weight -1 3/4 0", "5/4"),
        ("c t wmc\nc p weight 1 0.3", "13/10"),
        ("c p weight -1 0.3 0", "17/10"),
        ("w 1 0.3\nw 2 -1", "13/10"),
        ("w 1 2 0\nw -1 5 0", "9"),
        ("w 1 1", "2"),
        ("c weights 2 3 5 7", "39"),
        ("c MUST MULTIPLY BY 2**3", "24"),
        ("c MUST MULTIPLY BY 1/2 0", "3/2"),
        ("c p show 0", "1"),
        ("vp 2 0", "2"),
        ("c t pmc\nc p optshow 1 0", "3"),
        ("c weights are all 1\nc ind is short for independent\nc t is time\nc p cnf 9 9", "3"),
    ],
)
def test_lines_that_change_a_count(lines, expected):
    assert count(f"{lines}\np cnf 2 1\n1 2 0") == count(f"p cnf 2 1\n1 2 0\n{lines}") == sp.Rational(expected)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("x1 2 0", "XOR"),
        ("e 1 0", "quantifiers"),
        ("c p weight 1 3 0", "give both"),
        ("c p weight 1 -0.5 0", "negative"),
        ("c p weight 1 0,5 0", "not a number"),
        ("c p weight 1 0.5 0.5", "after the end"),
        ("w 1 0.5\nw 1 0.5", "twice"),
        ("c weights 1 2 3", "two weights"),
        ("c p show 3 0", "past the 2"),
        ("c p show 1 0 2 0", "after the end"),
        ("c p show 1 0\nw 2 0.5", "leaves it out"),
        ("c p show 1 0\nc t mc", "contradicts"),
        ("w 1 0.5\nc t pmc", "contradicts"),
    ],
)
def test_lines_that_are_refused(lines, cause):
    with pytest.raises(symz.BadInput, match=f"line {3 + lines.count(chr(10))}: .*{cause}"):
        count(f"p cnf 2 1\n1 2 0\n{lines}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(t)", "property colour = # ff0000 ;\n (t)"),
        ("(t)", "property url = http://example.org/*; (t)"),
        ("(t)", 'property disk = 5" ; ("t")'),
        ("(t)", '// a note; with a semicolon\n property "a; b" ; /* more */ PROPERTY { (f) }\n x; (t)'),
        ("(t)", "# property of nobody\n (t)"),
        ("{ y, n }", "{ property, #2 }"),
        ("{ y, n }", "{ #1, property tax }"),
        ("{ y, n }", "{ [0_5], _5_10] }"),
        ("{ y, n };", "{ y, n }; #two states\n"),
        ("variable b", 'Elicited (in spring), on a 5" disk; really\nvariable b'),
        ("default", "(*)"),
    ],
)
def test_bif_by_its_grammar(old, new):
    assert bif.loads(PAIR.replace(old, new)).marginals()["b"] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("(t)", "property note\n (t)", "line 7: this property does not end"),
        ("variable b", "varible b", "line 3: expected 'network'"),
        ("(t) 0.9, 0.1;", "(t) 0.9, 0.1; (*) 0.5, 0.5;", "twice"),
    ],
)
def test_bif_that_would_lose_a_row(old, new, cause):
    with pytest.raises(symz.BadInput, match=cause):
        bif.loads(PAIR.replace(old, new))


def test_rounded_rows_are_not_taken_to_add_up_to_one():
    model = bif.loads("variable a { type discrete [2] { t, f }; } probability (a) { table 0.99, 1e-400; }")
    assert model.partition().expr == sp.Rational(99, 100) + sp.Rational(1, 10**400)


def test_uai_bayes_is_directed():
    text = "BAYES 3 2 2 2 3 3 2 0 1 1 0 1 2 8 .9 .1 .1 .9 .3 .7 .4 .6 2 .2 .8 2 .5 .5"
    model = uai.loads(text)
    assert model.separated("x0", "x2") and not model.separated("x0", "x2", given="x1")
    assert model.marginals()["x1"][0] == pytest.approx(0.5 * (0.2 * 0.9 + 0.8 * 0.1 + 0.2 * 0.3 + 0.8 * 0.4))
    for old, new, cause in [(".3 .7", ".3 .3", "adds up to 0.6"), ("1 0 1 2 8", "1 0 1 0 8", "one scope")]:
        with pytest.raises(symz.BadInput, match=f"{cause}.*MARKOV"):
            uai.loads(text.replace(old, new))
