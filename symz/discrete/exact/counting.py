"""Counting the solutions of a formula that is too wide to eliminate, with Ganak.

Ganak searches and caches components, so it is not bound by the width. Its time cannot be foreseen and it cannot be
interrupted, so it runs in a process of its own, which ends at the deadline or on Ctrl-C. Its allowance is CPU time,
so that the load of the machine does not choose the route.
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np

from symz.core.progress import progress
from symz.core.steps import Step
from symz.discrete.entries import Array, Entries, Listed
from symz.discrete.job import Hopeless, Job, wait_limit

MOST_SECONDS = 600
# Nanoseconds of elimination that are worth waiting for, since its answer is proved.
_WIDE = 5 * 10**8
_MOST_CLAUSES = 5_000_000
_PROGRAM = """
import json, signal, sys, pyganak
seconds, variables, clauses = json.load(sys.stdin)
signal.setitimer(signal.ITIMER_PROF, seconds)
counter = pyganak.Counter()
counter.new_vars(variables)
counter.add_clauses(clauses)
print("\\n", hex(counter.count()))
"""

STEP = Step(
    "model-counting",
    "The weights are 0 or 1 and the graph is wide, so Ganak counts the solutions. It knows the parts that it has "
    "counted by their hashes, so this is no proof: the count is wrong with a very small probability.",
)


def count_if_quicker(job: Job, price: float) -> int | None:
    """Z, if the network is a wide formula and Ganak finishes before an elimination at `price` ns an operation would."""
    if job.search.best.time(price) < _WIDE or job.executor or not find_spec("pyganak"):
        return None
    return _count(job, min(10, 0.5 + job.search.best.time(price) / 2e9))


def count_or_refuse(job: Job, refusal: Hopeless) -> int:
    """Z, for a formula that elimination has refused."""
    if _clauses(job) is None:
        raise refusal
    if not find_spec("pyganak"):
        raise Hopeless(
            f"{refusal.message} With symz[count] installed, Ganak would count the solutions.", remedy=refusal.remedies
        )
    count = _count(job, MOST_SECONDS)
    if count is None:
        raise Hopeless(
            f"{refusal.message} Ganak did not count the solutions within {MOST_SECONDS} seconds either.",
            remedy=refusal.remedies,
        )
    return count


def _count(job: Job, seconds: float) -> int | None:
    clauses = _clauses(job)
    if clauses is None:
        return None
    if [] in clauses:
        return 0
    formula = json.dumps([seconds, sum(size == 2 for size in job.sizes), clauses])
    with progress("Counting"), contextlib.suppress(subprocess.SubprocessError):
        command = [sys.executable, "-P", "-c", _PROGRAM]
        run = subprocess.run(command, input=formula, capture_output=True, text=True, timeout=wait_limit(), check=True)
        return int(run.stdout.split()[-1], 16)
    return None


def _clauses(job: Job) -> list[list[int]] | None:
    """One clause against each zero, if every variable is a bit and every entry is 0 or 1."""
    if max(job.sizes, default=0) > 2:
        return None
    zeros = {}
    for key, table in {id(table): table for table in job.tables}.items():
        if (found := _zeros(table)) is None:
            return None
        zeros[key] = found
    if sum(len(zeros[id(table)]) for table in job.tables) > _MOST_CLAUSES:
        return None
    number = np.cumsum(np.equal(job.sizes, 2))
    return [
        clause
        for scope, table in zip(job.scopes, job.tables, strict=True)
        for clause in ((1 - 2 * zeros[id(table)]) * number[[v for v in scope if job.sizes[v] == 2]]).tolist()
    ]


def _zeros(table: Entries) -> Array | None:
    if isinstance(table, Listed) and set(table.values) <= {0, 1}:
        table = table.floats
    if not isinstance(table, np.ndarray) or ((table != 0) & (table != 1)).any():
        return None
    return np.argwhere(table.squeeze() == 0)
