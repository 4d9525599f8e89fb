"""DIMACS CNF: each clause is a 0/1 factor, so Z is the number of satisfying assignments."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np
import sympy as sp

from symz.core.factors import Factor, Table
from symz.core.spec import Spec
from symz.formats.tokens import MAX_ENTRIES, MAX_VARIABLES, Tokens, shown, without
from symz.tables.entries import Array

_LONGEST_TABLE = 10
# Comments, but for literal weights; and the "%" and "0" with which SATLIB's files end.
_COMMENTS = r"(?im)^[ \t]*c[ \t]+p[ \t]+(weight)\b|^[ \t]*c.*|#.*|^[ \t]*%\s*+0?\s*+\Z"
_LITERAL = re.compile(r"[-+]?[0-9]{1,20}")


def loads(text: str) -> Spec:
    """Variables are x1, x2, ..., each over {0, 1}. A line `c p weight LITERAL WEIGHT 0` weighs a literal."""
    tokens = Tokens(without(_COMMENTS, text))
    if [word.lower() for word in tokens.take(2, "the line 'p cnf VARIABLES CLAUSES'")] != ["p", "cnf"]:
        raise tokens.error("a CNF file starts with the line 'p cnf VARIABLES CLAUSES'.", 0)
    count = tokens.integer("the number of variables", MAX_VARIABLES)
    declared = tokens.integer("the number of clauses", MAX_ENTRIES)
    clauses: list[list[int]] = []
    weights: dict[int, Array] = {}
    while tokens:
        if tokens.peek().lower() == "weight":
            _add_weight(tokens, count, weights)
            continue
        clauses.append([])
        while literal := _literal(tokens, count):
            clauses[-1].append(literal)
    if len(clauses) != declared:
        raise tokens.error(f"the 'p' line declares {declared} clauses, but the file holds {len(clauses)}.")
    symbols = {v: sp.Symbol(f"x{v}") for v in range(1, count + 1)}
    factors = [_factor(clause, symbols) for clause in clauses if set(clause).isdisjoint([-k for k in clause])]
    for v in dict.fromkeys(map(abs, weights)):
        if v not in weights or -v not in weights:
            raise tokens.error(f"only one of the literals {v} and {-v} has a weight: give both.")
        factors.append(Table(symbols[v], np.concatenate([weights[-v], weights[v]])))
    return Spec(tuple(factors), dict.fromkeys(symbols.values(), sp.FiniteSet(0, 1)))


def _literal(tokens: Tokens, count: int) -> int:
    word = tokens.word("the 0 that ends a clause")
    if not _LITERAL.fullmatch(word):
        raise tokens.error(f"{shown(word)} is not a literal: a clause is whole numbers, ended by 0.")
    if abs(int(word)) > count:
        raise tokens.error(f"the literal {word} is past the {count} variables that the 'p' line declares.")
    return int(word)


def _add_weight(tokens: Tokens, count: int, weights: dict[int, Array]) -> None:
    tokens.word("weight")
    literal = _literal(tokens, count)
    weight = tokens.weights([tokens.word("a weight")], tokens.position - 1)
    if not literal or literal in weights or _literal(tokens, count):
        raise tokens.error("each literal is weighed at most once, by a line 'c p weight LITERAL WEIGHT 0'.")
    weights[literal] = weight


def _factor(clause: list[int], symbols: dict[int, sp.Symbol]) -> Factor:
    clause = list(dict.fromkeys(clause))
    if len(clause) > _LONGEST_TABLE:
        return 1 - sp.Mul(*(1 - symbols[k] if k > 0 else symbols[-k] for k in clause))
    return Table.trusted(tuple([symbols[abs(k)] for k in clause]), _all_but(tuple([int(k < 0) for k in clause])))


@lru_cache(maxsize=2 ** (_LONGEST_TABLE + 1))
def _all_but(state: tuple[int, ...]) -> Array:
    array = np.ones([2] * len(state), int)
    array[state] = 0
    array.flags.writeable = False
    return array
