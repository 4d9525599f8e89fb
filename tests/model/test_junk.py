"""Every public function, with junk in each argument, answers or raises a `SymzError`.

The test draws a seeded sample. Running this file tries every combination, or those of the functions that are named.
"""

import collections
import contextlib
import decimal
import fractions
import functools
import inspect
import math
import random
import sys
import tempfile
import traceback
import warnings

import matplotlib
import networkx as nx
import numpy as np
import pytest
import sympy as sp
from matplotlib import pyplot

import symz

x, y, a, q = sp.symbols("x y a q")
v = sp.IndexedBase("v")

SCALARS = [None, True, -1, 0, 2.5, 10**30, 1e308, math.nan, math.inf, 1j, fractions.Fraction(1, 3), decimal.Decimal(2)]
TEXTS = ["", " ", "junk", "10", "1/3", "x +", "x > 1", "x[0]", "x[,]", "1/0", "oo", "\0", "\ud800", b"x"]
MATHS = [q, x, x > 0, sp.true, sp.nan, sp.zoo, sp.I, v, v[1], sp.Interval(0, 1), sp.Reals, sp.eye(2), sp.Tuple(1, x)]
MATHS += [sp.Function("f")(x), sp.MatrixSymbol("M", 2, 2), sp.sin, sp.Dummy()]
ARRAYS = [np.array(1.5), np.array([]), np.array([1, 2]), np.ones((2, 3)), np.array(["u", "v"]), np.array([math.nan])]
OTHERS = [[], [None], [[1], [1, 2]], (1, 2, 3), ["x", "x"], {1}, range(3), object(), int, ..., {}, {None: None}]
JUNK = SCALARS + TEXTS + MATHS + ARRAYS + OTHERS


@functools.cache
def models():
    """A model of each kind, in the variables x and y, with a point for its parameters."""
    chain = symz.parse("exp(a sum(s[i], i=1..n) + x y)", over="s in {0,1}^n, x, y in {0,1}")
    field = symz.Quadratic((x, y), [[2.0, 1.0], [1.0, 2.0]])
    return {
        "line": (symz.parse("exp(-a x)", over="x > 0"), {"a": 1}),
        "plane": (symz.parse("exp(-a x - y)", over="x, y > 0", assume="a < 9"), {"a": 1}),
        "bits": (symz.parse("exp(a x y + x)", over="x, y in {0,1}"), {"a": 1}),
        "table": (symz.Model(symz.Table((x, y), [[4, 1], [1, 2]]), {x: range(2), y: symz.States(["u", "v"])}), {}),
        "indexed": (chain, {"a": 1, "n": 2}),
        "field": (symz.Model(field, {(x, y): symz.Reals}), {}),
        "directed": (symz.Directed({x: [0.5, 0.5], y: symz.Table((x, y), [[1 - a, a], [a, 1 - a]])}), {"a": 0.5}),
    }


def sound(model, at):
    """A sound value for each argument, by its name."""
    return {
        "model": model, "subject": model, "at": at, "values": at, "variable": "x", "variables": "x", "first": "x",
        "second": "y", "given": (), "f": x, "event": {"x": 1}, "other": {"x": 0}, "evidence": {"x": 1}, "value": 1,
        "p": 0.5, "n": 2, "data": {"x": [0, 1, 1, 0], "y": [0, 1, 0, 1]}, "beta": "a", "graph": nx.path_graph([x, y]),
        "sweeps": 200, "ranges": {"a": (0.25, 0.75)}, "path": "model.toml", "potential": "exp(-x)", "energy": "x",
        "over": {x: symz.PositiveReals}, "size": 2, "base": range(2), "names": ["u", "v"], "array": [1, 2], "states": 3,
        "vector": (x, y), "precision": np.eye(2), "weights": np.eye(2), "network": None, "x": 1,
    }  # fmt: skip


SPECIAL = {
    "parse": {"over": "x > 0"},
    "Directed": {"given": {x: [0.5, 0.5]}, "over": {x: range(2)}},
    "Table": {"variables": (x,)},
    "same_distribution": {"other": symz.parse("1", over="x, y in {0,1}")},
    "log_likelihood": {"data": [{"x": 1}]},
    "handout": {"path": "page.md"},
    "read": {"path": "sound.toml"},
}
# Records that symz builds, and whose fields are not input.
RECORDS = {"Estimate", "Result", "Verdict"}


def methods(owner):
    names = (name for name, _ in inspect.getmembers(type(owner), inspect.isroutine) if not name.startswith("_"))
    return {name: getattr(owner, name) for name in names if name not in ("of", "from_energy", "presuming", "frozen")}


