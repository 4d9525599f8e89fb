"""A formula as a graph of operations, in the order in which they are carried out.

SymPy reorders and regroups as it pleases, which changes the rounding. A `Node` stays as it was built, so that
`error_bounds` bounds the error of the very operations that `code_writer` spells.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import sympy as sp

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
CONDITIONS = (*COMPARISONS, "And", "Or", "Not", "AllOver")
_ARGUMENTS = operator.attrgetter("args")


class Node:
    """An operation on other nodes, or a leaf that holds a name or a number. Equal nodes are one object."""

    _known: ClassVar[WeakValueDictionary[Any, Node]] = WeakValueDictionary()
    op: str
    args: tuple[Node, ...]
    leaf: Any

    def __new__(cls, op: str, *args: Node, leaf: Any = None) -> Node:
        node = super().__new__(cls)
        node.op, node.args, node.leaf = op, args, leaf
        return cls._known.setdefault((op, args, leaf), node)

    def __add__(self, other: Node) -> Node:
        return total([self, other])

    def __sub__(self, other: Node) -> Node:
        return total([self, -other])

    def __neg__(self) -> Node:
        return number(-self.leaf) if self.op == "number" else Node("negative", self)

    def __mul__(self, other: Node) -> Node:
        if ZERO in (self, other):
            return ZERO
        if self.op == other.op == "number":
            return number(self.leaf * other.leaf)
        if ONE in (self, other):
            return other if self is ONE else self
        return Node("multiply", self, other)

    def __truediv__(self, other: Node) -> Node:
        return self if self is ZERO or other is ONE else Node("divide", self, other)

    def __abs__(self) -> Node:
        if self.op == "number":
            return number(abs(self.leaf))
        if self.op == "negative":
            return abs(self.args[0])
        return self if self.op in ("Abs", "exp", "sqrt") else Node("Abs", self)


def number(value: Any) -> Node:
    return Node("number", leaf=sp.S(value))


def named(code: str) -> Node:
    return Node("name", leaf=code)


ZERO, ONE, INF, NAN = map(number, (0, 1, sp.oo, sp.nan))
# Where a value does not exist. It is written as nan, as is NAN, which stands for a value that no formula here gives.
UNDEFINED = Node("undefined")


def total(terms: Iterable[Node]) -> Node:
    kept = [term for term in terms if term is not ZERO] or [ZERO]
    return Node("add", *kept) if len(kept) > 1 else kept[0]


def where(condition: Node, value: Node, otherwise: Node) -> Node:
    return value if value is otherwise else Node("where", condition, value, otherwise)


def joined(op: str, parts: Iterable[Node]) -> Node:
    return functools.reduce(functools.partial(Node, op), parts)


def in_order(results: Iterable[Node], needed: Callable[[Node], Iterable[Node]] = _ARGUMENTS) -> Iterator[Node]:
    """Each node once, after the arguments that it needs."""
    seen: set[Node] = set()

    def visit(node: Node) -> Iterator[Node]:
        if node not in seen:
            seen.add(node)
            for arg in needed(node):
                yield from visit(arg)
            yield node

    for result in results:
        yield from visit(result)


class Reader:
    """Turns formulas into nodes, given those of their symbols. A constant is one leaf."""

    def __init__(self, symbols: Mapping[sp.Basic, Node]) -> None:
        self._read = dict(symbols)

    def __call__(self, expr: sp.Basic) -> Node:
        if expr not in self._read:
            self._read[expr] = self._node(expr)
        return self._read[expr]

    def _node(self, expr: sp.Basic) -> Node:
        if isinstance(expr, sp.Expr) and expr.is_number and expr.evalf(20).is_Number:
            return number(expr)
        return self.operation(expr)

    def operation(self, expr: sp.Basic) -> Node:
        if expr.is_Add:
            return total(map(self, expr.as_ordered_terms()))
        if expr.is_Mul or _is_divisor(expr):
            return self._product(expr)
        if expr.is_Pow:
            return Node("sqrt", self(expr.base)) if expr.exp == sp.S.Half else Node("power", *map(self, expr.args))
        if isinstance(expr, sp.Piecewise):
            node = NAN
            for value, when in reversed(expr.args):
                node = self(value) if when is sp.true else where(self(when), self(value), node)
            return node
        if isinstance(expr, sp.ITE):
            return self(expr.to_nnf())
        if isinstance(expr, sp.Heaviside):
            return self(expr.rewrite(sp.Piecewise))
        if isinstance(expr, sp.Rel):
            return Node(expr.rel_op, *map(self, expr.args))
        return self._function(expr)

    def _product(self, expr: sp.Expr) -> Node:
        scale, rest = expr.as_coeff_Mul()
        factors = (abs(scale), *sp.Mul.make_args(rest))
        node = functools.reduce(operator.mul, (self(factor) for factor in factors if not _is_divisor(factor)))
        for factor in filter(_is_divisor, factors):
            node /= self(factor.base**-factor.exp)
        return -node if scale < 0 else node

    def _function(self, expr: sp.Basic) -> Node:
        function = type(expr).__name__
        if isinstance(expr, sp.And | sp.Or | sp.Max | sp.Min):
            return joined(function, map(self, expr.args))
        if isinstance(expr, sp.hyper):
            return Node(f"hyper{len(expr.ap)}{len(expr.bq)}", *map(self, (*expr.ap, *expr.bq, expr.argument)))
        if isinstance(expr, sp.zeta) and len(expr.args) == 1:
            return Node(function, self(expr.args[0]), ONE)
        return Node(function, *map(self, expr.args))


def _is_divisor(factor: sp.Basic) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp < 0)
