"""The answer to "does Z exist?"."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.derivation import Derivation
from symz.core.steps import Step


@dataclass(frozen=True)
class Verdict:
    """For which parameters Z is finite, infinite or zero; each claim is proved.

    `zero_if` is the part of `finite_if` where Z = 0. `requires` is where the potential is a weight at all
    (real and non-negative), and the other conditions lie within it. `open_if` is what is left of it.
    `arguments` are the steps from which `reason` is worded.
    """

    finite_if: Boolean
    infinite_if: Boolean
    open_if: Boolean = sp.false
    zero_if: Boolean = sp.false
    requires: Boolean = sp.true
    arguments: tuple[Step, ...] = ()
    derivation: Derivation = Derivation()

    @property
    def reason(self) -> str:
        """Which tail, pole or direction is responsible, in words."""
        from symz.core.derivation import sentence

        return " ".join(sentence(step) for step in self.arguments)
