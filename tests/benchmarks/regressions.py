"""Verdicts on regressions with a free parameter in the prior, as the rows of data grow tenfold."""

import time
import tracemalloc

import numpy as np
import sympy as sp

import symz

ROWS, COEFFICIENTS = (10_000, 100_000), 3
PREDICTOR = "sum(X[i,j]*b[j], j=1..p)"
RIDGE = "exp(-r*sum(b[j]^2, j=1..p))"
LOGISTIC = f"{RIDGE} * prod(sigmoid((2*y[i] - 1)*{PREDICTOR}), i=1..n)"
# The potential, its further domains, and the response for a true predictor z.
MODELS = {
    "normal": (f"{RIDGE} * exp(-sum((y[i] - {PREDICTOR})^2, i=1..n)/2)", "", lambda z, g: g.normal(z).round(3)),
    "normal, unknown scale": (
        f"s^r * prod(exp(-(y[i] - {PREDICTOR})^2/(2*s^2))/s, i=1..n)",
        "; s > 0",
        lambda z, g: g.normal(z).round(3),
    ),
    "logistic": (LOGISTIC, "", lambda z, g: g.logistic(z) > 0),
    "logistic, separated": (LOGISTIC, "", lambda z, g: z > 0),
    "Poisson": (
        f"{RIDGE} * prod(exp(y[i]*{PREDICTOR} - exp({PREDICTOR}))/y[i]!, i=1..n)",
        "",
        lambda z, g: g.poisson(np.exp(z / 2)),
    ),
    "Student": (f"{RIDGE} * prod((3 + (y[i] - {PREDICTOR})^2)^-2, i=1..n)", "", lambda z, g: g.normal(z).round(3)),
}


def verdict_on(name, rows, digits, seed):
    """The work of one whole verdict, with the reading of its data."""
    potential, others, response = MODELS[name]
    generator = np.random.default_rng(seed)
    design = np.column_stack([np.ones(rows), generator.normal(size=(rows, COEFFICIENTS - 1))])
    design = design.round(digits) if digits else design
    at = {"n": rows, "p": COEFFICIENTS, "X": design, "y": response(design @ [0.3, 1, -0.5], generator)}
    model = symz.parse(potential, over=f"b in R^p{others}")
    return lambda: model.normalizability(at=at)


def seconds(work):
    start = time.process_time()
    is_whole = work().open_if is sp.false
    return time.process_time() - start if is_whole else float("nan")


def megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main():
    few, many = (f"{rows:,} rows" for rows in ROWS)
    print(f"| Regression | Floats | {few}, s | {many}, s | Ratio | {few}, MB | {many}, MB |\n" + "|---" * 7 + "|")
    for name in MODELS:
        verdict_on(name, 1000, 3, 0)()  # Loads the libraries.
        for floats, digits in (("3 decimals", 3), ("17 digits", None)):
            short, long = (seconds(verdict_on(name, rows, digits, 1)) for rows in ROWS)
            small, large = (megabytes(verdict_on(name, rows, digits, 2)) for rows in ROWS)
            print(f"| {name} | {floats} | {short:.2f} | {long:.2f} | {long / short:.1f} | {small:.0f} | {large:.0f} |")


if __name__ == "__main__":
    main()
