"""Rows that are written out and rows that stay a plate give one verdict and one ln Z, which quadrature confirms."""

import numpy as np
import pytest
from scipy import special

import symz
from symz.inputs import assignment
from symz.plates import gathering
from symz.weight import spec

ROWS = 6
# The energy of a row, and its weight. NumPy reads them too. A row holds the predictor z and the data y, w, k and s.
KINDS = {
    "normal": ("{w}*({y} - {z})**2/2", "exp(-{w}*({y} - {z})**2/2)"),
    "Cauchy": ("log(1 + {w}*({y} - {z})**2)", "1/(1 + {w}*({y} - {z})**2)"),
    "logistic": ("log(1 + exp(-{s}*{z}))", "1/(1 + exp(-{s}*{z}))"),
    "Poisson": ("{w}*exp({z}) - {k}*{z}", "exp({k}*{z} - {w}*exp({z}))"),
}
PREDICTORS = ["a", "(a*{x})", "(a + {x})", "(a*sqrt({w}))", "(a - {x}/pi)"]
COLUMNS = {"x": ["{}"], "y": ["{}", "{}/pi"], "w": ["{}", "sqrt({})"], "k": ["{}"], "s": ["{}"]}


def random_group(generator, label):
    """A factor over arrays, the same factor row by row, the arrays, its energy in NumPy, and where it decays."""
    kind = str(generator.choice([*KINDS, "logistic"]))
    data = {
        "x": generator.integers(generator.choice([-15, 1]), 16, ROWS) / 10,
        "y": generator.integers(-20, 21, ROWS) / 10,
        "w": generator.integers(2, 20, ROWS) / 10,
        "k": generator.integers(0, generator.choice([1, 4]), ROWS),
        "s": generator.choice([-1, 1] if generator.random() < 0.3 else [1], ROWS),
    }
    spelt = {name: str(generator.choice(ways)) for name, ways in COLUMNS.items()}
    predictor, is_sum = str(generator.choice(PREDICTORS)), generator.random() < 0.5

    def written(formula, entry):
        entries = {name: way.format(entry(name)) for name, way in spelt.items()}
        return formula.format(z=predictor.format(**entries), **entries)

    formula = KINDS[kind][0 if is_sum else 1]
    body = written(formula, lambda name: f"{name}{label}[i]")
    rows = [written(formula, lambda name, row=row: f"({data[name][row]})") for row in range(ROWS)]
    over_arrays = f"exp(-sum({body}, i=1..n))" if is_sum else f"prod({body}, i=1..n)"
    listed = f"exp(-({' + '.join(rows)}))" if is_sum else "*".join(f"({row})" for row in rows)

    def energy(a):
        names = {"a": a[:, None], "exp": np.exp, "log": np.log, "sqrt": np.sqrt, "pi": np.pi}
        with np.errstate(over="ignore"):
            return eval(written(KINDS[kind][0], str), names | data).sum(axis=1)

    return over_arrays, listed, {name + label: data[name] for name in data if f"{name}{label}[" in body}, energy


def by_quadrature(energies):
    """ln Z by the trapezoidal rule in asinh(a). In these models the weight decays faster than a^-4, or not at all."""
    t, step = np.linspace(-10, 10, 8001, retstep=True)
    logs = np.log(np.cosh(t) * step) - sum(energy(np.sinh(t)) for energy in energies)
    return np.inf if logs.argmax() in (0, len(t) - 1) else special.logsumexp(logs)


@pytest.mark.parametrize("seed", range(5, 10))
def test_both_paths_agree_with_quadrature(seed, monkeypatch):
    generator = np.random.default_rng(seed)
    groups = [random_group(generator, label) for label in "ABC"[: generator.integers(2, 4)]]
    over_arrays, listed, arrays, energies = zip(*groups, strict=True)
    at = {"n": ROWS} | {name: column for each in arrays for name, column in each.items()}
    expected = by_quadrature(energies)
    for factors, values, few_rows, most_alike in [
        (over_arrays, at, 100, 100),
        (over_arrays, at, 100, 3),
        (over_arrays, at, 3, 3),
        (listed, {}, 3, 3),
    ]:
        monkeypatch.setattr(assignment, "FEW_ROWS", few_rows)
        monkeypatch.setattr(spec, "FEW_ROWS", few_rows)
        monkeypatch.setattr(gathering, "_MOST_ALIKE", most_alike)
        model, path = symz.parse("*".join(factors), over="a in R").at(values), (factors, few_rows, most_alike)
        assert model.normalizability(timeout=60).outcome == ("diverges" if expected == np.inf else "exists"), path
        if expected < np.inf:
            assert float(model.log_partition(timeout=60).value) == pytest.approx(expected, abs=1e-6), path
