"""Everything that sliders need, prepared once for each question."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import sympy as sp

from symz.core.derivation import both_tails
from symz.core.spec import unknowns
from symz.explorer import savings
from symz.model.directed import Counts, Directed
from symz.model.model import Model
from symz.model.names import properties
from symz.notation import Prose
from symz.render import markup
from symz.render.figures import holds
from symz.render.scene import Scene, scene_of

_TRIALS = ("1", "2", "3", "0.5", "-1", "5", "0", "-2")
_ENTRIES = ("0.8", "0.2", "-0.5", "1", "-1")


@dataclass(frozen=True, eq=False)
class Stage:
    """`allowed` is what was assumed of the parameters, and `reasons` say in HTML why Z diverges under a condition.

    `mapped` names the two parameters of the map, if there is one; `counts` are a directed model's table sizes.
    """

    scene: Scene
    sliders: list[dict[str, Any]]
    allowed: sp.Basic
    mapped: list[str]
    reasons: list[tuple[sp.Basic, str]]
    counts: list[Counts]


def stage_of(model: Model) -> Stage:
    scene, parameters = scene_of(model), model.parameters
    verdict = scene.verdict
    deciding = [p for p in parameters if p in unknowns(sp.Tuple(verdict.finite_if, verdict.infinite_if))]
    allowed = sp.And(*(_assumed(parameter) for parameter in parameters))
    values = _starting_values(parameters, deciding, verdict.finite_if & ~verdict.zero_if)
    reasons = [
        (step.requires, markup.prose(Prose.filled(step.says, step.names)))
        for step in both_tails(verdict.arguments)
        if step.shows == "infinite" and unknowns(step.requires) <= set(parameters)
    ]
    # The map shows two parameters that bear on existence, or one such and the only other.
    mapped = deciding[:2] if len(deciding) > 1 else list(parameters) if deciding and len(parameters) == 2 else []
    sliders, counts = [_slider(parameter, values[str(parameter)]) for parameter in parameters], []
    if isinstance(model, Directed) and model.spec.is_finite and len(model.variables) > 1:
        sliders, counts = sliders + savings.sliders(model), savings.counts(model)
    return Stage(scene, sliders, allowed, [*map(str, mapped)], reasons, counts)


def _assumed(parameter: sp.Expr) -> sp.Basic:
    plain = sp.Symbol(str(parameter))
    signs = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le, "nonzero": sp.Ne}
    return sp.And(*(relation(plain, 0) for name, relation in signs.items() if name in properties(parameter)))


def _starting_values(parameters: Any, deciding: list[sp.Expr], proper: sp.Basic) -> dict[str, str]:
    """Round values at which there is a distribution, if a short search finds some."""

    def trials(parameter: sp.Expr) -> list[str]:
        first = _ENTRIES[(parameter.indices[0] - 1) % len(_ENTRIES)] if isinstance(parameter, sp.Indexed) else "1"
        found = ["10", *_TRIALS] if parameter.is_integer else [first, *_TRIALS]
        fitting = (value for value in found if not (parameter.is_integer and "." in value))
        return [value for value in dict.fromkeys(fitting) if holds(_assumed(parameter), {str(parameter): value})]

    usual = {str(parameter): trials(parameter)[0] for parameter in parameters}
    for chosen in itertools.islice(itertools.product(*map(trials, deciding)), 600):
        if holds(proper, values := usual | dict(zip(map(str, deciding), chosen, strict=True))):
            return values
    return usual


def _slider(parameter: sp.Expr, value: str) -> dict[str, Any]:
    facts, is_whole = properties(parameter), bool(parameter.is_integer)
    step, reach = (1, 30) if is_whole else (0.05, max(3, abs(float(value)) + 2))
    low = step if "positive" in facts else 0 if "nonnegative" in facts else -reach
    high = -step if "negative" in facts else 0 if "nonpositive" in facts else reach
    name = str(parameter)
    return {"name": name, "html": markup.mathml(parameter), "value": value, "range": [low, high], "step": step}
