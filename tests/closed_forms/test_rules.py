"""Rules whose totals the general methods could also reach, or nearly: each is held to what it adds."""

import pytest
import sympy as sp

from symz.closed_forms import match, rule_search, solve, tidy
from symz.closed_forms.rules import rules_for
from symz.core.subexpressions import size
from tests.closed_forms.oracle import check, problem


def answer(text, method):
    """The size of the formula and the number of steps; None if there is no formula."""
    weight, axis, context = problem(text)
    if (solved := method(weight, axis, context)) is None:
        return None
    return size(tidy(solved.value, context.assuming(solved.proof.finite_if))), len(solved.proof.steps)


@pytest.fixture
def compared(monkeypatch):
    """The answers with a rule and without it. The first is checked by quadrature."""

    def both(name, text, at, method=solve):
        check(text, at)
        own = answer(text, method)
        monkeypatch.setattr(rule_search, "rules_for", lambda *a: (e for e in rules_for(*a) if e.rule.__name__ != name))
        return own, answer(text, method)

    return both


@pytest.mark.parametrize(
    ("name", "text", "at"),
    [
        ("common_argument", "1/((2*x+3)*sqrt((2*x+3)**2-2)); -1/2; 0", ""),
        ("factorise", "(x**3+4*x**2+5*x+2)**(-a); 0; oo", "a=3/2"),
        ("fractions_apart", "exp(-x)/((x+1)*(x+2)); 0; oo", ""),
        ("halve", "x**2*exp(-x**6-2*x**3); -oo; oo", ""),
        ("long_sum", "sqrt(n**2+1); 1; 12", ""),
        ("mirror", "x/(1+sin(x)); 0; pi", ""),
        ("mixture", "+".join(f"exp(-{k}*x)" for k in range(1, 43)) + "+exp(-x**2); 0; oo", ""),
        ("power_and_wave", "cos(x)/x**3; 1; 3/2", ""),
        ("shift", "exp(-(x-m)**4); -oo; oo", "m=1"),
        ("termwise_at_any_cost", "elliptic_k(x)*x**p; 0; 1", "p=1"),
        ("zero_base", "Max(0,1-x**2)**a; -oo; oo; a>0", "a=3/2"),
    ],
    ids=lambda part: part[:20],
)
def test_it_alone_gives_a_formula(compared, name, text, at):
    assert compared(name, text, at)[1] is None


def test_a_kernel_serves_where_other_variables_are_left(compared):
    own, other = compared("beta_kernel", "x**a*(1-x)**b; 0; 1", "a=1/2 b=2", match)
    assert own is not None and other is None


@pytest.mark.parametrize(
    ("name", "text", "at"),
    [
        ("absolute_moment", "Abs(x-m)**a*exp(-x**2); -oo; oo", "a=1/2 m=1"),
        ("by_parts_first", "x*exp(-a*x)*erfc(x); 0; oo", "a=1"),
        ("exact_differential", "(1+p*exp(x))*exp(-x-p*exp(x)); 0; 2", "p=2"),
        ("hyperbolic_numerator", "cosh(a*x)/cosh(x); -oo; oo", "a=1/3"),
        ("linear_power", "sqrt(x); a; b; a>=0; b>a", "a=0 b=2, a=1 b=2"),
        ("reciprocal_symmetry", "(x**(p-1)+x**(q-1))/(1+x)**(p+q); 0; 1", "p=2 q=3/2"),
        ("termwise", "(1-cos(x))/x**a; 0; 1", "a=2"),
    ],
)
def test_it_gives_a_shorter_formula(compared, name, text, at):
    (own, _), (other, _) = compared(name, text, at)
    assert own < other


@pytest.mark.parametrize(
    ("name", "text", "at"),
    [
        ("binomial_theorem", "binomial(N,n)*a**n*b**(N-n); 0; N; a>=0; b>=0", "N=3 a=2 b=1"),
        ("damped_waves", "1+cos(k*x); 0; y", "k=2 y=1, k=0 y=1"),
        ("kinked_and_even", "exp(-Abs(x)**p); -oo; oo", "p=3/2"),
        ("kinked_circular", "Abs(cos(x))**a; 0; 2*pi", "a=2"),
        ("short_sum", "z**n/factorial(n)**2; 0; 4", "z=2"),
        ("student", "(p+(x-m)**2)**(-a); -oo; oo", "p=2 m=1 a=2"),
    ],
)
def test_it_gives_a_shorter_derivation(compared, name, text, at):
    (_, own), (_, other) = compared(name, text, at)
    assert own < other


@pytest.mark.parametrize(
    "text",
    ["x**2*(exp(-x**2)+p/(1+x**4)); 0; oo", "((1+x**2)*exp(-x**2)*(3+x**2)+p)/((1+x**2)*(3+x**2)); -oo; oo"],
)
def test_a_common_denominator_brings_no_special_function(text):
    assert not check(text, "p=2").atoms(sp.Function)
