"""The two whole questions that a person asks of a model: does Z exist and what is it, and what are the marginals."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS
from symz.core.derivation import Derivation
from symz.core.domains import Scalar, States, state_count, states
from symz.core.errors import BadInput, TooLarge, Undecided
from symz.core.estimate import Estimate
from symz.core.factors import Quadratic, Table
from symz.core.spec import Spec, unknowns
from symz.core.verdict import Verdict
from symz.model import fixing
from symz.model.display import with_state_names
from symz.model.model import Model
from symz.model.names import names_of
from symz.model.result import Result
from symz.notation import Formula, text

_MOST_EXACT, _MOST_LISTED = 30, 16


@dataclass(frozen=True)
class Question:
    """A model with values `at` for some parameters and `evidence` for some variables, and how to work on it."""

    model: Model
    at: Mapping[Any, Any] = field(default_factory=dict)
    evidence: Mapping[Any, Any] = field(default_factory=dict)
    timeout: float | None = DEFAULT_SECONDS
    digits: int | None = None
    method: str | None = None

    def settled(self) -> Model:
        model = self.model.at(self.at) if self.at else self.model
        return model.given(self.evidence) if self.evidence else model


@dataclass
class Answer:
    """`results` are formulas, each with its value if it has one; `tables` are marginals by state."""

    question: Question
    verdict: Verdict
    results: list[tuple[Result, Estimate | None]] = field(default_factory=list)
    log_z: Estimate | None = None
    tables: dict[sp.Expr, dict[Any, float]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @property
    def derivation(self) -> Derivation:
        """Every step behind the answer. Without a closed form, the argument for existence comes first."""
        parts = [result.derivation for result, _ in self.results] or [self.verdict.derivation]
        parts += [self.log_z.derivation] if self.log_z else []
        return Derivation(tuple(step for part in parts for step in part))


def is_closed(expr: sp.Expr) -> bool:
    """Whether no integral or infinite series is left. A sum over 1..n is a closed form."""
    return not expr.has(sp.Integral) and not any(sp.Tuple(*s.limits).has(sp.oo, -sp.oo) for s in expr.atoms(sp.Sum))


def check(question: Question, model: Model | None = None) -> Answer:
    """The verdict, then Z as a formula, and as a number if no parameter is free."""
    model = model or question.settled()
    answer = Answer(question, model.normalizability(timeout=question.timeout))
    if answer.verdict.outcome != "exists":
        return answer
    z = None
    if not (question.method or _is_numeric(model.spec)):
        try:
            z = model.partition(timeout=question.timeout)
            answer.results.append((z, _value(z, question) if is_closed(z.expr) else None))
        except (Undecided, TooLarge) as refusal:
            answer.failures += [str(refusal)] * bool(model.parameters)
    if not model.parameters and (z is None or not is_closed(z.expr)):
        try:
            answer.log_z = model.log_partition(
                digits=question.digits, method=question.method or "exact", timeout=question.timeout
            )
        except (Undecided, TooLarge) as refusal:
            answer.failures.append(str(refusal))
    return answer


def marginals(question: Question, targets: Sequence[Sequence[Any]] = (), model: Model | None = None) -> Answer:
    """The marginal of each group of variables, or the probability of each event; by default, of every variable."""
    model = model or question.settled()
    spec = model.spec
    groups = [[_own(spec, target) for target in group] for group in targets] or [[v] for v in each_variable(spec)]
    answer = Answer(question, model.normalizability(timeout=question.timeout))
    if answer.verdict.outcome != "exists":
        return answer
    if spec.is_finite and (question.method or _is_numeric(spec) or is_tabular(spec)):
        singles = [group[0] for group in groups if len(group) == 1 and group[0] in spec.variables]
        found = model.marginals(method=question.method) if singles else {}
        answer.tables = {v: dict(zip(state_names(spec, v), map(float, found[v]), strict=True)) for v in singles}
        groups = [group for group in groups if len(group) > 1 or group[0] not in answer.tables]
    for group in groups:
        try:
            for result in _results(model, group, question.timeout):
                answer.results.append((result, _value(result, question)))
        except (Undecided, TooLarge) as refusal:
            answer.failures.append(str(refusal))
    return answer


def is_tabular(spec: Spec) -> bool:
    """Whether a finite model's marginals are too many, or too long, to read as formulas."""
    counts = [state_count(spec.domain_of(variable)) or 0 for variable in spec.variables]
    return not spec.parameters and (len(counts) > 12 or max(counts, default=0) > _MOST_LISTED)


def each_variable(spec: Spec) -> list[sp.Expr]:
    """Each scalar variable, and a typical coordinate x[j] of each vector of unknown size."""
    if spec.is_sized:
        return list(spec.variables)
    taken = names_of(spec)
    index = sp.Symbol(next(name for name in [*"jklm", "j" * 99] if name not in taken), integer=True, positive=True)
    return [v[index] if isinstance(v, sp.IndexedBase) else v for v in spec.variables]


def state_names(spec: Spec, variable: sp.Expr) -> Sequence[Any]:
    domain = spec.domain_of(variable)
    return domain.names if isinstance(domain, States) else states(domain)


def _own(spec: Spec, target: Any) -> Any:
    if isinstance(target, sp.Expr) and not isinstance(target, sp.Symbol | sp.Indexed | sp.IndexedBase):
        raise BadInput(f"A marginal is of variables or an event, and {text(target)} is neither.")
    return fixing.variable(spec, target) if isinstance(target, sp.Expr) else target


def _results(model: Model, group: list[Any], timeout: float | None) -> list[Result]:
    """A density, or for a few states the probability of each; of two states, only the upper."""
    if not all(isinstance(target, sp.Expr) for target in group):
        events = [sp.And(*(sp.Ne(target, 0) if isinstance(target, sp.Expr) else target for target in group))]
    else:
        domains = [model.spec.domain_of(variable) for variable in group]
        counts = [isinstance(domain, Scalar) and state_count(domain) or math.inf for domain in domains]
        if math.prod(counts) > _MOST_LISTED:
            return [model.marginal(*group, timeout=timeout)]
        events = [sp.And(*map(sp.Eq, group, point)) for point in itertools.product(*map(states, domains))]
        events = events[1:] if counts == [2] and not isinstance(domains[0], States) else events
    labels = (Formula.of("P(%s)", "P(%s)", with_state_names(event, model.spec)) for event in events)
    return [
        replace(model.probability(e, timeout=timeout), label=label) for e, label in zip(events, labels, strict=True)
    ]


def _value(result: Result, question: Question) -> Estimate | None:
    expr = result.expr
    if result.over or unknowns(expr) or (expr.is_Integer and not question.digits) or expr.is_Float:
        return None
    try:
        return result.evaluate(digits=question.digits or 15)
    except Undecided:
        return None


def _is_numeric(spec: Spec) -> bool:
    """Whether an exact formula would be unreadable: tables of floats, or many variables with irrational weights."""
    if any(isinstance(factor, Quadratic) for factor in spec.factors):
        return not spec.parameters
    if not spec.is_finite:
        return False
    if any(isinstance(factor, Table) and factor.array.dtype.kind == "f" for factor in spec.factors):
        return not spec.parameters
    is_irrational = any(isinstance(factor, sp.Expr) and factor.has(sp.exp) for factor in spec.factors)
    return is_irrational and len(spec.variables) > _MOST_EXACT and not spec.parameters
