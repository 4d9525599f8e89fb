"""The Bayesian Interchange Format: named variables and states, and one conditional table for each variable."""

from __future__ import annotations

import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sympy as sp

from symz.core.errors import BadInput, TooLarge
from symz.core.factors import Table
from symz.discrete.entries import Array
from symz.domains import state_names, states
from symz.formats.cursor import MAX_ENTRIES, Tokens, shown, without
from symz.formats.networks import labelled, wrong_total
from symz.formats.plain_tables import children, decimal_tables, numeric_network, product, written
from symz.model.directed import Directed
from symz.weight.spec import Spec, unknowns

_QUOTED = r'"[^"\n]*"'
_COMMENT = r"//.*+|(?s:/\*.*?(?:\*/|\Z))"
# A property is any text up to a semicolon. One that runs into a row has lost its own, and is left to be refused.
_PROPERTY = rf"(?i:property)\b(?:(?<=[\s=]){_QUOTED}|(?!\n\s*(?:\(.*\)|table|default)[ \t]*[\d.])[^;])*+(?=;)"
# BIF has no "#" comments, so "#" starts one only where no name can stand.
_IGNORED = "|".join(
    (
        rf'(?=["/#\]{{;}}\n])(?:({_QUOTED}|(?<=[\d\s])\]\s*\{{(?=[^;{{]*\}}\s*;)(?![^;{{]*\btype\b)(?:\s*#(?!\s))?)',
        _COMMENT,
        rf"([{{;}}])(?:\s|#.*+|{_COMMENT})*+{_PROPERTY}",
        r"([{;}\n])[ \t]*#.*",
        r"(?<!\S)#(?!\S).*)",
        r"\A#.*",
    )
)
_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "default", "table")
_MARKS = frozenset('{}(),;|"')
_TOKEN = rf'{_QUOTED}|[{{}}(),;|"]|[^{{}}(),;|"\s]+'
_RESPELLED = re.compile(r'^// (\w+) stands for ("(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")$', re.MULTILINE)
_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "=": "eq", "+": "plus", "%": "percent", "/": "over", ".": "p"}


