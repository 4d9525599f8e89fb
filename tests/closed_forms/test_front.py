"""The contracts of match and solve, the steps, and independence of how a weight is typed."""

import random

import pytest
import sympy as sp

from symz.algebra import Context
from symz.closed_forms import match, solve, tidy
from symz.core.axes import Axis
from symz.core.derivation import sentence
from symz.weight import Weight
from tests.closed_forms.oracle import SYMBOLS, check, evaluated, is_close, point, problem, read

WORKED = [
    ("exp(-a*x**2+b*x); -oo; oo", "a=2 b=1"),
    ("x**2*exp(-(x-m)**2); 0; oo", "m=1"),
    ("x**(a-1)*exp(-b*x**2); 0; oo", "a=2 b=3"),
    ("x**(a-1)/(1+x**p)**b; 0; oo", "a=2 b=3 p=2"),
    ("1/((1+x)*(2+x)*(1+x**2)); 0; oo", ""),
    ("exp(-Abs(x-m))*cosh(x/2); -oo; oo", "m=1"),
    ("exp(-log(x)**2)*x**a; 0; oo", "a=1"),
    ("exp(-a*x)*erfc(-x); -oo; oo", "a=1"),
    ("sin(x)**a; 0; pi", "a=3/2"),
    ("exp(-p*sqrt(1+x**2)); -oo; oo", "p=2"),
    ("log(1+x**2)/(1+x**2)**2; -oo; oo", ""),
    ("(exp(-x)-exp(-2*x))/x; 0; oo", ""),
    ("exp(-a*Abs(n)); -oo; oo", "a=1"),
    ("n*p**n/factorial(n); 0; oo", "p=2"),
]


@pytest.mark.parametrize(("text", "at"), WORKED)
def test_both_sides_of_every_step_are_equal(text, at):
    steps = solve(*problem(text)).proof.steps
    checked = 0
    for step in steps:
        assert sentence(step).endswith(".")
        if step.before is None or step.relation != "=" or step.shows == "infinite":
            continue
        values = dict.fromkeys(step.before.free_symbols, sp.Rational(1, 20)) | point(at)
        if step.requires.xreplace(values) is sp.true:
            assert is_close(evaluated(step.before, values), evaluated(step.after, values)), sentence(step)
            checked += 1
    assert checked


def test_the_square_is_completed_in_a_step_of_its_own():
    steps = match(*problem("exp(-x**2+2*m*x); -oo; oo")).proof.steps
    assert sentence(steps[0]) == "Complete the square in x, about m."


@pytest.mark.parametrize("seed", range(12))
def test_a_linear_change_of_variable_changes_nothing(seed):
    generator = random.Random(seed)
    text, at = generator.choice([case for case in WORKED if "n)" not in case[0]])
    (weight, axis, context), x = problem(text), SYMBOLS["x"]
    scale, shift = (sp.Rational(generator.choice(options.split())) for options in ("-2 3 -1/3 5/2", "0 7 -1/4"))
    ends = [(end - shift) / scale for end in (axis.low, axis.high)][:: 1 if scale > 0 else -1]
    moved = solve(Weight.of(weight.expr.subs(x, scale * x + shift), abs(sp.S(scale))), Axis(x, *ends), context)
    assert is_close(evaluated(moved.value, point(at)), evaluated(solve(weight, axis, context).value, point(at)))


def test_match_is_sharp_on_the_kernels():
    proof = match(*problem("x**(a-1)*exp(-b*x); 0; oo")).proof
    assert (proof.finite_if, proof.infinite_if) == (read("(a > 0) & (b > 0)"), read("(a <= 0) | (b <= 0)"))
    assert {step.shows for step in proof.steps} == {"finite", "infinite"}


def test_a_weight_that_may_vanish_is_not_said_to_diverge_there():
    solved = solve(*problem("c*exp(-a*x); 0; oo; c >= 0"))
    assert solved.proof.infinite_if.xreplace(point("a=-1 c=0")) is sp.false
    assert solved.proof.infinite_if.xreplace(point("a=-1 c=1")) is sp.true
    assert evaluated(solved.value, point("a=0 c=0")) == 0


