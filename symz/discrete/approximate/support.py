"""What the zeros of a model allow: states that are ruled out, and one joint state that is not."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from symz.discrete.batches import Batches
from symz.discrete.entries import Array
from symz.discrete.inference import no_mass

_MOST_ROUNDS = 200
MOST_GUIDED = 2000  # With more variables, the search is for any state at all.
_MOST_ZEROS = 10**6
_SEARCH_EFFORT = 3 * 10**7  # In the solver's own steps, so that runs repeat exactly.


def pruned(model: Batches) -> Batches:
    """The same model, with -inf in `unary` for states that some factor leaves no partner (arc consistency)."""
    alive = model.unary > -math.inf
    for _ in range(_MOST_ROUNDS if model.has_zeros else 0):
        before = alive.sum()
        for batch in model.batches:
            allowed = batch.logs > -math.inf
            for axis, variables in enumerate(batch.scopes):
                allowed &= batch.along(axis, alive[: allowed.shape[axis], variables])
            for axis, variables in enumerate(batch.scopes):
                states, factors = np.nonzero(~allowed.any(axis=batch.others(axis)))
                alive[states, variables[factors]] = False
        if alive.sum() == before:
            break
    if model.constant == -math.inf or not alive.any(axis=0).all():
        raise no_mass()
    return replace(model, unary=np.where(alive, model.unary, -math.inf))


def possible_state(model: Batches, beliefs: Array) -> Array | None:
    """A state of positive weight near the likeliest in `beliefs`, by a satisfiability solver. None if it gives up."""
    import z3

    if sum((batch.logs == -math.inf).sum() for batch in model.batches) > _MOST_ZEROS:
        return None
    alive = model.unary > -math.inf
    names = [{k: f"s{v}_{k}" for k in np.flatnonzero(column).tolist()} for v, column in enumerate(alive.T)]
    # A variable may take several states at once: any choice among them then avoids every zero.
    lines = [f"(declare-const {name} Bool)" for states in names for name in states.values()]
    lines += [f"(assert (or {' '.join(states.values())}))" for states in names]
    for scope, logs in model.factors():
        for zero in np.argwhere(logs == -math.inf).tolist():
            clause = [names[v].get(k, "false") for v, k in zip(scope, zero, strict=True)]
            lines.append(f"(assert (not (and {' '.join(clause)})))")
    context = z3.Context()
    solver = z3.SolverFor("QF_FD", ctx=context)
    solver.set("rlimit", _SEARCH_EFFORT)
    solver.from_string("\n".join(lines))
    wishes = {names[v][k]: beliefs[k, v] for v, k in enumerate(np.where(alive, beliefs, -1).argmax(axis=0).tolist())}
    literals = {name: z3.Bool(name, context) for name in wishes} if len(wishes) <= MOST_GUIDED else {}
    while (outcome := solver.check(*literals.values())) == z3.unsat:
        conflict = [literal.decl().name() for literal in solver.unsat_core()]
        if not conflict:
            raise no_mass()
        del literals[min(conflict, key=wishes.__getitem__)]
        if solver.statistics().get_key_value("rlimit count") > _SEARCH_EFFORT:
            literals.clear()
    if outcome != z3.sat:
        return None
    solution = solver.model()
    chosen = {name.name() for name in solution if z3.is_true(solution[name])}
    return np.array([max(states, key=lambda k: (states[k] in chosen, beliefs[k, v])) for v, states in enumerate(names)])