def loads(text: str) -> Directed:
    """Each table has the parents first and the child last."""
    meant = {plain: json.loads(name) for plain, name in _RESPELLED.findall(text)} if " stands for " in text else {}
    return Directed.of(_Reader(Tokens(without(_IGNORED, text), _TOKEN)).spec(meant))


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.states: dict[str, dict[str, int]] = {}
        self.places: dict[str, int] = {}
        self.tables: dict[str, tuple[list[str], Array]] = {}
        self.entries = 0

    def spec(self, meant: dict[str, str]) -> Spec:
        """`meant` has the names for which respelled ones stand."""
        tokens, blocks = self.tokens, []
        while tokens:
            keyword = tokens.word("a block")
            if keyword.lower() == "variable":
                self._variable()
            elif keyword.lower() in ("network", "probability"):
                # Tables are read once every variable is known.
                blocks += [tokens.position] if keyword.lower() == "probability" else []
                self._skip_block()
            elif keyword in ("{", "}"):
                # Any text may stand between blocks, but a brace belongs to one whose keyword is misspelt.
                raise tokens.error(f"expected 'network', 'variable' or 'probability' before {shown(keyword)}.")
        if not self.states:
            raise tokens.error("the file declares no variable.")
        for tokens.position in blocks:
            self._probability()
        for name in [name for name in self.states if name not in self.tables]:
            raise tokens.error(f"the variable {name} has no 'probability' block.", self.places[name])
        symbols = {name: sp.Symbol(meant.get(name, name)) for name in self.states}
        if len(set(symbols.values())) < len(symbols):
            raise BadInput("two variables stand for the same name.")
        families = [family for family, _ in self.tables.values()]
        ordered = children(families, lambda f, name: families[f][-1] == name)
        for name in [family[-1] for f, family in enumerate(families) if f not in ordered]:
            raise tokens.error(f"the arrows form a cycle through or below {name}.", self.places[name])
        in_order = map(self.tables.__getitem__, self.states)
        tables = [Table.trusted(tuple(symbols[name] for name in family), array) for family, array in in_order]
        return labelled(tables, {symbols[v]: [meant.get(name, name) for name in own] for v, own in self.states.items()})

    def _variable(self) -> None:
        tokens, start = self.tokens, self.tokens.position
        name = " ".join(self._list("{"))
        if not name or name in self.places:
            raise tokens.error(f"the variable {name} is declared twice." if name else "a variable has no name.")
        self.places[name] = start
        for keyword in self._statements():
            if keyword != "type" or name in self.states:
                raise tokens.error(f"expected one 'type' line for {name}, not {shown(keyword)}.")
            kind = re.fullmatch(r"discrete ?\[ ?([0-9]{1,100}) ?\]", " ".join(self._list("{")), re.IGNORECASE)
            if not kind:
                raise tokens.error(f"the type of {name} is written as in 'discrete [ 2 ] {{ yes, no }}'.")
            count = tokens.entries([int(kind[1])], f"the number of states of {name}")
            names = self._list("}", count)
            self.states[name] = {state: k for k, state in enumerate(names)}
            if not 0 < count == len(names) == len(self.states[name]):
                raise tokens.error(
                    f"{name} declares {count} states, but lists {len(self.states[name])} different ones."
                )
        if name not in self.states:
            raise tokens.error(f"the variable {name} has no 'type' line.")

    def _probability(self) -> None:
        tokens = self.tokens
        child, *parents = self._family()
        if child in self.tables:
            raise tokens.error(f"{child} has two 'probability' blocks.")
        *shape, count = (len(self.states[name]) for name in (*parents, child))
        size = tokens.entries([*shape, count], f"the table of {child}")
        self.entries += size
        if self.entries > MAX_ENTRIES:
            raise tokens.error(f"the tables are past the limit of {MAX_ENTRIES:,} entries in all.", kind=TooLarge)
        self._expect("{")
        rows: dict[Any, Array] = {}
        wild: set[Any] = set()
        for keyword in self._statements():
            if keyword == "table":
                keys: list[Any] = [...]
                row = self._rows(size, count, child).reshape(*shape, count)
            elif keyword in ("(", "default"):
                keys = self._contexts(parents) if keyword == "(" else [None]
                row = self._rows(count, count, child)[0]
            else:
                raise tokens.error(f"expected 'table', 'default' or a row of parent states, not {shown(keyword)}.")
            for key in keys:
                # A single row may make an exception to an earlier one with "*".
                if len(keys) == 1 and key in wild:
                    wild.remove(key)
                elif key in rows or (rows and (key is ... or ... in rows)):
                    raise tokens.error(f"a row of {child} is given twice.")
                rows[key] = row
            if len(keys) > 1:
                wild.update(keys)
        if not (... in rows or None in rows or len(rows) * count == size):
            missing = next(key for key in np.ndindex(*shape) if key not in rows)
            names = ", ".join(list(self.states[name])[k] for name, k in zip(parents, missing, strict=True))
            raise tokens.error(f"the table of {child} has no row for ({names}).")
        is_exact = any(row.dtype == object for row in rows.values())
        array = np.empty((*shape, count), object if is_exact else float)
        for key in sorted(rows, key=lambda key: key is not None):
            array[... if key is None else key] = rows[key]
        self.tables[child] = [*parents, child], Table(sp.symbols(f"v:{array.ndim}"), array).array if is_exact else array

    def _family(self) -> list[str]:
        """The child and its parents, written (a | b, c) or (a b c)."""
        self._expect("(")
        start = self.tokens.position
        if " ".join(whole := self._list(")", separators=",|")) in self.states:
            whole = [" ".join(whole)]
        elif any(mark in ",|" for mark in self.tokens.words[start : self.tokens.position]):
            self.tokens.position = start
            whole = self._list(")", count=0, separators=",|")
        names = [self._known(name, self.states, "is not a declared variable") for name in whole]
        if not names or len(set(names)) < len(names):
            raise self.tokens.error("a 'probability' block names a variable and its parents, each once.")
        return names

    def _contexts(self, parents: list[str]) -> list[tuple[int, ...]]:
        """The parents' states that a row names. "*" stands for each state."""
        names = self._list(")", len(parents))
        if len(names) != len(parents):
            raise self.tokens.error(f"a row names {len(names)} states for {len(parents)} parents.")
        choices: list[Iterable[int]] = []
        for name, parent in zip(names, parents, strict=True):
            own = self.states[parent]
            is_wild = name == "*" and name not in own
            choices.append(own.values() if is_wild else [own[self._known(name, own, f"is not a state of {parent}")]])
        return list(itertools.product(*choices))

    def _rows(self, size: int, count: int, child: str) -> Array:
        """`size` numbers, in which the child's state runs slowest, as rows of `count`."""
        tokens, start = self.tokens, self.tokens.position
        words = self._list(";")
        numbers = tokens.weights(words, start)
        if len(words) != size:
            raise tokens.error(f"{child} needs {size} probabilities here, not {len(words)}.", start)
        rows = numbers.reshape(count, -1).T
        if (total := wrong_total(rows)) is not None:
            raise tokens.error(f"a row of {child} adds up to {total:.6g}, not 1.", start)
        return rows

    def _statements(self) -> Iterator[str]:
        """The first word of each statement up to the closing brace."""
        while (word := self.tokens.word("'}'").lower()) != "}":
            if word == "property" and self.tokens.words[self.tokens.position - 2] in "{;}":
                raise self.tokens.error("this property does not end with ';'.")
            if word != ";":
                yield word

    def _list(self, end: str, count: int | None = None, separators: str = ",") -> list[str]:
        """Names up to `end`. If there are not `count` of them, only separators part them, and not spaces."""
        tokens = self.tokens
        groups: list[list[str]] = [[]]
        while (word := tokens.word(f"'{end}'")) != end:
            if word in separators:
                groups.append([])
            elif word in _MARKS:
                raise tokens.error(f"expected '{end}' before {shown(word)}.")
            else:
                groups[-1].append(word.strip('"'))
        words = [word for group in groups for word in group]
        return words if count in (None, len(words)) else [" ".join(group) for group in groups if group]

    def _known(self, name: str, names: dict[str, Any], fault: str) -> str:
        alike = [name] if name in names else [known for known in names if known.casefold() == name.casefold()]
        if len(alike) != 1:
            raise self.tokens.error(f"{shown(name)} {fault}.")
        return alike[0]

    def _expect(self, *words: str) -> None:
        for expected in words:
            if (word := self.tokens.word(f"'{expected}'")).lower() != expected:
                raise self.tokens.error(f"expected '{expected}', not {shown(word)}.")

    def _skip_block(self) -> None:
        while self.tokens.word("'{'") != "{":
            pass
        for word in self._statements():
            if word == "{":
                raise self.tokens.error("expected '}' before this block.")


