"""Which moves to try on a connected task, and in which order: cheap ones that lose nothing come first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from symz.elimination import finite, single
from symz.elimination.task import Move, Task, as_choice


class Goal(Enum):
    VERDICT = auto()
    FORMULA = auto()
    NUMBER = auto()


class Option(NamedTuple):
    """A move that may apply. `cost` is the effort that is lost if it leads nowhere."""

    make: Callable[..., Move | None]
    arguments: tuple[Any, ...] = ()
    cost: int = 0


def strategy(task: Task, goal: Goal, last_resort: bool) -> Iterator[Option]:
    axes = task.problem.axes
    if not axes:
        yield from [Option(finite.bounded)] * (goal is Goal.VERDICT)
        yield Option(finite.summed)
        yield Option(finite.enumerated, (5000,))
        return
    if len(task.variables) == 1:
        yield Option(single.by_kernel, axes)
        yield Option(single.by_tails, axes) if goal is Goal.VERDICT else Option(single.by_table, (axes[0], last_resort))
        return
    if all(as_choice(axis, 30) for axis in axes):
        yield Option(finite.as_choices, axes)
    if task.problem.choices:
        yield Option(finite.enumerated, (16,))
    for axis in axes:
        yield Option(single.by_kernel, (axis,), 1)
    for axis in axes:
        yield Option(single.by_table, (axis,), 3)
