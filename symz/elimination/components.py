"""Independent components: the total of a product of factors on separate variables is the product of their totals."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from symz.core.steps import Proof, Solved, Step
from symz.elimination.task import Task, listed, readable
from symz.weight import Weight
from symz.weight.separation import independent_parts


def components(task: Task) -> list[Task]:
    """Tasks whose totals multiply to that of `task`; one without variables holds the constant factors."""
    parts = independent_parts(task.problem, task.factors)
    is_connected = len(parts) == 2
    if is_connected and not parts[0].weight.factors:
        return [task]
    if not task.signed:
        weights = _not_negative([part.weight for part in parts], task)
        if is_connected and not weights[0].formulas:
            return [task]
        parts = [replace(part, weight=weight) for part, weight in zip(parts, weights, strict=True)]
    if not parts[0].weight.formulas:
        del parts[0]
    return [replace(task, problem=part, changes=task.changes if is_connected else 0) for part in parts]


def multiplied(task: Task, parts: list[Task], results: list[Solved]) -> Solved:
    """The product of the parts' totals. It is zero if one of them is, whatever the others are."""
    value = sp.Mul(*(result.value for result in results))
    finite = sp.And(*(result.proof.finite_if for result in results))
    infinite = sp.Or(*(result.proof.infinite_if for result in results))
    steps = [*_separation(task, parts), *(step for result in results for step in result.proof.steps)]
    if finite is not sp.true and not task.positive:
        supports = [(part, part.support(part.factors)) for part in parts]
        vanishes = sp.Or(*(part.nowhere(support) for part, support in supports))
        if task.context.possible(vanishes & ~finite):
            says = "One factor is zero almost everywhere, so the total is zero whatever the other factors do."
            steps.append(Step("zero-factor", says, requires=vanishes, shows="finite"))
            value, finite = sp.Piecewise((0, vanishes), (value, True)), finite | vanishes
        if infinite is not sp.false:
            massive = sp.And(*(part.somewhere(support) for part, support in supports))
            infinite &= massive
            steps = [replace(s, requires=s.requires & massive) if s.shows == "infinite" else s for s in steps]
    return Solved(value, Proof(finite, infinite, tuple(steps)))


def _not_negative(parts: list[Weight], task: Task) -> list[Weight]:
    """Weights with the same product, none of them negative. The first is the constant."""
    if all(factor.is_exponential or -1 not in task.inside.signs(factor.expr) for factor in task.factors):
        return parts
    weights = [part.expr for part in parts]
    signs = [task.inside.signs(weight) for weight in weights]
    turned = [-1 in sign and 1 not in sign for sign in signs]
    weights = [-weight if turn else weight for weight, turn in zip(weights, turned, strict=True)]
    unknown = [k for k, sign in enumerate(signs) if {-1, 1} <= sign]
    if len(unknown) == 2 and unknown[0] == 0:
        weights[0], weights[unknown[1]] = sp.S.One, weights[0] * weights[unknown[1]]
        del unknown[0]
    for k in unknown:
        weights[k] = sp.Abs(weights[k]) if len(unknown) > 1 else (-1) ** sum(turned) * weights[k]
    return [Weight.of(weight) for weight in weights]


def _separation(task: Task, parts: list[Task]) -> list[Step]:
    groups = [listed(part.problem.variables) for part in parts if part.variables]
    if len(groups) < 2:
        return []
    if all(factor.is_exponential for factor in task.factors if factor.scope):
        cause = "The exponent is a sum of terms in separate variables, so the weight is a product"
    else:
        cause = "The weight is a product of factors in separate variables"
    says = cause + ", and its total is the product of one total for each of {groups}."
    step = Step("independence", says, names={"groups": groups})
    if readable(task.problem):
        step = replace(step, before=task.problem.total, after=sp.Mul(*(part.problem.total for part in parts)))
    return [step]
