"""Typed models, and typed questions about them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import sympy as sp
from lark import Token, Tree

from symz.algebra.budget import timed
from symz.core.domains import Domain
from symz.core.errors import BadInput, TooLarge
from symz.core.spec import Key, Spec, unknowns
from symz.formats.typed import limits
from symz.formats.typed.calls import Reader
from symz.formats.typed.declarations import assume, boxed, declarations, declare
from symz.formats.typed.mistakes import Mistake, Node, Typed
from symz.formats.typed.scope import Scope
from symz.formats.typed.syntax import brackets, is_a, is_list, items, reading, tree_of
from symz.model.model import Model

P = ParamSpec("P")
T = TypeVar("T")


def _bounded(work: Callable[P, T]) -> Callable[P, T]:
    """The last guard, for text that is within every limit and still makes SymPy labour."""

    @wraps(work)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            found = timed(lambda: [work(*arguments, **options)], limits.SECONDS)
        except RecursionError:
            raise TooLarge("The formula nests too deeply.") from None
        if found is None:
            raise TooLarge(f"Building the formula took longer than the limit of {limits.SECONDS} seconds.")
        return found[0]

    return run


class Conditional(NamedTuple):
    child: sp.Expr
    factor: Any


class Draft:
    """A model being read. `named` are parameters that are known to be meant, whatever they look like."""

    @_bounded
    def __init__(
        self, factors: list[Typed], over: list[Typed], assumed: list[Typed], named: Iterable[str] = ()
    ) -> None:
        self.scope = scope = Scope(known={name: {} for name in named})
        self.domains: dict[Key, Domain] = {}
        trees = {typed: tree_of(typed) for typed in (*factors, *over, *assumed)}
        for typed in factors:
            scope.survey(trees[typed])
        for entry in (entry for typed in over for entry in trees[typed].find_data("entry")):
            scope.survey(entry)
        for typed in over:
            with reading(typed):
                scope.variables.update(str(name) for each in declarations(trees[typed]) for name in each.names)
        for typed in (*assumed, *over):
            with reading(typed):
                reader = Reader(typed.text, scope)
                for each in declarations(trees[typed]):
                    work, target = (declare, [self.domains]) if typed.role != ASSUMPTIONS else (assume, [])
                    reader.guarded(each.node, work, reader, each, *target)
        self.factors: list[Any] = [factor for typed in factors for factor in self._factors(typed, trees[typed])]
        self.factors += boxed(self.domains)

    def _factors(self, typed: Typed, tree: Tree) -> list[sp.Expr]:
        with reading(typed):
            for comma in (child for child in tree.children if isinstance(child, Token) and child == ","):
                raise Mistake.at(comma, "decimals take a point, as in 0.5, and factors are joined by * or a semicolon.")
            return [self._factor(Reader(typed.text, self.scope), item) for item in items(tree)]

    def _factor(self, reader: Reader, node: Node) -> Any:
        is_equation = is_a(node, "comparison") and node.children[1] == "=="
        if is_equation and is_a(name := node.children[0], "NAME") and name not in self.scope.variables:
            raise Mistake.at(name, "type only the formula itself. An indicator goes in brackets, as in [a = x].")
        if not is_a(node, "conditional"):
            return reader.value(node)
        head, formula = node.children[1], reader.value(node.children[3])
        family = [reader.value(item) for item in items(head)]
        if not family or (family[1:] and head.children[1].children[1] != "|"):
            raise Mistake.at(head, "a conditional is of one variable, as in p(a) = ... or p(c | a, b) = ...")
        variables = set(Spec((), self.domains).variables)
        for name in sorted((set(family) - variables) | (unknowns(formula) & variables - set(family)), key=str):
            raise Mistake.at(head, f"{name} must be both a declared variable and named here.")
        return Conditional(family[0], formula)

    @_bounded
    def model(self) -> Model:
        conditionals = [factor for factor in self.factors if isinstance(factor, Conditional)]
        if not conditionals:
            return Model(self.factors, over=self.domains)
        if not len(dict(conditionals)) == len(self.factors) == len(Spec((), self.domains).variables):
            raise BadInput("A directed model has one p(...) = ... for each variable, and no other factor.")
        from symz.model.directed import Directed

        return Directed(dict(conditionals), over=self.domains)


ASSUMPTIONS = "the assumptions"


def texts(given: str | Iterable[str] | None, role: str) -> list[Typed]:
    """One text or several, each with its role."""
    several = [given] if isinstance(given, str) or not isinstance(given, Iterable | None) else list(given or ())
    for each in several:
        if not isinstance(each, str):
            raise BadInput(f"{role.capitalize()} must be text, not {type(each).__name__}.")
    return [Typed(each, role) for each in several]


def parse(
    potential: str | Iterable[str], over: str | Iterable[str], assume: str | Iterable[str] | None = None
) -> Model:
    """The model of a typed potential, or of a list of typed factors. The text is never executed.

    `over` declares the variables, and `assume` may give parameters a sign or make them whole numbers. Factors written
    "p(b | a) = ..." make a `Directed` model. A mistake raises `BadInput` with its place and cause.

    Examples
    --------
    >>> parse("exp(-βx²)", over="x in R")
    <Model: exp(-beta*x^2) over x in R>
    >>> parse("exp(sum(b[i] x[i], i=1..n))", over="x in {0,1}^n")
    <Model: exp(sum(b[i]*x[i], i=1..n)) over x in {0, 1}^n>
    """
    return Draft(
        texts(potential, "the potential"), texts(over, "the domains"), texts(assume or None, ASSUMPTIONS)
    ).model()


@_bounded
def read_formula(typed: Typed, scope: Scope) -> sp.Expr:
    tree = tree_of(typed)
    with reading(typed):
        if len(tree.children) > 1:
            raise Mistake.at(tree.children[1], "one value is needed here. Decimals take a point, as in 0.5.")
        scope.survey(tree)
        return Reader(typed.text, scope).value(tree.children[0])


@_bounded
def read_targets(typed: Typed, scope: Scope) -> list[Any]:
    """What a marginal is asked of: variables, whole vectors, or events."""
    tree = tree_of(typed)
    reader = Reader(typed.text, scope)
    with reading(typed):
        return [_target(reader, item) for item in items(tree)]


def _target(reader: Reader, node: Node) -> Any:
    if is_a(node, "NAME", "QUOTED") and node in reader.scope.vectors:
        return reader.scope.vector(node)
    # UAI and CNF files number their variables.
    return sp.Symbol(str(node)) if is_a(node, "NUMBER") else reader.read(node)


@_bounded
def read_values(typed: Typed, scope: Scope) -> dict[Any, Any]:
    """Assignments such as "beta=2, b=(0.8, 0.2), xray=yes". A named state becomes its name."""
    tree = tree_of(typed)
    reader, found = Reader(typed.text, scope), {}
    with reading(typed):
        for item in items(tree):
            if not (is_a(item, "comparison") and item.children[1::2] == ["=="]):
                raise Mistake.at(item, "a value is given as beta=2 or b=(1, 2.5), and decimals take a point.")
            name, _, value = item.children
            key = _target(reader, name)
            if not isinstance(key, sp.Symbol | sp.Indexed | sp.IndexedBase):
                raise Mistake.at(name, "a name is needed here.")
            if key in found:
                raise Mistake.at(name, f"{key} is given a value twice.")
            found[key] = _assigned(reader, name, value, isinstance(key, sp.IndexedBase))
    return found


def _assigned(reader: Reader, name: Any, node: Node, is_vector: bool) -> Any:
    if is_list(node) or (brackets(node) and is_vector):
        return [_assigned(reader, name, item, brackets(item) == "[]") for item in items(node)]
    value = reader.state(name, node)
    states = reader.scope.states.get(name.children[0] if is_a(name, "entry") else name)
    return states[value] if states and value.is_Integer and 0 <= value < len(states) else value
