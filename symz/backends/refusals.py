"""What is said where a verdict was not reached, or does not give a distribution."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra.budget import steps_left
from symz.core.derivation import Derivation
from symz.core.errors import Divergent, Remedy, Undecided, ZeroMass
from symz.core.steps import Step
from symz.core.verdict import Verdict
from symz.notation import text

OUT_OF_TIME = Step("out-of-time", "The time ran out here. {remedy}", names={"remedy": Remedy.TIMEOUT})


def undecided(why: Step = OUT_OF_TIME) -> Verdict:
    return Verdict(sp.false, sp.false, sp.true, arguments=(why,), derivation=Derivation((why,)))


def proper(verdict: Verdict) -> Boolean:
    """Where there is a distribution. Refuses, with the reason, if no such place is known."""
    assuming = "" if verdict.premises is sp.true else f"Assuming {text(verdict.premises)}, "
    if verdict.outcome == "diverges":
        raise Divergent(f"{assuming}Z diverges, so there is no distribution. {verdict.reason}")
    if verdict.outcome == "zero":
        raise ZeroMass(
            f"{assuming}Z = 0, so there is no distribution: the weight vanishes, or the evidence is impossible."
        )
    if verdict.outcome == "undecided":
        remedy = () if steps_left() or OUT_OF_TIME in verdict.arguments else Remedy.TIMEOUT
        raise Undecided(f"It was not decided whether Z exists. {verdict.reason}", verdict.derivation, remedy=remedy)
    return verdict.finite_if if verdict.zero_if is sp.false else verdict.finite_if & ~verdict.zero_if