def functions():
    found = {name: getattr(symz, name) for name in symz.__all__ if name not in RECORDS}
    for module in (found.pop("models"), found.pop("plot")):
        found |= {name: f for name, f in inspect.getmembers(module, inspect.isfunction) if _is_own(f, module)}
    is_error = lambda f: isinstance(f, type) and issubclass(f, Exception)  # noqa: E731
    return {name: f for name, f in found.items() if callable(f) and not is_error(f)} | {
        "from_energy": symz.Model.from_energy
    }


def _is_own(function, module):
    return function.__module__.startswith(module.__name__) and not function.__name__.startswith("_")


def calls():
    """Each public callable, on each kind of model that it takes, with sound arguments."""
    for k, (kind, (model, at)) in enumerate(models().items()):
        own = {name: f for name, f in functions().items() if k == 0 or {"model", "subject"} & {*_parameters(f)}}
        density = model.marginal("x")
        answers = {"evaluate": density.evaluate, "__call__": density.__call__}
        answers |= methods(density.law) if density.law else {}
        for name, function in [*methods(model).items(), *own.items(), *answers.items()]:
            known = sound(model, at) | SPECIAL.get(name, {})
            known |= {"__call__": {"values": 1}, "evaluate": {"at": at | {"x": 1}}}.get(name, {})
            yield f"{kind}.{name}", function, known
    for name, function in methods(models()["table"][0].gibbs(200, seed=0)).items():
        yield f"chains.{name}", function, sound(None, {})


def _parameters(function):
    return {k: p for k, p in inspect.signature(function).parameters.items() if p.kind != p.VAR_KEYWORD}


def spoiled(value):
    """Junk in place of `value`, and in place of a part of it."""
    yield from JUNK
    if isinstance(value, dict):
        key, part = next(iter(value.items()), ("a", 1))
        yield from (value | {key: junk} for junk in JUNK)
        yield from (
            value | {junk: part} for junk in JUNK if not isinstance(junk, list | dict | set | np.ndarray | sp.Matrix)
        )
    elif isinstance(value, list | tuple) and value:
        yield from (type(value)([junk, *value[1:]]) for junk in JUNK)


def cases():
    for label, function, known in calls():
        parameters = _parameters(function)
        given = {name: known.get(name, p.default) for name, p in parameters.items()}
        for name in parameters:
            for junk in spoiled(given[name]):
                yield label, name, junk, functools.partial(_call, function, parameters, given | {name: junk})


def _call(function, parameters, given):
    placed = [name for name, p in parameters.items() if p.kind != p.KEYWORD_ONLY]
    return function(*(given[name] for name in placed), **{k: given[k] for k in given if k not in placed})


def _used(answer):
    """Junk that was let through may show only when the answer is used."""
    repr(answer)
    if isinstance(answer, symz.Model):
        answer.normalizability()
        answer.log_partition()


def raw_errors(chosen, folder):
    """What was raised other than a refusal."""
    matplotlib.use("Agg")
    with contextlib.chdir(folder), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        symz.write(models()["bits"][0], "sound.toml")
        for label, name, junk, call in chosen:
            try:
                _used(call())
            except symz.SymzError as refusal:
                assert str(refusal)
            except Exception as error:
                yield f"{label}({name}={junk!r:.60})", error
            pyplot.close("all")


@pytest.mark.parametrize("seed", range(2))
def test_junk_is_refused(seed, tmp_path):
    # Pictures are slow, and check their arguments as the questions do.
    every = [case for case in cases() if not case[3].args[0].__module__.endswith("plot")]
    assert len(every) > 10_000
    assert not list(raw_errors(random.Random(seed).sample(every, 250), tmp_path))


if __name__ == "__main__":
    chosen = [case for case in cases() if not sys.argv[1:] or {*case[0].split(".")} & {*sys.argv[1:]}]
    seen = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for call, error in raw_errors(chosen, folder):
            last = [frame for frame in traceback.extract_tb(error.__traceback__) if "/symz/" in frame.filename][-1:]
            place = "".join(f"{frame.filename.rpartition('/symz/')[2]}:{frame.lineno}" for frame in last)
            seen[place, type(error)] += 1
            if seen[place, type(error)] <= 2:
                print(
                    f"{place} {call} {type(error).__name__}: {error!s:.60}".encode(errors="replace").decode(),
                    flush=True,
                )
    print(f"{seen.total()} raw errors from {len(seen)} places in {len(chosen)} calls")
