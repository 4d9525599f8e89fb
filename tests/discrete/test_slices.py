import io
import sys
import time
import tracemalloc
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
import sympy as sp
from scipy.special import logsumexp

import symz
from symz.backends.tables.log_totals import exact_total, sample
from symz.core import progress
from tests.discrete.networks import grid, marginal, random_model


@pytest.mark.parametrize(("seed", "spread"), [(1, 1), (4, 1), (7, 600), (10, 1)])
def test_slices_give_the_same_answers(seed, spread):
    model, variables, logs = random_model(seed, 12, spread, zeros=0.1)
    memory = model.plan().memory // 2 + 800
    assert float(model.log_partition(memory=memory)) == pytest.approx(logsumexp(logs), abs=1e-9)
    assert float(model.log_partition(memory=8 * memory, digits=25)) == pytest.approx(logsumexp(logs), abs=1e-9)
    with ThreadPoolExecutor(2) as pool:
        assert model.plan(executor=pool).slices > 1
        assert model.log_partition(executor=pool).error < 1e-9
        marginals, mode = model.marginals(executor=pool), model.mode(executor=pool)
        draws = sample(model.spec, 3000, 0, executor=pool)
    assert logs[tuple(int(mode[v]) for v in variables)] == pytest.approx(logs.max())
    for k, variable in enumerate(variables):
        assert marginals[variable] == pytest.approx(marginal(logs, k), abs=1e-10)
        assert np.bincount(draws[variable], minlength=logs.shape[k]) / 3000 == pytest.approx(
            marginal(logs, k), abs=0.04
        )


def test_exact_totals_in_slices():
    model, variables, weights = random_model(3, 11, integers=True, zeros=0)
    with ThreadPoolExecutor(1) as pool:
        kept, steps = exact_total(model.spec, variables[:1], executor=pool)
    assert list(kept) == list(weights.reshape(len(kept), -1).sum(1))
    assert "slicing" in [step.rule for step in steps]


def test_the_memory_limit_is_kept():
    model = grid(16)
    whole, plan = model.plan(), model.plan(memory="1 MB")
    assert plan.memory <= 2**20 < whole.memory
    assert f"slices  {plan.slices}" in str(plan)
    expected = float(model.log_partition())
    tracemalloc.start()
    found = model.log_partition(memory="1 MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert float(found) == pytest.approx(expected, abs=1e-10)
    assert peak < 3 * 2**20  # The plan itself is the rest.
    with pytest.raises(symz.BadInput, match="500 MB"):
        model.log_partition(memory="plenty")


def test_a_hopeless_plan_is_refused_with_its_width_and_advice():
    x = sp.symbols("x:70")
    model = symz.Model(
        [symz.Table((x[u], x[v]), [[2, 1], [1, 3]]) for u, v in nx.complete_graph(70).edges], {x: {0, 1}}
    )
    for question in (model.log_partition, model.marginals, model.mode, model.partition):
        with pytest.raises(symz.TooLarge, match=r'width 69 and costs about 2\.3e21 .*"bethe"'):
            question()
    assert (model.plan().width, model.plan().slices) == (69, 0)


class Failing(Executor):
    """Runs three tasks, and leaves the rest waiting but for the fourth, which fails."""

    def __init__(self, fault):
        self.fault, self.futures = fault, []

    def submit(self, work, *arguments):
        self.futures.append(future := Future())
        if len(self.futures) <= 3:
            future.set_result(work(*arguments))
        elif len(self.futures) == 4:
            future.set_exception(self.fault)
        return future


def test_an_interrupt_cancels_the_waiting_slices():
    executor = Failing(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        grid(5).log_partition(executor=executor)
    assert len(executor.futures) > 4
    assert all(future.cancelled() for future in executor.futures[4:])


def test_a_broken_executor_loses_nothing():
    model = grid(5)
    assert float(model.log_partition(executor=Failing(BrokenExecutor()))) == pytest.approx(float(model.log_partition()))


def test_a_result_lost_on_its_way_back_is_redone():
    class Lossy(Executor):
        def submit(self, work, *arguments):
            future = Future()
            future.set_exception(ValueError("the worker that held this result is gone"))
            return future

    model = grid(5)
    assert float(model.log_partition(executor=Lossy())) == pytest.approx(float(model.log_partition()))


def test_a_cluster_that_loses_a_worker_midway():
    distributed = pytest.importorskip("distributed")
    model = grid(8)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, protocol="tcp", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        executor, futures = client.get_executor(), []

        class Sabotaged(Executor):
            def submit(self, work, *arguments):
                futures.append(executor.submit(work, *arguments))
                if len(futures) == 8:
                    futures[0].result()
                    cluster.workers[0].process.process.kill()
                return futures[-1]

        found = model.log_partition(executor=Sabotaged())
    assert len(futures) > 8
    assert float(found) == pytest.approx(float(model.log_partition()), abs=1e-11)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with progress.progress("[Eliminating]", 4) as advance:
        advance(2)
        for _ in range(600 if is_terminal else 1):
            if "50%" not in screen.getvalue():
                time.sleep(0.05)
    assert ("[Eliminating]" in screen.getvalue() and "50%" in screen.getvalue()) == is_terminal