@pytest.mark.parametrize("text", ["exp(-x**4-x); -oo; oo", "exp(cos(x)+sin(3*x)); 0; 1", "1/(n**2*log(n)); 2; oo"])
def test_no_formula_is_invented(text):
    assert solve(*problem(text)) is None


def test_a_region_without_a_formula_keeps_the_integral():
    weight, axis, context = problem("exp(-x**3-a*x); 0; oo")
    solved = solve(weight, axis, context)
    value = tidy(solved.value, context.assuming(solved.proof.finite_if))
    assert value.subs(point("a=-1")).has(sp.Integral)
    assert not value.subs(point("a=1")).has(sp.Integral)


def test_sympy_comes_last_and_is_checked(monkeypatch):
    arguments = problem("gamma(x)*polygamma(0, x); 2; 4")
    assert solve(*arguments) is None
    assert solve(*arguments, last_resort=True).value == 6 - 1
    monkeypatch.setattr(sp.Integral, "doit", lambda self, **hints: sp.Integer(6))
    assert solve(*arguments, last_resort=True) is None


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("floor(x)/x**3; 1; oo", "pi**2/12"),
        ("(x-floor(x))/x**2; 1; oo", "1 - EulerGamma"),
        ("exp(-floor(x)); 0; oo", "1/(1 - exp(-1))"),
        ("sin(n)**2/n**2; 1; oo", "(pi - 1)/2"),
        ("sin(x)**4/x**4; 0; oo", "pi/3"),
        ("(1+cos(2*x))/(1+x**2); -oo; oo", "pi*(1 + exp(-2))"),
        ("1/(x*log(x)*log(log(x))**2); 16; oo", "1/log(log(16))"),
    ],
)
def test_totals_that_defeat_quadrature(text, published):
    assert abs((solve(*problem(text)).value - read(published)).evalf(30)) < 1e-25


@pytest.mark.parametrize(
    ("text", "at", "textbook"),
    [
        ("exp(-b*x**2); -oo; oo", "b=2", "sqrt(pi/b)"),
        ("x**(a-1)*exp(-b*x); 0; oo", "a=2 b=3", "gamma(a)/b**a"),
        ("x**(k-1)/(1+x**p)**(1+k/p); 0; oo", "k=2 p=3", "1/k"),
        ("x**(a-1)/(1+x); 0; oo", "a=1/2", "pi/sin(pi*a)"),
        ("exp(v*x-z*cosh(x)); -oo; oo", "v=1 z=1", "2*besselk(v, z)"),
        ("exp(-b*(n+1/2)); 0; oo", "b=1", "1/(2*sinh(b/2))"),
        ("binomial(N,n)*p**n*q**(N-n); 0; N", "N=3 p=1 q=2", "(p + q)**N"),
        ("binomial(N,n)**2; 0; N", "N=3", "binomial(2*N, N)"),
    ],
)
def test_values_are_written_as_in_a_textbook(text, at, textbook):
    assert check(text, at) == read(textbook)


def test_the_context_is_used():
    weight, axis, _ = problem("exp(a*x); 0; 1")
    assert not solve(weight, axis, Context().assuming(read("a > 1"))).value.has(sp.Piecewise)


@pytest.mark.parametrize("start", [30, -31])
def test_a_window_far_out_in_a_tail_keeps_its_digits(start):
    value = solve(*problem("exp(-x**2/2); a; a + 1")).value.subs(SYMBOLS["a"], start).evalf(30)
    mills_ratio = sum((-1) ** k * sp.factorial2(2 * k - 1) / sp.Integer(30) ** (2 * k + 1) for k in range(6))
    assert abs(value / (sp.exp(-450) * mills_ratio) - 1) < 1e-12


def test_a_very_long_sum_is_not_written_out():
    weight, axis, context = problem("1/n; 1; 10**12")
    value = tidy(solve(weight, axis, context).value, context)
    assert abs(value.evalf(30) - (sp.log(10**12) + sp.EulerGamma + sp.Rational(1, 2 * 10**12)).evalf(30)) < 1e-24
