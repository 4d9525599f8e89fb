"""tidy shortens a value and never changes it."""

import random

import pytest
import sympy as sp

from symz.algebra import Context
from symz.closed_forms import tidy
from symz.core.logistic import sigmoid, softplus
from tests.closed_forms.oracle import SYMBOLS, read

a, b = SYMBOLS["a"], SYMBOLS["b"]


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("exp(a) + exp(-a)", "2*cosh(a)"),
        ("exp(-a-b+c) + exp(-a+b-c) + exp(a-b-c) + exp(a+b+c)", "2*exp(a)*cosh(b + c) + 2*exp(-a)*cosh(b - c)"),
        ("(1 + exp(-a))/(1 - exp(-a))", "1/tanh(a/2)"),
        ("gamma(p + 2)/gamma(p)/(p + 1)", "p"),
        ("gamma(p)*gamma(p + 1/2)*4**p", "2*sqrt(pi)*gamma(2*p)"),
        ("2**(1 - m/2)*2**(m/2 - 1)", "1"),
        ("-1/(1 - a)", "1/(a - 1)"),
        ("sign(a)/a", "1/Abs(a)"),
        ("log(p + q) - log(p)", "log((p + q)/p)"),
        ("1/sqrt(p) + 1/sqrt(q) + 1", "1/sqrt(p) + 1/sqrt(q) + 1"),
        ("Piecewise((1, Eq(a, 0)), (exp(a), True))", "exp(a)"),
        ("Piecewise((1, Eq(a, 0)), (sinh(a)/a, True))", "Piecewise((1, Eq(a, 0)), (sinh(a)/a, True))"),
    ],
)
def test_textbook_forms(long, short):
    assert tidy(read(long), Context()) == read(short)


def test_logistic_functions_are_named_only_in_normalized_quantities():
    chance = sp.exp(a) / (sp.exp(a) + sp.exp(b))
    assert tidy(chance, Context(), normalized=True) == sigmoid(a - b)
    assert tidy(sp.log(1 + sp.exp(a)), Context(), normalized=True) == softplus(a)
    assert not tidy(chance, Context()).has(sigmoid)


PARTS = "a b p q 2 1/3 a-b 1-a a+1 exp(a) exp(-a) exp(2*b) sqrt(p) p**a Abs(a) gamma(p) gamma(p+1) gamma(2*p) log(p)"


def random_formula(generator, depth):
    if not depth:
        return read(generator.choice(PARTS.split()))
    left, right = random_formula(generator, depth - 1), random_formula(generator, depth - 1)
    return generator.choice([left + right, left - right, left * right, left / right, sp.sqrt(left**2 + 1) * right])


@pytest.mark.parametrize("seed", range(30))
def test_the_value_is_kept(seed):
    generator = random.Random(seed)
    formula = random_formula(generator, 3)
    shorter = tidy(formula, Context(), normalized=seed % 2 == 0)
    for sign in (1, -1):
        at = {SYMBOLS[name]: sp.Rational(generator.randint(1, 99), 31) for name in "bpq"} | {
            a: sign * sp.Rational(7, 5)
        }
        before, after = (expr.xreplace(at).evalf(30) for expr in (formula, shorter))
        assert before == after if not before.is_finite else abs(before - after) <= 1e-20 * (1 + abs(before))
