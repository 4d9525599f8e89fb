"""Marginals, modes, plans, densities of states, ratios and likelihoods, in the user's own symbols."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from mpmath import libmp
from sympy.logic.boolalg import Boolean

from symz.backends.formulas.verdicts import proper
from symz.backends.result import Result
from symz.backends.tables.log_totals import ELIMINATION, EXACT, At, numeric_network
from symz.core.derivation import Derivation
from symz.core.errors import BadInput, ZeroMass
from symz.core.estimate import Estimate, rounded
from symz.core.exact import exact
from symz.core.steps import Step
from symz.discrete import inference, modes
from symz.discrete.arithmetic import Doubles
from symz.discrete.job import Hopeless, Job, in_bytes, magnitude
from symz.discrete.tabulate import tabulate
from symz.domains import OneHot, Scalar, state_count, states
from symz.inputs import assignment
from symz.inputs.intake import factor
from symz.inputs.namespace import in_names, names_of
from symz.notation import Formula, text
from symz.weight.spec import Spec, members

_BACKWARD = Step("backward-pass", "One pass back through the same sums gives every marginal.")
_TRACE = Step("max-product", "With maxima in place of sums, a pass back picks a state that reaches the largest weight.")
_CANCELS = Step("ratio", "Z cancels, so only the total weights of the two events are needed.")


class ByVariable(dict[sp.Expr, Any]):
    """A dict by the model's symbols, in which names work too.

    `method` and `derivation` say how it was found. Sampled marginals have their standard errors in `errors`.
    """

    method = ELIMINATION
    derivation = Derivation()
    errors: Mapping[sp.Expr, Any] | None = None

    def __missing__(self, name: Any) -> Any:
        return self._by_name[str(name)]

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        return {symbol.name: value for symbol, value in self.items()}


def marginals(spec: Spec, at: At, method: str | None, seed: Any, executor: Executor | None, memory: Any) -> ByVariable:
    network = numeric_network(spec, at)
    if method in EXACT:
        job = Job(network, (), memory, executor)
        found = ByVariable(network.by_symbol(inference.marginals(job)))
        found.derivation = Derivation((*job.steps(), _BACKWARD))
        return found
    from symz.discrete.approximate import estimates

    arrays, errors, label = estimates.approximate_marginals(network, method, seed)
    found = ByVariable(network.by_symbol(arrays))
    found.method = label
    found.derivation = Derivation((Step("approximation", "These are not exact: {how}.", names={"how": label}),))
    if errors is not None:
        found.errors = {
            v: errors[k] if bits is None else errors[k][[bits.argmax()] * 2] for v, k, bits in network.symbols()
        }
    return found


def mixed_marginals(model: Any, at: At, method: str | None, *options: Any) -> ByVariable:
    """The marginals of the finite variables of a model that has others too, or whose size is a parameter."""
    model = model.at(at) if at else model
    if model.spec.is_finite:
        return marginals(model.spec, None, method, *options)
    finite = {
        name: (0, 1) if isinstance(domain, OneHot) else states(domain)
        for key, domain in model.spec.expanded.domains.items()
        if isinstance(domain, OneHot) or (isinstance(domain, Scalar) and state_count(domain) is not None)
        for name in members(key)
    }
    if not finite or not model.spec.is_sized or method not in EXACT:
        raise BadInput("marginals() lists the states of finite variables. For a formula, ask for marginal(x).")
    found = ByVariable(
        {v: np.array([float(model.probability(sp.Eq(v, k))) for k in values]) for v, values in finite.items()}
    )
    found.method = "the probability of each state"
    return found


def mode(spec: Spec, at: At, executor: Executor | None, memory: Any) -> ByVariable:
    network = numeric_network(spec, at)
    job = Job(network, (), memory, executor)
    found = ByVariable(network.point(modes.mode(job)))
    found.derivation = Derivation((*job.steps(), _TRACE))
    return found


@dataclass(frozen=True, repr=False)
class Plan:
    """An elimination `order`, its `width`, its `cost` in operations, and the bytes of `memory` for one slice.

    There are `slices` of them, over the `sliced` variables. If the plan is out of reach,
    `refusal` says why and `slices` is 0.
    """

    order: tuple[Any, ...]
    width: int
    cost: int
    memory: int
    slices: int = 1
    sliced: tuple[Any, ...] = ()
    refusal: str | None = None

    def __repr__(self) -> str:
        rows = {
            "order": _some(self.order),
            "width": f"{self.width} (the treewidth is at most {self.width})",
            "cost": f"{magnitude(self.cost)} operations",
            "memory": in_bytes(self.memory),
            "slices": self.sliced and f"{self.slices:,}, over {_some(self.sliced)}",
            "refused": self.refusal,
        }
        return "\n".join(f"{name:8}{value}" for name, value in rows.items() if value)


def _some(variables: tuple[Any, ...]) -> str:
    return ", ".join(map(text, variables[:12])) + (f", ... ({len(variables):,} in all)" if len(variables) > 12 else "")


def plan(spec: Spec, at: At, executor: Executor | None, memory: Any) -> Plan:
    network = tabulate(assignment.fixed(spec, at))
    job = Job(network, (), memory, executor)

    def named(numbers: Iterable[int]) -> tuple[Any, ...]:
        return tuple(network.variables[v] for v in numbers if v < len(network.variables))

    try:
        found = job.plan(Doubles())
    except Hopeless as refusal:
        order = job.search.best
        # The largest table has at least the mean size.
        least = int(Doubles.entry_bytes) * order.cost // max(1, len(order.variables))
        return Plan(named(order.variables), order.width, order.cost, least, 0, refusal=str(refusal))
    cost = found.operations if found.sliced else found.order.cost
    return Plan(named(found.order.variables), found.order.width, cost, found.memory, found.slices, named(found.sliced))


def density_of_states(spec: Spec, parameter: Any, at: At) -> dict[sp.Expr, sp.Expr]:
    from symz.discrete.exact.energies import by_energy

    spec = assignment.fixed(spec, at)
    if parameter is not None:
        parameter = assignment.known(parameter, names_of(spec))
        if parameter not in spec.parameters:
            raise BadInput(f"{parameter} is not a parameter of the model.")
    elif len(spec.parameters) > 1:
        raise BadInput(f"Say which of {text(list(spec.parameters))} is the inverse temperature.")
    elif spec.parameters:
        [parameter] = spec.parameters
    return by_energy(tabulate(spec), parameter)


def ratio(model: Any, event: Any, other: Any, at: At) -> Result:
    model = model.at(at) if at else model
    above, below = (_restricted(model, each) for each in (event, other))
    if _continuous(above.spec) != _continuous(below.spec):
        raise BadInput("The two events fix different continuous variables, so their weights cannot be compared.")
    top, bottom = above.partition(), below.partition()
    if bottom.expr == 0:
        raise ZeroMass("The second event is impossible, so the ratio has no value.")
    condition = proper(below.normalizability()) & top.condition
    if top.expr != 0:
        proper(above.normalizability())
    label = Formula.of("P(%s)/P(%s)", r"\frac{P\left(%s\right)}{P\left(%s\right)}", *map(_shown, (event, other)))
    steps = (_CANCELS, *top.derivation, *bottom.derivation)
    return Result(label, top.expr / bottom.expr, condition, Derivation(steps))


def _restricted(model: Any, event: Any) -> Any:
    """The model within an event. States that the event pins are fixed, which makes the graph smaller."""
    if isinstance(event, Mapping):
        return model.given(event)
    if isinstance(event, bool) or not isinstance(event := exact(event), Boolean):
        raise BadInput("An event is a condition, such as Eq(x, 1), or a mapping from variables to states.")
    spec, pinned = model.spec.expanded, {}
    event = in_names(event, names_of(spec))
    for part in sp.And.make_args(event):
        domain = spec.domains.get(part.lhs) if isinstance(part, sp.Eq) else None
        if isinstance(domain, sp.Set) and state_count(domain) and part.rhs in states(domain):
            pinned[part.lhs] = part.rhs
    return model.of(Spec((*spec.factors, factor(event)), spec.domains)).given(pinned)


def _continuous(spec: Spec) -> set[Any]:
    return {key for key, domain in spec.expanded.domains.items() if isinstance(domain, sp.Interval | sp.Union)}


def _shown(event: Any) -> Any:
    return dict(event) if isinstance(event, Mapping) else event


def log_likelihood(model: Any, data: Any, at: At, options: dict[str, Any]) -> Estimate:
    from symz.analysis.fitting.observations import rows_of

    model = model.at(at) if at else model
    rows, names = rows_of(model.spec, data), names_of(model.spec)
    whole = model.log_partition(**options)
    counts = Counter(frozenset(assignment.point(row, names, model.spec.domains).items()) for row in rows)
    terms = [(-len(rows), whole), *((n, model.given(dict(row)).log_partition(**options)) for row, n in counts.items())]
    bits = 8 * whole.digits_asked + 60
    total = sp.Add(*(n * sp.Rational(sp.Float(term.value, precision=bits)) for n, term in terms))
    error = sum(abs(n) * term.error for n, term in terms) if rows else 0.0
    value, error = rounded(libmp.from_rational(total.p, total.q, bits), error, whole.digits_asked)
    kinds = {term.kind for _, term in terms}
    kind: Any = "approximation" if error == math.inf else kinds.pop() if len(kinds) == 1 else "estimate"
    step = Step("likelihood", "Each observation adds ln Z with its states fixed, less ln Z of the whole model.")
    return replace(whole, value=value, error=error, kind=kind, derivation=Derivation((step, *whole.derivation)))
