"""The answer to "does Z exist?"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.derivation import Derivation, passages
from symz.core.steps import Step
from symz.notation import Prose

_Z = sp.Symbol("Z")


@dataclass(frozen=True)
class Verdict:
    """For which parameters Z is finite, infinite or zero; each claim is proved.

    `zero_if` is the part of `finite_if` where Z = 0. `requires` is where the potential is a weight at all
    (real and non-negative), and the other conditions lie within it. `open_if` is what is left of it.
    `arguments` are the steps from which `reason` is worded.

    Examples
    --------
    >>> from sympy import Symbol
    >>> a = Symbol("a")
    >>> print(Verdict(finite_if=a > 0, infinite_if=a <= 0))
    Z exists iff a > 0.
    """

    finite_if: Boolean
    infinite_if: Boolean
    open_if: Boolean = sp.false
    zero_if: Boolean = sp.false
    requires: Boolean = sp.true
    arguments: Sequence[Step] = ()
    derivation: Derivation = Derivation()

    @property
    def outcome(self) -> Literal["exists", "diverges", "zero", "undecided"]:
        """Whether some parameter values give a distribution, or else why none is known to."""
        if self.finite_if not in (sp.false, self.zero_if):
            return "exists"
        if self.open_if != sp.false:
            return "undecided"
        return "diverges" if self.finite_if == sp.false else "zero"

    @property
    def claims(self) -> Prose:
        """What was proved, in a sentence or two."""
        everywhere = (sp.true, self.requires)
        if self.zero_if in everywhere:
            found = [Prose.of("{0}, so there is no distribution.", sp.Eq(_Z, 0))]
        elif self.finite_if in everywhere:
            found = [Prose.of("{0} exists.", _Z)]
        elif self.infinite_if in everywhere:
            found = [Prose.of("{0} diverges.", _Z)]
        elif self.open_if == sp.false:
            found = [Prose.of("{0} exists iff {1}.", _Z, self.finite_if)]
        elif self.finite_if == self.infinite_if == sp.false:
            found = [Prose.of("Not decided: {0} was proved neither finite nor infinite.", _Z)]
        else:
            cases = {
                "{0} exists if {1}.": self.finite_if,
                "{0} diverges if {1}.": self.infinite_if,
                "Not decided if {1}.": self.open_if,
            }
            found = [Prose.of(words, _Z, when) for words, when in cases.items() if when != sp.false]
        if self.zero_if not in (sp.false, *everywhere):
            found.append(Prose.of("Where {0}, {1} and there is no distribution.", self.zero_if, sp.Eq(_Z, 0)))
        if self.requires != sp.true:
            found.append(Prose.of("This takes {0}; otherwise the potential is negative or complex.", self.requires))
        return Prose.joined(found)

    @property
    def reasons(self) -> list[Prose]:
        """The arguments for divergence if there are any, since these explain the boundary; otherwise all."""
        against = [step for step in self.arguments if step.shows != "finite"]
        telling = against if any(step.shows for step in against) else self.arguments
        found = (Prose.joined([item.says, item.repeats] if item.repeats else [item.says]) for item in passages(telling))
        return list(dict.fromkeys(found))

    @property
    def reason(self) -> str:
        """Which tail, pole or direction is responsible, in words."""
        return str(Prose.joined(self.reasons) or self.claims)

    def __str__(self) -> str:
        return "\n".join(map(str, [self.claims, *self.reasons]))

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return "\n\n".join([f"**{self.claims.markdown()}**", *(reason.markdown() for reason in self.reasons)])

    def _repr_latex_(self) -> str:
        return "\n\n".join(words.latex() for words in [self.claims, *self.reasons])
