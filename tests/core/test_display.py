import sympy as sp

import symz
from symz.core.derivation import Derivation
from symz.core.steps import Step
from symz.core.verdict import Verdict

a, x = sp.symbols("a x")


def summed(variable):
    return Step("sum", "Add up over {x}.", sp.Sum(variable, (variable, 0, 1)), sp.S.One, {"x": variable})


def test_repeated_steps_fold():
    steps = [step for v in sp.symbols("x1:101") for step in (summed(v), Step("drop", "Drop {x}.", names={"x": v}))]
    assert str(Derivation((*steps, Step("end", "Multiply.")))).splitlines() == [
        "1. Add up over x1.",
        "     sum(x1, x1=0..1) = 1",
        "   Likewise for x2, x3, x4 and 96 more.",
        "2. Drop x1.",
        "   Likewise for x2, x3, x4 and 96 more.",
        "3. Multiply.",
    ]


def test_a_few_different_steps_do_not_fold():
    assert len(Derivation(tuple(map(summed, sp.symbols("p q r s")))).passages()) == 4


def test_both_tails_are_said_once():
    tails = [
        Step("tail", "It grows at {end}.", names={"end": end}, requires=a < 0, shows="infinite")
        for end in (-sp.oo, sp.oo)
    ]
    assert Verdict(a >= 0, a < 0, arguments=tuple(tails)).reason == "For a < 0: it grows at ±oo."


def test_each_medium_escapes_the_words_and_sets_the_maths():
    derivation = Derivation((Step("rule", "Name {word} is {x}.", names={"word": "a_b%", "x": x**2}),))
    assert r"\item Name a\_b\% is $x^{2}$." in derivation.latex()
    assert derivation.markdown() == "1. Name a&#95;b% is $x^{2}$."


def test_verdicts_in_words():
    cases = {
        "Z exists.": (Verdict(sp.true, sp.false), "exists"),
        "Z diverges.": (Verdict(sp.false, sp.true), "diverges"),
        "Z = 0, so there is no distribution.": (Verdict(sp.true, sp.false, zero_if=sp.true), "zero"),
        "Z exists if a > 1. Not decided if a <= 1.": (Verdict(a > 1, sp.false, a <= 1), "exists"),
        "Z diverges if a > 1. Not decided if a <= 1.": (Verdict(sp.false, a > 1, a <= 1), "undecided"),
    }
    assert {str(verdict): verdict.outcome for verdict, _ in cases.values()} == {k: v[1] for k, v in cases.items()}


def test_notebooks_get_typeset_maths():
    model = symz.parse("exp(-beta x^2)", over="x in R")
    assert r"e^{-\beta x^{2}}" in model._repr_latex_()
    assert r"Z = \sqrt{\frac{\pi}{\beta}}" in model.partition()._repr_latex_()
    assert r"$\beta > 0$" in model.normalizability()._repr_markdown_()
    assert r"\int_{-\infty}^{\infty}" in model.partition().derivation._repr_latex_()


def test_a_hundred_variables_read_in_a_page():
    chain = symz.parse(
        [f"exp(-(x{k} - x{k + 1})^2)" for k in range(1, 100)] + ["exp(-x1^2)"],
        over=", ".join(f"x{k}" for k in range(1, 101)) + " in R",
    )
    lines = str(chain.partition(timeout=120).derivation).splitlines()
    assert len(lines) < 50 and max(map(len, lines)) < 600
