"""Formulas whose faces, ends or steps once raised an error or were left open."""

import pytest
import sympy as sp

from symz.closed_forms import solve
from tests.closed_forms.oracle import check, evaluated, point, problem


@pytest.mark.parametrize(
    "case",
    [
        ("exp(-a*x**3-x); 0; oo", "a=1", "a=-1"),
        ("exp(-a*x**4-2*x); 0; oo", "a=1/2", "a=-1"),
        ("x**a/(a**2+x); 0; 1", "a=1/2, a=-1/2, a=2", "a=-1"),
    ],
)
def test_cases_that_meet_at_a_pole(case):
    check(*case)


def test_a_sum_of_unlike_fractions_is_taken_term_by_term():
    assert not check("x**2*(exp(-x**2) + a/(1+x**4)); -oo; oo", "a=2, a=0").has(sp.meijerg)


def test_the_face_on_which_a_g_function_is_undefined():
    assert solve(*problem("exp(-a*x**3-2*x); 0; oo")).value.subs(point("a=0")) == sp.S.Half


@pytest.mark.parametrize(
    ("text", "by_hand"),
    [
        ("floor(x); 0; 3", "0 + 1 + 2"),
        ("x*ceiling(2*x); 0; 1", "1/8 + 2*3/8"),
        ("floor(x**2); 0; 2", "(sqrt(2) - 1) + 2*(sqrt(3) - sqrt(2)) + 3*(2 - sqrt(3))"),
        ("floor(x) + 1; 1/2; 201/2", "1/2 + (100*101/2 - 1) + 101/2"),
        ("floor(x); 0; N", "0 + 1 + 2 + 3 + 4"),
        ("ceiling(-x)**2; -300; 0", "300*301*601/6"),
        ("2**(-floor(x)); 1/2; oo", "1/2 + 1"),
    ],
)
def test_staircases(text, by_hand):
    value = solve(*problem(text)).value
    assert not value.has(sp.Integral, sp.Sum)
    assert evaluated(value, point("N=5")) == pytest.approx(float(sp.sympify(by_hand)))
