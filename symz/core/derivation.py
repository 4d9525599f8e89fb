"""The steps behind an answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from symz.core.steps import Step
from symz.notation import text


def sentence(step: Step) -> str:
    """What a step says, as plain text."""
    return step.says.format_map({name: text(value) for name, value in step.names.items()})


@dataclass(frozen=True)
class Derivation:
    """The steps that ran, in order."""

    steps: tuple[Step, ...] = ()

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __str__(self) -> str:
        return "\n".join(sentence(step) for step in self.steps)
