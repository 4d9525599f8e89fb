"""DIMACS CNF: each clause is a 0/1 factor, so Z is the number of satisfying assignments.

Model counters extend the format with lines that weigh literals, project onto some variables, or scale the count.
"""

from __future__ import annotations

import re
from functools import lru_cache
from operator import neg

import numpy as np
import sympy as sp

from symz.core.errors import SymzError
from symz.core.exact import exact
from symz.core.factors import GivenFactor, Table
from symz.discrete.entries import Array
from symz.formats import projection
from symz.formats.cursor import MAX_ENTRIES, MAX_VARIABLES, Tokens, shown, without
from symz.weight.spec import Spec

_LONGEST_TABLE = 10
# Comments, and the "%" and "0" with which SATLIB's files end.
_COMMENTS = r"(?im)^[ \t]*(?:c|w[ \t]|vp[ \t]).*|#.*|^[ \t]*%\s*+0?\s*+\Z"
# "c ind" and "c weights" may also start a sentence.
_DIRECTIVES = re.compile(
    r"(?im)^[ \t]*(c[ \t]+(?:p[ \t]+(?:weight|show)\b|(?:ind|weights)(?=[ \t]+[-+.\d])|t(?=[ \t]+[pw]*mc\b)"
    r"|must[ \t]+multiply[ \t]+by\b)|(?:w|vp)(?=[ \t]))([^#\n]*)"
)
_LITERAL = re.compile(r"[-+]?[0-9]{1,20}")
_NOT_READ = {"x": "XOR clauses", "a": "quantifiers", "e": "quantifiers", "r": "quantifiers", "h": "MaxSAT clauses"}


def loads(text: str) -> Spec:
    """Variables are x1, x2, ..., each over {0, 1}.

    Examples
    --------
    >>> list(loads("p cnf 3 1 \\n c p show 1 2 0 \\n 1 2 3 0").domains)
    [x1, x2]
    """
    tokens = Tokens(without(_COMMENTS, text))
    header = [word.lower() for word in tokens.take(2, "the line 'p cnf VARIABLES CLAUSES'")]
    if header != ["p", "cnf"]:
        found = f", not {shown(' '.join(header))}" if header[0] == "p" else ""
        raise tokens.error(f"a CNF file starts with the line 'p cnf VARIABLES CLAUSES'{found}.", 0)
    count = tokens.integer("the number of variables", MAX_VARIABLES)
    clauses = _clauses(tokens, count)
    extras = _Directives(text, count)
    variables: range | list[int] = range(1, count + 1)
    if extras.shown is not None:
        kept = projection.determined(clauses, extras.shown, count)
        extras.check_projection(kept)
        if len(kept) < count:
            clauses, variables = projection.without_variables(clauses, set(variables) - kept), sorted(kept)
    symbols = {v: sp.Symbol(f"x{v}") for v in variables}
    factors = [_factor(clause, symbols) for clause in clauses]
    factors += [Table(symbols[v], weights) for v, weights in extras.tables.items()]
    return Spec((*factors, *extras.scales), dict.fromkeys(symbols.values(), sp.FiniteSet(0, 1)))


def _clauses(tokens: Tokens, count: int) -> list[list[int]]:
    """The clauses, but for those that always hold."""
    declared = tokens.integer("the number of clauses", MAX_ENTRIES)
    literals: dict[str, int] = {}
    clauses: list[list[int]] = [[]]
    for position, word in enumerate(tokens.words[tokens.position :], tokens.position):
        if word not in literals:
            tokens.position = position
            literals[word] = _literal(tokens, count)
        if literal := literals[word]:
            clauses[-1].append(literal)
        else:
            clauses.append([])
    tokens.position = len(tokens.words)
    if clauses.pop():
        raise tokens.error("the file ends where the 0 that ends a clause should be.")
    if len(clauses) != declared:
        raise tokens.error(f"the 'p' line declares {declared} clauses, but the file holds {len(clauses)}.")
    return [clause for clause in clauses if set(clause).isdisjoint(map(neg, clause))]


def _literal(tokens: Tokens, count: int) -> int:
    word = tokens.word("a literal")
    if not _LITERAL.fullmatch(word):
        if kind := _NOT_READ.get(word.lower().rstrip("-0123456789")):
            raise tokens.error(f"{kind}, such as this line with {shown(word)}, are not read.")
        raise tokens.error(f"{shown(word)} is not a literal: a clause is whole numbers, ended by 0.")
    if abs(int(word)) > count:
        raise tokens.error(f"the literal {word} is past the {count} variables that the 'p' line declares.")
    return int(word)


