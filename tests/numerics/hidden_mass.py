"""Random weights with a narrow or far feature, and totals that are found without symz.

`python tests/numerics/hidden_mass.py 0 500` counts the right, refused and wrong answers for these seeds.
"""

import random
import sys
from collections import Counter

import mpmath
import sympy as sp
from sympy import Rational, exp, oo, sqrt

import symz
from symz.algebra.budget import timed
from symz.core.axes import Axis
from symz.numerics import log_total
from symz.weight import Problem

mp = mpmath.MPContext()
mp.dps = 30
x, n = sp.Symbol("x", real=True), sp.Symbol("n", integer=True)
TEN = sp.Integer(10)

# Each takes a broad weight b and a bump g of height 1, and is b wherever g is 0.
FEATURES = {
    "added": lambda b, g, h: b + h * g,
    "subtracted": lambda b, g, h: (sqrt(b) - h * g) ** 2,
    "multiplied": lambda b, g, h: b * (1 + h * g),
    "well": lambda b, g, h: b * (1 - g) ** 2,
    "in an exponent": lambda b, g, h: b * exp(20 - 20 * (1 - g) ** 2),
    "under a root": lambda b, g, h: sqrt(b**2 + (h * g) ** 2),
    "in a denominator": lambda b, g, h: b / (1 - Rational(99, 100) * g),
    "in a logarithm": lambda b, g, h: b * sp.log(sp.E + h * g),
    "in a wave": lambda b, g, h: b * (1 + sp.sin(3 * g) ** 2),
}
BUMPS = [
    lambda t: exp(-(t**2)),
    lambda t: exp(-sp.expand(t**2)),
    lambda t: exp(-(t**4)),
    lambda t: 1 / sp.cosh(8 * t),
    lambda t: (1 + t**2) ** -40,
    lambda t: exp(1 + 8 * t - exp(8 * t)),
    lambda t: (sp.tanh(6 * t + 2) - sp.tanh(6 * t - 2)) / 2,
    lambda t: (sp.erf(t + 1) - sp.erf(t - 1)) / 2,
]
LINES = [
    (1 / (1 + x**2) ** 2, -oo, oo, mp.pi / 2),
    (exp(-(x**2)), -oo, oo, mp.sqrt(mp.pi)),
    (exp(-x / 50), 0, oo, mp.mpf(50)),
    (1 / (sqrt(x) * (1 + x)), 0, oo, mp.pi),
    (sp.S.One, 0, 10**6, mp.mpf(10**6)),
]
SERIES = [(n**-2, 1, oo, mp.zeta(2)), (Rational(99, 100) ** n, 0, oo, mp.mpf(100))]
SERIES += [(sp.gamma(n + sp.S.Half) / sp.gamma(n + 2), 0, oo, 2 * mp.sqrt(mp.pi))]
REACH = 14  # Past so many widths, no bump matters.


def one_axis(rng, kind):
    """The total is that of the broad weight, plus the difference near the bump."""
    is_series = rng.random() < 0.3
    broad, low, high, total = rng.choice(SERIES if is_series else LINES)
    variable = n if is_series else x
    centre = Rational(rng.randint(100, 999), 101) * TEN ** rng.randint(2 * is_series, 5)
    width = Rational(rng.randint(5, 30), 10) if is_series else TEN ** rng.randint(-7, -2) * rng.randint(1, 5)
    bump, height = rng.choice(BUMPS), TEN ** rng.randint(-4, 4)
    weight = FEATURES[kind](broad, bump((variable - centre) / width), height)
    t = sp.Symbol("t", real=True)
    there = broad.xreplace({variable: centre + width * t})
    change = sp.lambdify(t, FEATURES[kind](there, bump(t), height) - there, [{"mpf": mp.mpf}, vars(mpmath)])
    with mpmath.workdps(30):
        c, w = (mpmath.mpf(v.p) / v.q for v in (centre, width))
        if is_series:
            extra = mpmath.fsum(change((k - c) / w) for k in range(int(c - REACH * w), int(c + REACH * w)))
        else:
            cuts = [-REACH, -8, *(mpmath.mpf(k) / 8 for k in range(-40, 41)), 8, REACH]
            extra = w * mpmath.quad(change, cuts, method="gauss-legendre", maxdegree=5)
    return Problem(weight, (Axis(variable, sp.S(low), sp.S(high), is_series),)), total + extra


