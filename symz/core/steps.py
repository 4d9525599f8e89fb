"""One recorded step of a computation, and what a computation proves."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.logic import all_of, any_of


@dataclass(frozen=True)
class Step:
    """An equation and the sentence that justifies it.

    `says` is a fixed template whose `{fields}` are filled from `names`, so that renderers can typeset
    the maths and users' text never becomes markup. Wherever `requires` holds, `before relation after`
    is true. A step with `shows` is an argument about existence: under `requires`, the part of the
    weight that it speaks of has finite or infinite mass.
    """

    rule: str
    says: str
    before: sp.Basic | None = None
    after: sp.Basic | None = None
    names: Mapping[str, object] = field(default_factory=dict)
    requires: Boolean = sp.true
    relation: Literal["=", "~", "<=", ">="] = "="
    shows: Literal["finite", "infinite"] | None = None

    def mapped(self, change: Callable[[sp.Basic], sp.Basic]) -> Step:
        """This step with `change` applied to all its maths."""
        done: dict[int, Any] = {}

        def deep(value: Any) -> Any:
            if isinstance(value, sp.Basic):
                return done[id(value)] if id(value) in done else done.setdefault(id(value), change(value))
            if isinstance(value, dict):
                return {deep(key): deep(item) for key, item in value.items()}
            return type(value)(map(deep, value)) if type(value) in (list, tuple) else value

        parts = {name: deep(getattr(self, name)) for name in ("before", "after", "requires")}
        return replace(self, names=deep(dict(self.names)), **parts)


@dataclass(frozen=True)
class Proof:
    """Where a total is proved finite (zero included) and where infinite. The rest is open."""

    finite_if: Boolean = sp.false
    infinite_if: Boolean = sp.false
    steps: tuple[Step, ...] = ()

    def under(self, condition: Boolean) -> Proof:
        """A proof that was made assuming `condition`, with that condition stated."""
        if condition is sp.true:
            return self
        steps = tuple(replace(step, requires=all_of(condition, step.requires)) for step in self.steps)
        return Proof(all_of(condition, self.finite_if), all_of(condition, self.infinite_if), steps)

    @staticmethod
    def of_sum(*parts: Proof) -> Proof:
        """A sum of non-negative parts is finite exactly when each part is."""
        return Proof(
            all_of(*(part.finite_if for part in parts)),
            any_of(*(part.infinite_if for part in parts)),
            tuple(step for part in parts for step in part.steps),
        )

    @staticmethod
    def of_cases(*cases: tuple[Boolean, Proof]) -> Proof:
        """Join proofs about one total, each of which holds under its own condition."""
        return Proof(
            any_of(*(all_of(when, proof.finite_if) for when, proof in cases)),
            any_of(*(all_of(when, proof.infinite_if) for when, proof in cases)),
            tuple(step for _, proof in cases for step in proof.steps),
        )


@dataclass(frozen=True)
class Solved:
    """A total's exact value, which is right wherever `proof.finite_if` holds."""

    value: sp.Expr
    proof: Proof
