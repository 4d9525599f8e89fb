"""Seeded random finite models, and their joint tables by brute force."""

import numpy as np
import sympy as sp

import symz


def random_model(seed, count=9, spread=1.0, zeros=0.15, integers=False):
    """The model, its variables, and the logarithm of the weight of every joint state (the weight, for integers)."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 2, 2, 3, 4], count).tolist()
    variables = sp.symbols(f"v:{count}")
    joint, tables = np.ones(sizes, object) if integers else np.zeros(sizes), []
    for _ in range(rng.integers(count // 2, 3 * count)):
        scope = rng.permutation(count)[: rng.integers(0, 5)].tolist()
        shape = [sizes[v] for v in scope]
        array = rng.integers(1, 10**6, shape) if integers else np.exp(spread * rng.uniform(-1, 1, shape))
        array = np.array(array * (rng.random(shape) > zeros * (np.prod(shape) > 3)))
        tables.append(symz.Table([variables[v] for v in scope], array))
        spread_out = array.transpose(np.argsort(scope)).reshape([sizes[v] if v in scope else 1 for v in range(count)])
        with np.errstate(divide="ignore"):
            joint = joint * spread_out.astype(object) if integers else joint + np.log(spread_out)
    return symz.Model(tables, over={v: range(size) for v, size in zip(variables, sizes, strict=True)}), variables, joint


def marginal(logs, *axes):
    weights = np.exp(logs - logs.max())
    return weights.sum(tuple(k for k in range(logs.ndim) if k not in axes)) / weights.sum()


def grid(side, seed=0):
    """A spin glass in a field."""
    rng = np.random.default_rng(seed)
    s = np.array(sp.symbols(f"s:{side * side}")).reshape(side, side)
    pairs = [*zip(s[1:].flat, s[:-1].flat, strict=True), *zip(s[:, 1:].flat, s[:, :-1].flat, strict=True)]
    return symz.Model([symz.Table(pair, np.exp(rng.normal(size=(2, 2)))) for pair in pairs], {tuple(s.flat): {-1, 1}})
