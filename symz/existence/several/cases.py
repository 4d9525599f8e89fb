"""Reasoning about parameters as if they were numbers.

A criterion asks `Signs` for the sign of whatever it needs. Where the context leaves that open, the question raises
`Fork`, and `by_cases` runs the criterion again under each answer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, negative, positive, zero
from symz.algebra.sparse import Number
from symz.core.steps import Proof, Step

_RELATIONS = {1: positive, 0: zero, -1: negative}
_WITNESSES = ("escape", "heavy-tube", "singular-subspace")


class Stuck(Exception):
    """The criterion does not apply, which says nothing about the total."""


class Fork(Exception):
    """The argument depends on the sign of `expr`."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr


class Signs:
    """The signs of expressions in the parameters, within a context."""

    def __init__(self, context: Context, assumed: dict[sp.Expr, int] | None = None) -> None:
        self.context = context
        self._assumed = assumed or {}

    def known(self, value: Number) -> int | None:
        if not isinstance(value, sp.Expr):
            return (value > 0) - (value < 0)
        return self._assumed[value] if value in self._assumed else self.context.sign(value)

    def __call__(self, value: Number) -> int:
        sign = self.known(value)
        if sign is None:
            raise Fork(value) if value.free_symbols else Stuck
        return sign

    def assuming(self, condition: Boolean) -> Signs:
        return Signs(self.context.assuming(condition), self._assumed)

    def branches(self, expr: sp.Expr) -> list[tuple[Boolean, Signs]]:
        """Each sign that `expr` may have, as a condition, with what is known under it."""
        cases = [(sign, _RELATIONS[sign](expr)) for sign in sorted(self.context.signs(expr), reverse=True)]
        return [(when, Signs(self.context.assuming(when), self._assumed | {expr: sign})) for sign, when in cases]


def by_cases(criterion: Callable[[Signs], Proof], signs: Signs) -> Proof:
    """Run `criterion` in as many cases as it asks for."""
    try:
        return criterion(signs)
    except Stuck:
        return Proof()
    except Fork as fork:
        branches = signs.branches(fork.expr)
    return either((when, by_cases(criterion, known)) for when, known in branches)


def all_parts(parts: Iterable[Callable[[Signs], Proof]], signs: Signs) -> Proof:
    """The proof for a sum of non-negative parts. Each is looked at only where the earlier ones may be finite."""
    proofs, left = [], sp.true
    for part in parts:
        proofs.append(_stated(left, by_cases(part, signs)))
        if (infinite_if := proofs[-1].infinite_if) is not sp.false:
            signs, left = signs.assuming(~infinite_if), left & ~infinite_if
            if not signs.context.possible():
                return replace(Proof.of_sum(*proofs), finite_if=sp.false, infinite_if=sp.true)
    return Proof.of_sum(*proofs)


def either(cases: Iterable[tuple[Boolean, Proof]]) -> Proof:
    """Join proofs about one total, each of which was made under its own condition."""
    return Proof.of_cases(*((when, _stated(when, proof)) for when, proof in cases))


def after(step: Step, proof: Proof) -> Proof:
    """`proof`, with `step` said before whichever of its arguments applies."""
    said = [
        replace(step, requires=proof.finite_if, shows="finite"),
        replace(step, requires=proof.infinite_if, shows="infinite"),
    ]
    return replace(proof, steps=(*(each for each in said if each.requires is not sp.false), *proof.steps))


def only(shows: Literal["finite", "infinite"], proof: Proof) -> Proof:
    """What a proof about an upper or a lower bound shows of the total itself."""
    steps = tuple(step for step in proof.steps if step.shows == shows)
    return Proof(proof.finite_if, steps=steps) if shows == "finite" else Proof(sp.false, proof.infinite_if, steps)


def concise(proof: Proof, context: Context) -> Proof:
    """`proof` with each sentence said once, and without the witnesses of divergence that others make needless."""
    steps: list[Step] = []
    for step in proof.steps:
        twin = next((k for k, old in enumerate(steps) if replace(old, requires=step.requires) == step), None)
        if twin is None:
            steps.append(step)
        else:
            steps[twin] = replace(step, requires=steps[twin].requires | step.requires)
    for step in [step for step in steps if step.shows == "infinite"]:
        rivals = [
            other.requires
            for other in steps
            if other.rule == step.rule and other.shows == step.shows and other is not step
        ]
        if rivals and step.rule in _WITNESSES and not context.possible(step.requires & ~sp.Or(*rivals)):
            steps.remove(step)
    return replace(proof, steps=tuple(steps))


def _stated(when: Boolean, proof: Proof) -> Proof:
    return replace(proof, steps=tuple(replace(step, requires=when & step.requires) for step in proof.steps))