def several_axes(rng, kind, size):
    """A Gaussian and a far, narrow one that do not overlap, so that the total is the sum of their masses."""
    u = sp.symbols(f"u:{size}", real=True)
    centre = [Rational(rng.choice([-1, 1]) * rng.randint(60, 99), 10) * TEN ** rng.randint(0, 1) for _ in u]
    width, mass = TEN ** -rng.randint(1, 3), Rational(rng.randint(1, 9), 10 ** rng.randint(0, 2))
    near, far = sum(v**2 for v in u), sum((v - c) ** 2 for v, c in zip(u, centre, strict=True)) / width**2
    first, second = exp(-near), mass * exp(-far) / width**size
    weight = {
        "added": first + second,
        "subtracted": sp.Abs(first - second),
        "under a root": sqrt(first**2 + second**2),
        "in a logarithm": first * exp(sp.log(1 + second / first, evaluate=False), evaluate=False),
        "in an exponent": exp(-sp.Min(near, far - sp.log(mass / width**size))),
        "in a denominator": (first**2 + second**2) / (first + second),
    }.get(kind, sp.Max(first, second))
    return Problem(weight, tuple(Axis(v, -oo, oo) for v in u)), (1 + mp.mpf(mass.p) / mass.q) * mp.pi ** (size / 2)


def smooth_in_the_plane(rng):
    """A product of broad weights times 1 + h g or (1 - g)², with a narrow g that is a product too, in sheared axes."""
    t, (u, v) = sp.Symbol("t", real=True), sp.symbols("u v", real=True)
    broad, bump, moments = sp.S.One, sp.S.One, [mp.one] * 3
    for place in (u, v - rng.choice([0, 1]) * u / 2):
        line, _, _, total = rng.choice(LINES[:2])
        centre, width, shape = Rational(rng.randint(-250, 250), 101), TEN ** -rng.randint(1, 4), rng.choice(BUMPS[:5])
        broad, bump = broad * line.xreplace({x: place}), bump * shape((place - centre) / width)
        near, cuts = line.xreplace({x: centre + width * t}), [-REACH, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, REACH]
        with mpmath.workdps(20):
            masses = [mpmath.quad(sp.lambdify(t, width * near * shape(t) ** k, "mpmath"), cuts) for k in (1, 2)]
        moments = [moment * mass for moment, mass in zip(moments, (total, *masses), strict=True)]
    axes, height = (Axis(u, -oo, oo), Axis(v, -oo, oo)), 10 ** rng.randint(0, 6)
    if rng.random() < 0.5:
        return Problem(broad * (1 - bump) ** 2, axes), moments[0] - 2 * moments[1] + moments[2]
    return Problem(broad * (1 + height * bump) ** 2, axes), moments[0] + height * (2 * moments[1] + height * moments[2])


def outcome(seed, sizes=(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 5), seconds=5):
    """The number of axes, and "right", "refused" or "wrong"."""
    rng = random.Random(seed)
    kind, size = rng.choice(list(FEATURES)), rng.choice(sizes)
    if size == 2 and seed % 2:
        problem, total = smooth_in_the_plane(rng)
    else:
        problem, total = one_axis(rng, kind) if size == 1 else several_axes(rng, kind, size)
    try:
        found = timed(lambda: log_total(problem), seconds)
    except symz.Undecided:
        found = None
    if found is None:
        return size, "refused"
    allowed = found.error * (5 if found.kind == "standard error" else 1) + (1e-13 if size == 1 else 1e-12)
    return size, "right" if abs(found.value - mp.log(total)) <= allowed else "wrong"


if __name__ == "__main__":
    counts = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        counts[result := outcome(seed)] += 1
        print(seed, *result, flush=True)
    print(sorted(counts.items()))
