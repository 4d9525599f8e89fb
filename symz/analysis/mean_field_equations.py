"""The mean-field equations of a small finite model, in symbols.

Under a product distribution the mean log-weight U is linear in each variable's probabilities. U plus the entropy is
a lower bound on ln Z, and is stationary when each variable's probability of a state is proportional to the
exponential of U with that state fixed. For spins that reads m = tanh(∂U/∂m), and for bits m = sigmoid(∂U/∂m).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import sympy as sp

from symz.analysis.entrywise import Entrywise
from symz.core.derivation import Derivation
from symz.core.errors import BadInput, TooLarge
from symz.core.logistic import sigmoid
from symz.core.steps import Step
from symz.domains import states
from symz.notation import text
from symz.weight.spec import Spec

_MOST_ENTRIES = 5000
_U, _LOG_Z = sp.Symbol("U"), sp.log(sp.Symbol("Z"))


@dataclass(frozen=True, repr=False)
class MeanFieldEquations:
    """The `equations`, the lower `bound` on ln Z that they make stationary, and their `derivation`.

    The unknown `m_x` is the mean of a two-state variable x. Otherwise `q_x_k` is the probability of x's state k.
    """

    equations: tuple[sp.Eq, ...]
    bound: sp.Expr
    derivation: Derivation

    def __repr__(self) -> str:
        return "\n".join(map(text, self.equations))

    def _repr_latex_(self) -> str:
        return self.derivation._repr_latex_()


def derived(spec: Spec) -> MeanFieldEquations:
    model = Entrywise.of(spec)
    if sum(table.size for _, table in model.tables) > _MOST_ENTRIES:
        raise TooLarge(f'Equations are written for at most {_MOST_ENTRIES:,} table entries: use method="mean-field".')
    if not model.is_positive:
        raise BadInput('With zeros the mean log-weight has no formula. method="mean-field" still gives the bound.')
    values = [states(domain) for domain in model.network.domains]
    unknowns = [_unknowns(name, own) for name, own in zip(model.network.variables, values, strict=True)]
    if clash := {str(m) for own in unknowns for m in own} & set(map(str, spec.parameters)):
        raise BadInput(f"The parameter {min(clash)} has the name that a mean would get: rename it.")
    chances = [_chances(own, levels) for own, levels in zip(unknowns, values, strict=True)]
    terms = []
    for scope, table in model.tables:
        mean = np.vectorize(lambda entry: sp.expand_log(sp.log(entry), force=True), [object])(table)
        for v in reversed(scope):
            mean = np.dot(mean, chances[v])
        terms.append(sp.expand(np.asarray(mean).item()))
    energy = sp.Add(*terms)
    bound = energy - sp.Add(*(chance * sp.log(chance) for own in chances for chance in own))
    equations = tuple(
        each for own, levels in zip(unknowns, values, strict=True) for each in _stationary(energy, own, levels)
    )
    averaged = "Take the variables to be independent, described by {unknowns}, and average the log-weight."
    stationary = "Set to zero the derivative of the bound in {unknown}."
    steps = (
        Step("mean-field-energy", averaged, _U, energy, {"unknowns": [m for own in unknowns for m in own]}),
        Step("mean-field-bound", "With the entropy added, that is a lower bound.", _LOG_Z, bound, relation=">="),
        *(Step("mean-field", stationary, each.lhs, each.rhs, {"unknown": each.lhs}) for each in equations),
    )
    return MeanFieldEquations(equations, bound, Derivation(steps))


def _unknowns(variable: sp.Expr, values: tuple[sp.Expr, ...]) -> list[sp.Symbol]:
    name = str(variable).replace("[", "_").removesuffix("]")
    return [sp.Symbol(f"m_{name}")] if len(values) == 2 else [sp.Symbol(f"q_{name}_{k}") for k in range(len(values))]


def _chances(unknowns: list[sp.Symbol], values: tuple[sp.Expr, ...]) -> list[sp.Expr]:
    if len(values) != 2:
        return list(unknowns)
    [mean], (low, high) = unknowns, values
    return [(high - mean) / (high - low), (mean - low) / (high - low)]


def _stationary(energy: sp.Expr, unknowns: list[sp.Symbol], values: tuple[sp.Expr, ...]) -> list[sp.Eq]:
    fields = [sp.collect(energy.diff(m), sorted(energy.free_symbols, key=str), sp.factor_terms) for m in unknowns]
    if len(values) != 2:
        total = sp.Add(*map(sp.exp, fields))
        return [sp.Eq(q, sp.exp(field) / total, evaluate=False) for q, field in zip(unknowns, fields, strict=True)]
    [mean], [field], (low, high) = unknowns, fields, values
    right = high * sp.tanh(high * field) if low == -high else low + (high - low) * sigmoid((high - low) * field)
    return [sp.Eq(mean, right, evaluate=False)]
