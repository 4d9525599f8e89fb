"""A user's `timeout` round one question."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from symz.algebra import budget
from symz.algebra.failures import contained
from symz.backends.refusals import undecided
from symz.core.errors import Remedy, Undecided
from symz.core.verdict import Verdict
from symz.inputs.intake import seconds

T = TypeVar("T")
Seconds = float | None


def within(work: Callable[[], T], timeout: Seconds, proved: Callable[[], Verdict | None] = undecided) -> T:
    """The result of a search. If time runs out, the refusal shows what was `proved` by then."""
    with contained():
        answer = budget.timed(work, seconds(timeout))
    if answer is None:
        steps = (proved() or undecided()).derivation
        raise Undecided(f"Not decided within {seconds(timeout):.3g} s.", steps, remedy=Remedy.TIMEOUT)
    return answer


def on_arrays(work: Callable[[], T], timeout: Seconds, proved: Callable[[], Verdict | None] = undecided) -> T:
    """The result of work whose cost is judged beforehand, and which only a timeout that the user gave binds."""
    return work() if timeout is None or isinstance(timeout, budget.Default) else within(work, timeout, proved)
