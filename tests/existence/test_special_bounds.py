"""The elementary functions that stand for special ones, against mpmath and through verdicts."""

import itertools

import mpmath
import pytest
import sympy as sp
from sympy import Rational, exp

from symz.algebra import Context
from symz.algebra.cases import Case, Open
from symz.asymptotics.two_sided_bounds import comparable
from symz.core.axes import Axis
from symz.existence import several
from symz.existence.several.newton.error_sums import erf_bounds, gaussian_mass, without_cancelling
from symz.functions.catalog.deviance import Deviance
from symz.weight import Problem

z, w = sp.symbols("z w", real=True)
x, y = sp.symbols("x y", positive=True)
HALF = Rational(1, 2)
SCALES = [Rational(10) ** k for k in (-40, -20, -6, -2, -1, 0, 1, 2, 6, 20, 40)]
SIGNED = [*SCALES, *(-scale for scale in SCALES)]
FUNCTIONS = {"Deviance": lambda z, m: z * mpmath.log(z / m) - z + m}


def ratios(expr, points, digits=60):
    """Of the function to its stand-in, where there is one."""
    exact, found = sp.lambdify([z, w], expr, [FUNCTIONS, "mpmath"]), []
    case = Case(Context())
    for point in points:
        at = dict(zip((z, w), point, strict=True))

        def sign(value, at=at):
            return int(sp.sign(sp.S(value).xreplace(at)))

        bound = gaussian_mass(*erf_bounds(expr), sign) if expr.is_Add else comparable(expr, [z, w], sign, case)
        with mpmath.workdps(digits):
            numbers = [mpmath.mpf(value.p) / value.q for value in map(sp.S, point)]
            found.append(mpmath.re(exact(*numbers)) / sp.lambdify([z, w], bound, "mpmath")(*numbers))
    return found


def is_moderate(values):
    """A wrong power, or a missing logarithm, would give a factor of 90 or more at the ends of SCALES."""
    return min(values) > 0 and max(values) < 25 * min(values)


def test_functions_of_two_arguments():
    coarse = SIGNED[::2]
    assert is_moderate(ratios(sp.atan2(z, w), itertools.product(coarse, coarse)))
    assert is_moderate(ratios(Deviance(z, w), [(m * r, m) for m in SCALES[::5] for r in SCALES if r != 1]))
    assert is_moderate(ratios(Deviance(z, w), [(1 + gap, 1) for gap in SIGNED if abs(gap) < 1], digits=130))
    ends = [-9, -2, -HALF, -SCALES[1], SCALES[0], HALF, HALF + SCALES[1], 3, 9, 9 + SCALES[2]]
    assert is_moderate(ratios(sp.erf(z) - sp.erf(w), itertools.permutations(ends, 2), digits=100))


@pytest.mark.parametrize(
    ("expr", "argument"),
    [
        (sp.besseli(-3 * HALF, z), 1),
        (sp.besselk(1, z), -1),
        (sp.lowergamma(-HALF / 2, z), 1),
        (sp.uppergamma(HALF / 2, z), -1),
        (sp.Ei(z), 1),
        (sp.zeta(z), HALF),
        (sp.airyai(z), -1),
        (sp.elliptic_k(z), 2),
        (sp.LambertW(z), -1),
        (sp.polylog(-HALF, z), -2),
        (sp.besselj(0, z), 1),
        (sp.polygamma(0, z), 1),
        (sp.polygamma(1, z), -HALF),
    ],
)
def test_no_bound_is_given_outside_its_range(expr, argument):
    with pytest.raises(Open):
        ratios(expr, [(argument, 1)])


@pytest.mark.parametrize("expr", [3 + sp.erf(z) + 2 * sp.erfc(z), 3 + sp.erf(z) + sp.sqrt(2) * sp.erf(z)])
def test_multiples_of_one_function_add_up(expr):
    assert float(without_cancelling(expr).subs(z, HALF)) == pytest.approx(float(expr.subs(z, HALF)))


