"""From a proof about the scalar problem to the verdict on the user's model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, attempt
from symz.core.derivation import Derivation
from symz.core.errors import Divergent, Undecided, ZeroMass
from symz.core.problem import Problem
from symz.core.steps import Proof, Solved, Step
from symz.core.verdict import Verdict
from symz.elimination.validity import validity, vanishing
from symz.model.translate import Translation

Solver = Callable[[Problem, Context], Solved]


class Deferred(Sequence[Step]):
    """Steps that are rewritten in the user's symbols only if they are read, which most callers never do."""

    def __init__(self, make: Callable[[], Iterable[Step]]) -> None:
        self._make = make

    @cached_property
    def _steps(self) -> tuple[Step, ...]:
        return tuple(self._make())

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps)

    def __len__(self) -> int:
        return len(self._steps)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._steps,)


@dataclass(frozen=True)
class Judged:
    """A verdict, with the value of Z that came with it, in the user's symbols."""

    verdict: Verdict
    value: sp.Expr


def judged(translation: Translation, solver: Solver) -> Judged:
    """Check that the potential is a weight, run `solver` on it, and word the outcome."""
    problem, prelude, known = translation.problem, translation.prelude, translation.known
    with translation.naming_points():
        valid, doubts = (sp.true, ()) if translation.is_collapsed else validity(problem, translation.context)
    requires = known.reduce(translation.requires & (valid | ~translation.inhabited))
    base, context = known.assuming(requires), translation.context.assuming(valid)
    steps = [*doubts, *prelude.steps]
    solved, zero = Solved(sp.S.Zero, Proof()), ~translation.inhabited
    if context.possible():
        if not (translation.is_collapsed and translation.is_positive):
            zero |= translation.inhabited & prelude.finite_if & vanishing(problem, context)
        if (context := context.assuming(~zero)).possible():
            solved = attempt(lambda: solver(problem, context), share=0.93) or Solved(
                problem.total, Proof(steps=(OUT_OF_TIME,))
            )
    steps += solved.proof.steps
    zero = base.reduce(zero)
    if zero is not sp.false:
        steps.append(
            Step("zero", "The weight is 0 almost everywhere, or the domain is empty.", requires=zero, shows="finite")
        )
    finite = zero | (prelude.finite_if & solved.proof.finite_if)
    infinite = ~zero & (prelude.infinite_if | (prelude.finite_if & solved.proof.infinite_if))
    finite, infinite = base.reduce(finite), base.reduce(infinite)
    if base.possible(clash := finite & infinite) and base.example(clash) is not None:
        # Two rules disagree, so neither can be trusted there.
        finite, infinite = base.reduce(finite & ~clash), base.reduce(infinite & ~clash)
    left = base.reduce(~finite & ~infinite)

    def stated(condition: Boolean) -> Boolean:
        whole = condition if requires is sp.true else known.reduce(condition & requires)
        return translation.outward(translation.spelled_out(whole))

    def worded(chosen: Callable[[Step], bool]) -> Any:
        live = (replace(s, requires=base.reduce(s.requires)) for s in steps if chosen(s) and base.possible(s.requires))
        return translation.steps(attempt(lambda: list(live), 2) or filter(chosen, steps))

    verdict = Verdict(
        finite_if=stated(finite),
        infinite_if=stated(infinite),
        open_if=stated(left),
        zero_if=stated(zero),
        requires=translation.outward(requires),
        arguments=Deferred(
            lambda: worded(lambda step: bool(step.shows) or step.rule in ("untested-sign", "out-of-time"))
        ),
        derivation=Derivation(Deferred(lambda: worded(lambda _: True))),
    )
    if finite == zero and left is sp.false:
        value = sp.Piecewise((0, verdict.zero_if), (sp.oo, True))
    else:
        pieces = [
            (sp.S.Zero, zero),
            (solved.value, finite if left is not sp.false else sp.true),
            (problem.total, sp.true),
        ]
        pieces = [(value, when) for value, when in pieces if when is not sp.false]
        value = translation.outward(pieces[0][0] if pieces[0][1] is sp.true else sp.Piecewise(*pieces))
        if translation.is_collapsed and left is not sp.false:
            value = sp.Piecewise((translation.outward(solved.value), verdict.finite_if))
    return Judged(verdict, value)


OUT_OF_TIME = Step("out-of-time", "The time ran out here; a larger timeout may settle the rest.")


def undecided(why: Step = OUT_OF_TIME) -> Verdict:
    return Verdict(sp.false, sp.false, sp.true, arguments=(why,), derivation=Derivation((why,)))


def proper(verdict: Verdict) -> Boolean:
    """Where there is a distribution. Refuses, with the reason, if no such place is known."""
    if verdict.outcome == "diverges":
        raise Divergent(f"Z diverges, so there is no distribution. {verdict.reason}")
    if verdict.outcome == "zero":
        raise ZeroMass("Z = 0, so there is no distribution: the weight vanishes, or the evidence is impossible.")
    if verdict.outcome == "undecided":
        raise Undecided(f"It was not decided whether Z exists. {verdict.reason}", verdict.derivation)
    return verdict.finite_if if verdict.zero_if is sp.false else verdict.finite_if & ~verdict.zero_if
