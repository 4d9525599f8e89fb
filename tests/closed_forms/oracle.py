"""Check a closed form against quadrature or direct summation, which share nothing with the rules."""

import mpmath
import sympy as sp
from scipy.integrate import quad
from scipy.special import kve

from symz.algebra import Context
from symz.closed_forms import solve, tidy
from symz.core.axes import Axis
from symz.weight import Weight

SYMBOLS = {
    **{name: sp.Symbol(name, real=True) for name in "xabcmsvzk"},
    **{name: sp.Symbol(name, positive=True) for name in "pqy"},
    **{name: sp.Symbol(name, positive=True, integer=True) for name in "NMK"},
    "n": sp.Symbol("n", integer=True),
}
LANDMARKS = (-8, -1, 0, 1, 8)
FUNCTIONS = {
    # mpmath's K is too slow to integrate; SciPy's scaled one keeps the range of mpmath's exponential.
    "besselk": lambda order, z: kve(float(order), float(z)) * mpmath.exp(-z),
    "besseli": lambda order, z: mpmath.besseli(abs(order) if order == int(order) else order, z),
}


def read(text):
    return sp.sympify(text, locals=SYMBOLS)


def point(text):
    """'a=1/2 b=3' as a substitution."""
    return {SYMBOLS[name]: read(value) for name, value in (item.split("=") for item in text.split())}


def problem(text):
    """'weight; low; high' or 'weight; low; high; assumption'. The variable is x, or n in a sum."""
    weight, low, high, *assumed = map(read, text.split(";"))
    is_sum = weight.has(SYMBOLS["n"])
    return (
        Weight.of(weight),
        Axis(SYMBOLS["n" if is_sum else "x"], low, high, is_sum),
        Context().assuming(sp.And(*assumed)),
    )


def numeric(total):
    """An Integral or Sum with no parameters, in floats."""
    [(variable, low, high)] = total.limits
    formula = sp.lambdify(variable, total.function, [FUNCTIONS, "mpmath"])

    def term(at):
        return float(mpmath.re(formula(mpmath.mpf(at))))

    if isinstance(total, sp.Integral):
        cuts = [float(low), *(mark for mark in LANDMARKS if low < mark < high), float(high)]
        return sum(quad(term, a, b, epsabs=1e-12, epsrel=1e-9)[0] for a, b in zip(cuts, cuts[1:], strict=False))
    if low.is_finite and high.is_finite:
        return float(sum(total.function.subs(variable, k) for k in range(low, high + 1)))
    starts = [(low, 1)] if low.is_finite else [(high, -1)] if high.is_finite else [(0, 1), (-1, -1)]
    return sum(_series(term, int(start), step) for start, step in starts)


def _series(at, start, step):
    def term(k):
        return at(start + step * k)

    terms = [term(k) for k in range(16)]
    while len(terms) < 1024:
        terms += [term(k) for k in range(len(terms), 2 * len(terms))]
        if abs(terms[-1]) + abs(terms[-2]) < 1e-15:
            return sum(terms)
    # Slow tails are powers of the index, which Aitken's process removes one by one from sums of doubling length.
    sums = [sum(terms[: 2**k]) for k in range(4, 11)]
    while len(sums) > 1:
        sums = [c - (c - b) ** 2 / (c - 2 * b + a or 1) for a, b, c in zip(sums, sums[1:], sums[2:], strict=False)]
    return sums[0]


def evaluated(expr, at):
    """As a user evaluates a formula, except that any total left in it is done numerically."""
    expr = expr.subs(at, simultaneous=True)
    value = expr.xreplace({total: sp.Float(numeric(total)) for total in expr.atoms(sp.Integral, sp.Sum)})
    real, imaginary = value.evalf(30).as_real_imag()
    assert abs(imaginary) < 1e-18 * (1 + abs(real))
    return float(real)


def is_close(a, b):
    return abs(a - b) <= 2e-6 * abs(b) + 1e-10


def check(text, finite="", infinite=None, signed=False):
    """The formula is right at each of the `finite` points, and divergence is proved at the `infinite` ones."""
    weight, axis, context = problem(text)
    solved = solve(weight, axis, context, signed=signed)
    assert solved is not None
    value = tidy(solved.value, context.assuming(solved.proof.finite_if))
    for at in map(point, finite.split(",")):
        assert solved.proof.finite_if.xreplace(at) is sp.true
        assert solved.proof.infinite_if.xreplace(at) is sp.false
        assert not value.subs(at, simultaneous=True).has(sp.Integral, sp.Sum)
        total = Axis(axis.variable, axis.low.xreplace(at), axis.high.xreplace(at), axis.discrete).total
        assert is_close(evaluated(value, at), numeric(total(weight.expr.xreplace(at)))), at
    for at in map(point, infinite.split(",") if infinite is not None else ()):
        assert solved.proof.infinite_if.xreplace(at) is sp.true
        assert solved.proof.finite_if.xreplace(at) is sp.false
    return value
