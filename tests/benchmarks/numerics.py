"""ln Z to 15 digits on smooth integrals with no closed form, against a plain `mpmath.quad`.

"First" is a new model, with its proof of existence. "Again" repeats the point, and "new point" gives the parameter a
value not seen before. A model remembers its answers, so only the last shows the cost of the integral.
 Times are CPU times.
"""

import statistics
import time

import mpmath
import sympy as sp

import symz

x, a = sp.symbols("x a")
LINE, HALF, UNIT = sp.S.Reals, sp.Interval(0, sp.oo), sp.Interval(0, 1)
CASES = [
    (sp.exp(-(x**4) - a * x), LINE),
    (sp.exp(-a * x**6 + 2 * x**4 - x**2), LINE),
    (sp.exp(-a * x**2) * sp.cosh(x + sp.S.Half) ** sp.Rational(5, 2), LINE),
    (sp.exp(-(x**2) + a * sp.cos(3 * x)), LINE),
    (1 / ((1 + x**2) ** a * (1 + sp.exp(-x)) * (1 + sp.exp(-2 * x))), LINE),
    (sp.exp(-(x**3) + 2 * x**2 - a * x), HALF),
    (sp.exp(-a * x / sp.log(2 + x)), HALF),
    (x**a * sp.exp(-x) / sp.log(2 + x), HALF),
    (a**x / sp.gamma(1 + x), HALF),
    (sp.exp(a * sp.cos(x) + 2 * sp.cos(2 * x) + sp.sin(3 * x)), sp.Interval(0, 2 * sp.pi)),
    (sp.exp(a * x**3 - x) / (1 + x**2), UNIT),
]


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def row(weight, domain):
    model = symz.Model(weight, over={x: domain})
    values = [sp.Rational(100 + k, 101) for k in range(2, 23)]
    function = sp.lambdify((x, a), weight, "mpmath")
    ends = [mpmath.mpf(float(end)) for end in (domain.inf, domain.sup)]

    def ours(value):
        assert model.log_partition(at={a: value}).digits == 15

    def plain(value):
        number = mpmath.mpf(value.p) / value.q
        mpmath.quad(lambda t: function(t, number), ends)

    first = seconds(ours, values[0])
    again = statistics.median(seconds(ours, values[0]) for _ in values)
    fresh = statistics.median(seconds(ours, value) for value in values[1:])
    quad = statistics.median(seconds(plain, value) for value in values[:7])
    times = " | ".join(f"{1000 * t:.1f}" for t in (first, again, fresh, quad))
    return f"| `{weight}` on {domain} | {times} | {quad / fresh:.1f} |"


def main():
    for warm_up in ("exp(-x^4 - x^3)", "exp(-x^2)/gamma(2 + x^2)"):
        symz.parse(warm_up, over="x in R").log_partition()
    print("| Weight | First, ms | Again, ms | New point, ms | mpmath.quad, ms | Speed-up at a new point |")
    print("|---|--:|--:|--:|--:|--:|")
    for case in CASES:
        print(row(*case))


if __name__ == "__main__":
    main()
