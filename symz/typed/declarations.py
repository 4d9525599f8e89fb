"""Lists such as "x, y > 0, s in {0,1}^n", which say what each name ranges over."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp
from lark import Token, Tree

from symz.core.errors import BadInput
from symz.core.logic import indicator
from symz.domains import Domain, Vector, coordinate_domain, is_product, is_tied, scalar_domain
from symz.typed.calls import TreeReader
from symz.typed.mistakes import Mistake, Node
from symz.typed.sets import contains, whole_numbers
from symz.typed.syntax import brackets, is_a, items
from symz.weight.spec import Key

_MIRROR = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True)
class Declaration:
    """`targets` lie in the set `within`, or else obey each of `bounds`, such as (">", 0)."""

    node: Node
    targets: list[Any]
    within: Any = None
    bounds: tuple[tuple[str, Node], ...] = ()

    @property
    def names(self) -> list[Token]:
        parts = (part for target in self.targets for part in (items(target) if brackets(target) else [target]))
        return [part.children[0] if is_a(part, "entry") else part for part in parts]


def conjuncts(tree: Tree) -> list[Node]:
    """What commas or "and" separate."""
    return [part for item in items(tree) for part in (item.children if is_a(item, "conjunction") else [item])]


def declarations(tree: Tree) -> Iterator[Declaration]:
    waiting: list[Node] = []
    last: Declaration | None = None
    for node in conjuncts(tree):
        if is_target(node):
            waiting.append(node)
            continue
        if not is_a(node, "comparison"):
            raise Mistake.at(node, 'a domain is written like "x in R", "x > 0" or "k in 0..n".')
        sides, signs = node.children[::2], node.children[1::2]
        if len(signs) == 1 and signs[0] == "<" and last and last.targets[-1] is last.node.children[-1]:
            raise Mistake.at(node, 'it is unclear which bounds hold for which name. Write "x, y in (0, 1)".')
        for last in _declared(node, sides, signs):
            yield Declaration(node, waiting + last.targets, last.within, last.bounds)
        waiting = []
    if waiting:
        raise Mistake.at(waiting[-1], 'this name has no domain. Write, for instance, "x in R".')


def _declared(node: Node, sides: list[Any], signs: list[Any]) -> list[Declaration]:
    if len(signs) == 1 and is_target(sides[0]):
        if signs[0] == "in" or (signs[0] == "==" and is_a(sides[1], "span")):
            return [Declaration(node, sides[:1], sides[1])]
        if signs[0] in _MIRROR:
            return [Declaration(node, sides[:1], bounds=((signs[0], sides[1]),))]
    elif len(signs) == 1 and is_target(sides[1]) and signs[0] in _MIRROR:
        return [Declaration(node, sides[1:], bounds=((_MIRROR[signs[0]], sides[0]),))]
    elif len(signs) > 1 and {sign[0] for sign in signs} in ({"<"}, {">"}) and all(map(is_target, sides[1:-1])):
        return [
            Declaration(node, [sides[k]], bounds=((_MIRROR[signs[k - 1]], sides[k - 1]), (signs[-1], sides[-1])))
            for k in range(1, len(signs))
        ]
    if signs == ["=="]:
        raise Mistake.at(node, "this is a value, not a domain. Values of parameters are given separately.")
    raise Mistake.at(node, 'a domain bounds a single name, as in "0 < x < 1". Put other conditions in the potential.')


def is_target(node: Node) -> bool:
    if brackets(node) == "()":
        return bool(items(node)) and all(is_target(item) and not brackets(item) for item in items(node))
    return is_a(node, "NAME", "QUOTED", "entry") and node not in ("oo", "inf")


def domain_of(reader: TreeReader, declaration: Declaration) -> Domain:
    if declaration.within is not None:
        return reader.domain(declaration.within)
    ends, is_open = [-sp.oo, sp.oo], [True, True]
    for sign, node in declaration.bounds:
        bound = reader.value(node)
        if sign == "!=":
            return sp.Union(sp.Interval.open(-sp.oo, bound), sp.Interval.open(bound, sp.oo))
        ends["<" in sign], is_open["<" in sign] = bound, "=" not in sign
    return reader.interval(declaration.node, *ends, *is_open)


def declare(reader: TreeReader, declaration: Declaration, found: dict[Key, Domain]) -> None:
    """Add a declaration to `found`. A second domain for a name narrows the first."""
    scope, targets = reader.scope, declaration.targets
    domain = domain_of(reader, declaration)
    could_be_one = isinstance(domain, Vector) and domain.size == len(targets) > 1 and not any(map(brackets, targets))
    if could_be_one and not scope.vectors.issuperset(str(target) for target in targets):
        targets = [targets]
    for target in targets:
        if isinstance(target, list) or brackets(target):
            key: Any = tuple(
                _variable(reader, part) for part in (target if isinstance(target, list) else items(target))
            )
            if isinstance(domain, Vector) and domain.size != len(key):
                raise Mistake.at(declaration.node, f"there are {len(key)} names for {domain.size} coordinates.")
        elif isinstance(domain, Vector) and isinstance(target, Token):
            scope.vectors.add(str(target))
            key = scope.vector(target)
        elif isinstance(domain, Vector):
            raise Mistake.at(target, "one coordinate needs a set of numbers, not of vectors.")
        else:
            key = _variable(reader, target)
        is_joint = is_tied(domain)
        each = coordinate_domain(domain) if is_product(domain) and isinstance(key, tuple) else domain
        for variable in key if isinstance(key, tuple) and not is_joint else [key]:
            found[variable] = _narrowed(declaration.node, found[variable], each) if variable in found else each
            if not is_joint:
                scope.declare(variable, each)


def _variable(reader: TreeReader, node: Any) -> sp.Expr:
    if isinstance(node, Token) and node in reader.scope.vectors:
        raise Mistake.at(node, f"{node} is used as a vector, so its domain needs a size, as in R^n or {{0,1}}^3.")
    variable = reader.value(node)
    if isinstance(variable, sp.Indexed) and not all(index.is_Integer for index in variable.indices):
        raise Mistake.at(node, f'declare the whole vector, as in "{variable.base} in R^n".')
    return variable


def _narrowed(node: Node, first: Domain, second: Domain) -> Domain:
    are_numbers = all(isinstance(each, sp.Set) and not each.free_symbols for each in (first, second))
    if are_numbers and (both := sp.Intersection(first, second)) is not sp.S.EmptySet:
        return scalar_domain(both)
    raise Mistake.at(node, "this name already has a domain.")


def boxed(domains: dict[Key, Domain]) -> list[sp.Expr]:
    """Widen each domain whose ends hold other variables, as in 0 < x < y < 1, and return what cuts it back."""
    cuts = []
    for key, domain in domains.items():
        if not isinstance(domain, sp.Interval | sp.Range) or domains.keys().isdisjoint(domain.free_symbols):
            continue
        is_interval = isinstance(domain, sp.Interval)
        ends = _ends(domain)
        inside = contains(domain if is_interval else sp.Interval(*ends), key)
        for side, end in enumerate(ends):
            if not domains.keys().isdisjoint(end.free_symbols):
                outer = _ends(domains.get(end, sp.S.Reals))[side]
                is_usable = domains.keys().isdisjoint(outer.free_symbols) and (is_interval or outer.is_integer)
                ends[side] = outer if is_usable else (-sp.oo, sp.oo)[side]
        domains[key] = sp.Interval(*ends, *domain.args[2:]) if is_interval else whole_numbers(*ends)
        cuts.append(indicator(inside))
    return cuts


def _ends(domain: Any) -> list[sp.Expr]:
    if isinstance(domain, sp.Range) and domain.free_symbols:
        if domain.step != 1:
            raise BadInput("A range in steps of more than 1 cannot depend on another variable.")
        return [domain.start, domain.stop - 1]
    is_plain = (
        isinstance(domain, sp.Set) and domain is not sp.S.EmptySet and (domain.is_Interval or not domain.free_symbols)
    )
    return [domain.inf, domain.sup] if is_plain else [-sp.oo, sp.oo]
