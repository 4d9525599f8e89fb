"""Projected counting: the assignments of the shown variables that some solution of a CNF extends.

A hidden variable that the shown ones determine has one value in each such assignment, so summing over it changes
nothing, and it stays. Any other is removed by resolution (Davis and Putnam, 1960): "for some v, (A or v) and
(B or not v)" is "A or B". With x1 shown, (x1 or x2) and (not x2 or x3) leaves no clause, and the count is 2.
"""

from __future__ import annotations

import heapq
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence

from symz.core.errors import TooLarge

Clause = Collection[int]

_MOST_BRANCHES = 6
_MOST_CONFLICTS = 20_000
_MOST_RESOLUTIONS = 1_000_000


def determined(clauses: Sequence[Clause], shown: set[int], count: int) -> set[int]:
    """Variables, of 1 to `count`, on which two solutions are proved to agree if they agree on those shown."""
    known = _through_gates(clauses, shown)
    if len(known) < count and _is_unique(clauses, known, count):
        return set(range(1, count + 1))
    return known


def without_variables(clauses: Iterable[Clause], hidden: Iterable[int]) -> list[list[int]]:
    """Clauses that hold exactly where some values of the hidden variables satisfy the given ones."""
    kept = dict.fromkeys(map(frozenset, clauses))
    holders: dict[int, set[frozenset[int]]] = defaultdict(set)
    for clause in kept:
        for literal in clause:
            holders[literal].add(clause)

    def cost(v: int) -> int:
        return len(holders[v]) * len(holders[-v])

    queue, work = sorted((cost(v), v) for v in hidden), 0
    while queue:
        priced, v = heapq.heappop(queue)
        if cost(v) > priced:
            heapq.heappush(queue, (cost(v), v))
            continue
        if (work := work + cost(v)) > _MOST_RESOLUTIONS:
            raise _too_hard()
        pairs = ((first - {v}, second - {-v}) for first in holders[v] for second in holders[-v])
        resolvents = {a | b for a, b in pairs if not any(-literal in b for literal in a)}
        for clause in holders[v] | holders[-v]:
            del kept[clause]
            for literal in clause:
                holders[literal].remove(clause)
        for clause in sorted(resolvents, key=len):
            rivals = set().union(*(holders[literal] for literal in clause))
            if (work := work + len(rivals) // 20) > _MOST_RESOLUTIONS:
                raise _too_hard()
            if not any(map(clause.issuperset, rivals)):
                kept[clause] = None
                for literal in clause:
                    holders[literal].add(clause)
    return [sorted(clause, key=abs) for clause in kept]


def _too_hard() -> TooLarge:
    return TooLarge(
        f"the projection ('c p show' or 'c ind') is past the limit of {_MOST_RESOLUTIONS:,} resolution steps. "
        "Without those lines, all variables are counted."
    )


def _through_gates(clauses: Sequence[Clause], shown: set[int]) -> set[int]:
    """Grow the known variables: v joins if known ones cannot satisfy all of its clauses without it."""
    known = set(shown)
    unknown = [set(map(abs, clause)) - known for clause in clauses]
    holders, rests = defaultdict(list), defaultdict(list)
    for k, variables in enumerate(unknown):
        for v in variables:
            holders[v].append(k)
    ready = deque(k for k, variables in enumerate(unknown) if len(variables) == 1)
    while ready:
        touched = set()
        while ready:
            for v in unknown[k := ready.popleft()]:
                rests[v].append([literal for literal in clauses[k] if abs(literal) != v])
                touched.add(v)
        for v in touched:
            if _is_refuted(rests[v], _MOST_BRANCHES):
                known.add(v)
                for k in holders[v]:
                    unknown[k].remove(v)
                    if len(unknown[k]) == 1:
                        ready.append(k)
    return known


def _is_refuted(clauses: list[list[int]], branches: int) -> bool:
    """Whether unit propagation, and cases to this depth, show that the clauses have no solution."""
    while clauses and (shortest := min(clauses, key=len)):
        if len(shortest) > 1:
            cases = ([*clauses, [literal]] for literal in (shortest[0], -shortest[0]))
            return branches > 0 and all(_is_refuted(case, branches - 1) for case in cases)
        true = {clause[0] for clause in clauses if len(clause) == 1}
        if any(-literal in true for literal in true):
            return True
        clauses = [[k for k in clause if -k not in true] for clause in clauses if true.isdisjoint(clause)]
    return bool(clauses)


def _is_unique(clauses: Sequence[Clause], known: set[int], count: int) -> bool:
    """Padoa's method: no two solutions agree on the known variables and differ elsewhere."""
    import z3

    others = [v for v in range(1, count + 1) if v not in known]
    copies = ([k if abs(k) in known else k + (count if k > 0 else -count) for k in clause] for clause in clauses)
    # The second solution holds v as count + v, and 2 count + v says that v is true in the first one only.
    differs = [clause for v in others for clause in ([-2 * count - v, v], [-2 * count - v, -count - v])]
    formula = [*clauses, *copies, *differs, [2 * count + v for v in others]]
    lines = (" ".join(map(str, [*clause, 0])) for clause in formula)
    solver = z3.SolverFor("QF_FD", ctx=z3.Context())
    solver.set("max_conflicts", _MOST_CONFLICTS)
    solver.from_string("\n".join([f"p cnf {3 * count} {len(formula)}", *lines, ""]))
    return bool(solver.check() == z3.unsat)
