"""The approximations beside exact answers, the routes that collapse a sum, and Bethe beside pyAgrum.

    python tests/benchmarks/approximations.py [FOLDER]

FOLDER holds UAI files at any depth, with evidence in `NAME.uai.evid`. Times are CPU seconds on one thread.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import sympy as sp
from scipy import sparse

import symz

METHODS = ("bethe", "mean-field", "mini-bucket")


def timed(work, runs=1):
    """The answer, or the refusal, and the least time."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        try:
            answer = work()
        except symz.SymzError as refusal:
            answer = refusal
        times.append(time.process_time() - start)
    return answer, min(times)


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def uai_files(folder):
    for path in sorted([*folder.rglob("*.uai"), *folder.rglob("*.uai.gz")]):
        name = path.name.removesuffix(".gz")
        evidence = path.with_name(f"{name}.evid")
        yield name.removesuffix(".uai"), symz.read(path, evidence if evidence.exists() else None)


def accuracy(name, model):
    exact, seconds = timed(model.log_partition)
    if isinstance(exact, symz.SymzError):
        return [name, type(exact).__name__, *[""] * len(METHODS)]
    cells = [name, f"{exact.value:.3f} ({seconds:.2f})"]
    for method in METHODS:
        found, seconds = timed(partial(model.log_partition, method=method))
        error = found.value - exact.value
        assert found.kind != "lower bound" or error <= exact.error, (name, found)
        assert found.kind != "upper bound" or error >= -exact.error, (name, found)
        cells.append(f"{error:+.3f}{'*' * ('not converged' in found.method)} ({seconds:.2f})")
    return cells


def marginal_accuracy(name, model):
    exact, _ = timed(model.marginals)
    if isinstance(exact, symz.SymzError):
        return [name, *[""] * 3]
    cells = [name]
    for method in ("bethe", "mean-field", "gibbs"):
        found, seconds = timed(partial(model.marginals, method=method, seed=0))
        if isinstance(found, symz.SymzError):
            cells.append(f"refused ({seconds:.2f})")
            continue
        distance = statistics.fmean(np.abs(found[v] - exact[v]).sum() / 2 for v in exact)
        cells.append(f"{distance:.4f}{'*' * ('not converged' in found.method)} ({seconds:.2f})")
    return cells


def at_scale():
    grid, rng = nx.grid_2d_graph(100, 100), np.random.default_rng(0)
    line = sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(500, 500))
    laplacian = sparse.kronsum(line, line)
    ising = partial(symz.models.ising, grid)
    cases = {
        "100×100 Ising, coupling 0.4": (partial(ising, 0.4), "exact"),
        "100×100 Ising, standard normal couplings": (partial(ising, rng.normal(size=len(grid.edges))), "exact"),
        **{f"100×100 Ising, field 0.1, {method}": (partial(ising, 0.4, 0.1), method) for method in METHODS},
        "500×500 Gaussian field": (partial(symz.models.gaussian_field, laplacian), "exact"),
    }
    for name, (build, method) in cases.items():
        found, seconds = timed(lambda build=build, method=method: build().log_partition(method=method), runs=2)
        yield [name, found.shown, f"{seconds:.2f}"]


def bayesian_grid(side):
    """A network in which each cell depends on those above it and to its left, with the last row observed."""
    rng, cell = np.random.default_rng(side), {(i, j): sp.Symbol(f"x{i}_{j}") for i in range(side) for j in range(side)}
    tables = {}
    for (i, j), child in cell.items():
        parents = [cell[at] for at in ((i - 1, j), (i, j - 1)) if at in cell]
        tables[child] = symz.Table([*parents, child], rng.dirichlet([2, 2], [2] * len(parents)))
    return symz.Directed(tables), {str(cell[side - 1, j]): j % 2 for j in range(side)}


def beside_pyagrum(side):
    """pyAgrum's loopy propagation takes only Bayesian networks. Both run to a change of 1e-8."""
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    model, evidence = bayesian_grid(side)
    with tempfile.TemporaryDirectory() as folder:
        symz.write(model, Path(folder, "grid.bif"))
        network = pyagrum.loadBN(str(Path(folder, "grid.bif")))

    def theirs():
        engine = pyagrum.LoopyBeliefPropagation(network)
        engine.setEpsilon(1e-8)
        engine.setEvidence(evidence)
        engine.makeInference()
        return {name: engine.posterior(name).toarray() for name in network.names()}

    ours, our_time = timed(lambda: model.given(evidence).marginals(method="bethe"), runs=3)
    other, their_time = timed(theirs, runs=3 if side < 50 else 1)
    gap = max(np.abs(ours[v] - other[str(v)]).max() for v in ours)
    return [f"{side}×{side}", f"{our_time:.3f}", f"{their_time:.3f}", f"{their_time / our_time:.1f}×", f"{gap:.0e}"]


def main(folder=None):
    table("Large models, building included", ["Model", "ln Z", "Seconds"], at_scale())
    header = ["Bayesian grid", "symz", "pyAgrum", "Speed-up", "Largest difference"]
    table("Loopy belief propagation, seconds for all marginals", header, map(beside_pyagrum, (10, 30, 100)))
    if folder:
        models = list(uai_files(Path(folder)))
        title = "Error in ln Z (seconds); * did not converge"
        table(title, ["File", "Exact ln Z", *METHODS], (accuracy(*each) for each in models))
        title = "Mean total-variation error of the marginals (seconds)"
        table(title, ["File", "bethe", "mean-field", "gibbs"], (marginal_accuracy(*each) for each in models))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?")
    main(parser.parse_args().folder)