@pytest.mark.parametrize(
    ("f", "low", "high"),
    [
        (lambda u: sp.besseli(1, u) * exp(-u), -1, HALF),
        (lambda u: sp.besselk(2, u) * exp(u) / (1 + u) ** 3, 2, 7 * HALF),
        (lambda u: sp.besselk(0, u) * exp(u), 0, HALF),
        (lambda u: sp.uppergamma(HALF / 2, u) * exp(u), 0, 3 * HALF / 2),
        (lambda u: sp.uppergamma(-HALF / 2, u) * exp(u), HALF / 2, 5 * HALF / 2),
        (lambda u: sp.lowergamma(HALF / 2, u), -HALF / 2, 0),
        (lambda u: -sp.Ei(-u) * exp(u), 0, 1),
        (lambda u: sp.expint(2, u) * exp(u), 0, 1),
        (lambda u: sp.zeta(1 + u) / (1 + u) ** 2, 1, 2),
        (lambda u: sp.polygamma(1, u) / (1 + u) ** 2, 2, 3),
        (lambda u: sp.airyai(u) * exp(2 * u ** (3 * HALF) / 3), 0, HALF / 2),
        (lambda u: sp.airybi(u) * exp(-2 * u ** (3 * HALF) / 3), 0, HALF / 2),
        (lambda u: sp.LambertW(u), -1, 0),
        (lambda u: exp(-sp.LambertW(u)), 0, 1),
        (lambda u: sp.elliptic_k(-u), 0, HALF),
        (lambda u: -sp.polylog(3 * HALF, -u), -1, 0),
        (lambda u: sp.polylog(HALF, 1 / (1 + u)), HALF, 1),
        (lambda u: sp.hyper([1, 2], [3 * HALF], 1 / (1 + u)) / (1 + u) ** 2, 3 * HALF, 2),
    ],
)
def test_verdicts_rest_on_the_bounds(f, low, high):
    """In polar form the total is the Mellin transform of f at s, which converges exactly for low < s < high."""
    axes = tuple(Axis(v, sp.S.Zero, sp.oo) for v in (x, y))
    for s in (low, (low + high) / sp.S(2), high):
        proof = several.decide(Problem(f(x + y) * (x + y) ** (s - 2), axes), Context(), None)
        assert (proof.finite_if, proof.infinite_if) == (low < s < high, not low < s < high)


a = sp.Symbol("a", real=True)
QUADRANT, SQUARE = ([Axis(v, sp.S.Zero, end) for v in (x, y)] for end in (sp.oo, sp.S.One))


@pytest.mark.parametrize(
    ("weight", "axes", "finite_if"),
    [
        # In polar form, the angle needs a > -1 and the radius a > -2.
        (sp.airyai(x**2 + y**2) * x**a, QUADRANT, a > -1),
        # The integral over y is 1/(3x).
        (sp.airyai(x * y) * x**a * exp(-x), QUADRANT, a > 0),
        # Term by term it is zeta(a + 2).
        (sp.polylog(a, exp(-x - y)), QUADRANT, a > -1),
        # The product of two uniform variables has the density -log(u), and exp(K) is about 4/sqrt(1 - u).
        (sp.elliptic_k(x * y) ** a, SQUARE, sp.true),
        (exp(a * sp.elliptic_k(x * y)), SQUARE, a < 4),
        # With x^2 + y^2 = w exp(w), it is the integral of (1 + w) exp((1 - a) w).
        (exp(-a * sp.LambertW(x**2 + y**2)), QUADRANT, a > 1),
        # The product of two exponential variables has the density 2 K0(2 sqrt(u)).
        (exp(-x - y) * sp.LambertW(x * y) ** a, QUADRANT, a > -1),
        # With x + y = w exp(w), it is about w^(a + 1) near 0 and w^(a - 1) exp(-w) far out.
        (sp.LambertW(x + y) ** a / (1 + x + y) ** 3, QUADRANT, a > -2),
    ],
    ids=lambda value: str(value) if isinstance(value, sp.Expr) else "",
)
def test_functions_for_which_the_criteria_have_no_code(weight, axes, finite_if):
    proof = several.decide(Problem(weight, tuple(axes)), Context(), None)
    assert not Context().possible(sp.Xor(proof.finite_if, finite_if))
    assert not Context().possible(sp.Xor(proof.infinite_if, ~finite_if))
