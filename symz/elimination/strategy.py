"""Which moves to try on a connected task, and in which order: cheap ones that lose nothing come first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from symz.core.problem import Axis
from symz.elimination import cuts, finite, gaussian, linear, radial, single
from symz.elimination.task import Move, Task, as_choice, is_line

_SHORT, _LONG = 12, 64
_FEW_TERMS, _MANY_TERMS, _ALL_TERMS = 8, 128, 5000
_SMALL, _MOST_CHANGES, _MOST_SCALINGS = 6, 2, 2
# The moves that take time even when they do not apply.
SEARCHES = (single.by_table, single.by_tails)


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
    if not task.problem.axes:
        yield from _for_choices(goal)
    elif len(task.variables) == 1:
        yield from _for_one_axis(task, goal, last_resort)
    else:
        yield from _for_several(task, goal)


def _for_choices(goal: Goal) -> Iterator[Option]:
    if goal is Goal.VERDICT:
        yield Option(finite.bounded)
    else:
        yield Option(finite.summed)
    yield Option(finite.enumerated, (_ALL_TERMS,))


def _for_one_axis(task: Task, goal: Goal, last_resort: bool) -> Iterator[Option]:
    axes = task.problem.axes
    yield Option(single.by_kernel, axes)
    if goal is Goal.VERDICT:
        yield Option(single.by_tails, axes)
    elif goal is Goal.FORMULA:
        yield Option(single.by_table, axes, 1)
    if as_choice(axes[0], _LONG):
        yield Option(finite.as_choices, axes)
    if goal is Goal.FORMULA and last_resort:
        yield Option(single.by_table, (*axes, True), 1)


def _for_several(task: Task, goal: Goal) -> Iterator[Option]:
    axes, choices = task.problem.axes, task.problem.choices
    short = tuple(axis for axis in axes if as_choice(axis, _SHORT))
    if len(short) == len(axes):
        yield Option(finite.as_choices, short)
    for test in cuts.parameter_tests(task)[:1]:
        yield Option(cuts.in_case, (test,))
    if choices:
        yield Option(finite.enumerated, (_FEW_TERMS,), 1)
    if bounded := tuple(axis for axis in axes if not axis.discrete and not is_line(axis)):
        yield Option(linear.recentred, bounded)
    if block := gaussian.gaussian_variables(task):
        yield Option(gaussian.by_squares, block, 1)
    if goal is Goal.VERDICT and not choices:
        yield Option(single.by_criteria)
    others = [axis for axis in axes if axis.variable not in block]
    others.sort(key=lambda axis: (len(task.neighbours(axis.variable)), len(task.touching[axis.variable])))
    if len(axes) > _SMALL:
        yield Option(single.by_kernel, tuple(others), 2)
        others = others[: 2 * (not block)]
    else:
        yield from (Option(single.by_kernel, (axis,), 1) for axis in others)
    if short:
        yield Option(finite.as_choices, short, 1)
    if choices:
        if goal is not Goal.NUMBER:
            yield Option(finite.enumerated, (_MANY_TERMS,), 4)
        yield Option(finite.summed, (), 1)
    yield from _rearrangements(task, others)
    if goal is Goal.VERDICT:
        yield from (Option(single.by_tails, (axis,), 2) for axis in others)
    yield from (Option(single.by_table, (axis,), 4) for axis in others)
    if task.changes < _MOST_CHANGES and len(axes) <= _SMALL:
        yield Option(cuts.along_valley, (), 2)


def _rearrangements(task: Task, axes: list[Axis]) -> Iterator[Option]:
    lines = tuple(filter(is_line, task.problem.axes))
    if lines and len(lines) <= _SMALL:
        yield Option(linear.recentred, lines)
    yield from (Option(cuts.between_roots, (axis,)) for axis in axes if not axis.discrete)
    may_change = task.changes < _MOST_CHANGES
    yield Option(radial.by_shells, (), 1)
    if may_change and len(lines) > 1:
        yield Option(linear.to_forms, (), 1)
    if may_change:
        yield from (Option(move, (axis,), 1) for move in (linear.sheared, linear.centred) for axis in axes if is_line(axis))
    yield Option(cuts.by_terms, (), 2)
    yield Option(cuts.at_kink, (), 2)
    if may_change and len(task.variables) <= _SMALL:
        yield from (Option(radial.by_scaling, (index,), 3) for index in range(_MOST_SCALINGS))