class _Directives:
    """The lines that change the count: `tables` of weights by variable, the `shown` variables, and `scales`."""

    def __init__(self, text: str, count: int) -> None:
        self.shown: set[int] | None = None
        self.scales: list[GivenFactor] = []
        self._count, self._task = count, ""
        self._weights: dict[int, tuple[Array, str, Tokens]] = {}
        self._lines: dict[str, Tokens] = {}
        line, start = 1, 0
        for found in _DIRECTIVES.finditer(text):
            line, start = line + text.count("\n", start, found.start()), found.start()
            self._read(" ".join(found[1].lower().split()), Tokens(found[2], first_line=line))
        pairs = {v: np.concatenate([self._weight(-v), self._weight(v)]) for v in dict.fromkeys(map(abs, self._weights))}
        self.tables = {v: pair for v, pair in pairs.items() if (pair != 1).any()}
        if self.tables and self._task and "w" not in self._task:
            raise self._contradiction("weighs literals")

    def check_projection(self, determined: set[int]) -> None:
        if len(determined) < self._count and self._task and "p" not in self._task:
            raise self._contradiction("projects onto some variables")
        # "c ind" may only name variables that determine the others, which can then be weighed too.
        weighable = self.shown if "c p show" in self._lines else determined
        for v in self.tables.keys() - (weighable or set()):
            tokens = (self._weights.get(v) or self._weights[-v])[2]
            raise tokens.error(f"variable {v} has a weight, but the projection ('c p show' or 'c ind') leaves it out.")

    def _contradiction(self, fact: str) -> SymzError:
        return self._lines["c t"].error(
            f"'c t {self._task}' contradicts the file, which {fact}. Remove one or the other."
        )

    def _read(self, name: str, tokens: Tokens) -> None:
        self._lines[name] = tokens
        if name == "c t":
            self._task = tokens.word("the task").lower()
            return
        if name in ("c p show", "c ind", "vp"):
            self.shown = self.shown or set()
            while tokens and (v := _literal(tokens, self._count)):
                self.shown.add(abs(v))
        elif name == "c weights":
            if len(tokens.words) != 2 * self._count:
                raise tokens.error(f"'c weights' needs two weights for each of the {self._count} variables.")
            for v in range(1, self._count + 1):
                self._weigh(v, name, tokens)
                self._weigh(-v, name, tokens)
        elif name == "c must multiply by":
            power = re.fullmatch(r"2(?:\*\*|\^)(\d{1,6})", tokens.peek())
            self.scales.append(sp.Integer(2) ** int(power[1]) if power else exact(_weight(tokens).item()))
            tokens.position = 1
        else:
            literal = _literal(tokens, self._count)
            # In Cachet's lines, -1 stands for no weight.
            if name == "w" and re.fullmatch(r"-1(\.0*)?", tokens.peek()):
                tokens.position += 1
            else:
                self._weigh(literal, name, tokens)
        if tokens.words[tokens.position :] not in ([], ["0"]):
            raise tokens.error(f"{shown(tokens.peek())} comes after the end of this '{name}' line.")

    def _weigh(self, literal: int, name: str, tokens: Tokens) -> None:
        if not literal or literal in self._weights:
            raise tokens.error(f"the literal {literal} is weighed twice." if literal else "0 is not a literal.")
        self._weights[literal] = _weight(tokens), name, tokens

    def _weight(self, literal: int) -> Array:
        """A literal's own weight, or else what its negation leaves of 1."""
        if literal in self._weights:
            return self._weights[literal][0]
        other, name, tokens = self._weights[-literal]
        if other[0] > 1 or (other[0] == 1 and name != "w"):
            raise tokens.error(f"only one of the literals {-literal} and {literal} has a weight: give both.")
        rest = 1 - exact(other.item())
        return np.array([float(rest) if other.dtype == float and exact(float(rest)) == rest else rest])


def _weight(tokens: Tokens) -> Array:
    word = tokens.word("a weight")
    if fraction := re.fullmatch(r"([0-9]{1,2000})/([1-9][0-9]{0,2000})", word):
        return np.array([sp.Rational(int(fraction[1]), int(fraction[2]))])
    return tokens.weights([word], tokens.position - 1)


def _factor(clause: list[int], symbols: dict[int, sp.Symbol]) -> GivenFactor:
    clause = list(dict.fromkeys(clause)) if len(set(clause)) < len(clause) else clause
    if len(clause) > _LONGEST_TABLE:
        return 1 - sp.Mul(*(1 - symbols[k] if k > 0 else symbols[-k] for k in clause))
    return Table.trusted(tuple([symbols[abs(k)] for k in clause]), _all_but(tuple([k < 0 for k in clause])))


@lru_cache(maxsize=2 ** (_LONGEST_TABLE + 1))
def _all_but(state: tuple[bool, ...]) -> Array:
    array = np.ones([2] * len(state), int)
    array[tuple(map(int, state))] = 0
    array.flags.writeable = False
    return array