def dumps(spec: Spec) -> str:
    """The model's factors must be conditional distributions, one for each variable, with no cycle."""
    whole = numeric_network(spec)
    spec = spec.expanded
    if len(whole.sizes) > len(spec.variables) or any(isinstance(key, tuple) for key in spec.domains):
        raise BadInput("BIF holds neither one-hot vectors nor factors too wide for a table. Write this model as UAI.")
    number = {variable: k for k, variable in enumerate(spec.variables)}
    tables = []
    for factor in spec.factors:
        own = factor.variables if isinstance(factor, Table) else sorted(unknowns(factor), key=number.__getitem__)
        scope, array = product(decimal_tables(numeric_network(Spec((factor,), {v: spec.domains[v] for v in own}))))
        tables.append(([own[k] for k in scope[::-1]], array.T))

    def is_conditional(f: int, variable: Any) -> bool:
        scope, array = tables[f]
        return wrong_total(np.moveaxis(array.astype(float), scope.index(variable), -1)) is None

    child = children([scope for scope, _ in tables], is_conditional)
    if not len(child) == len(tables) == len(number) > 0:
        raise BadInput(
            "BIF holds a Bayesian network without evidence: one conditional distribution for each variable, and no "
            "cycle. This model is not one. Write it as UAI."
        )
    return "\n".join(_lines(spec, {child[f]: table for f, table in enumerate(tables)})) + "\n"


def _lines(spec: Spec, tables: dict[Any, tuple[list[Any], Array]]) -> Iterator[str]:
    own = {v: _labels(v, domain) for v, domain in spec.domains.items()}
    plain = _plain_names([*(v.name for v in spec.variables), *itertools.chain(*own.values())])
    name, labels = {v: plain[v.name] for v in spec.variables}, {v: [plain[each] for each in own[v]] for v in own}
    yield "network unknown {\n}"
    yield from (f"// {new} stands for {json.dumps(old)}" for old, new in plain.items() if new != old)
    for v in spec.variables:
        yield f"variable {name[v]} {{\n  type discrete [ {len(labels[v])} ] {{ {', '.join(labels[v])} }};\n}}"
    for v in spec.variables:
        scope, array = tables[v]
        parents, rows = [u for u in scope if u != v], np.moveaxis(array, scope.index(v), -1)
        yield f"probability ( {name[v]}{' | ' if parents else ''}{', '.join(name[u] for u in parents)} ) {{"
        for key in np.ndindex(*rows.shape[:-1]):
            context = ", ".join(labels[u][k] for u, k in zip(parents, key, strict=True))
            yield f"  {f'({context})' if parents else 'table'} {', '.join(map(written, rows[key]))};"
        yield "}"


def _labels(variable: Any, domain: Any) -> list[str]:
    if names := state_names(domain):
        return list(names)
    if not all(state.is_Rational for state in states(domain)):
        raise BadInput(f"BIF has no labels for the irrational states of {variable}. Write this model as TOML.")
    return list(map(str, states(domain)))


def _plain_names(names: list[str]) -> dict[str, str]:
    """Distinct spellings that every reader takes: digits alone, or ASCII words that start with no digit."""
    good = {name for name in names if re.fullmatch(r"\d+|[A-Za-z_]\w*", name, re.ASCII) and name not in _KEYWORDS}
    plain, taken = {name: name for name in good}, set(good)
    for name in sorted(set(names) - good):
        new = re.sub(r"(?<!\w)-", "minus_", unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode())
        for sign, word in _SIGNS.items():
            new = new.replace(sign, f" {word} ")
        new = "_".join(re.findall(r"\w+", new))
        while new in taken or new in _KEYWORDS or not re.match(r"[A-Za-z_]", new):
            new = f"_{new}"
        taken.add(new)
        plain[name] = new
    return plain
