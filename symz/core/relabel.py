"""Swapping atoms in a formula without evaluating all of it again, as `xreplace` would."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, cmp_to_key
from typing import Any

import sympy as sp

from symz.core.functions import sigmoid, softplus
from symz.core.logic import unrelated

_ORDER = cmp_to_key(sp.Basic.compare)
_UNEVALUATED = (sp.Rel, sp.log, sp.gamma, sp.erf, sp.erfc, sp.cosh, sp.sinh, sp.sin, sp.cos, sp.Abs, sp.Piecewise)
_LINKS = (sp.exp, sp.log, sp.erf, sp.erfc, sigmoid, softplus)


def relabelled(expr: sp.Basic, labels: Mapping[Any, Any]) -> Any:
    """`expr` with atoms swapped one for one, such as each float for its decimal.

    SymPy would examine every linear predictor afresh, at 10 ms a row of data, though nothing in it can simplify.
    """

    @cache
    def walk(node: Any) -> tuple[Any, bool]:
        """The new node, and whether it holds a linear predictor."""
        if not node.args:
            return labels.get(node, node), False
        args, marks = zip(*map(walk, node.args), strict=True)
        if all(new is old for new, old in zip(args, node.args, strict=True)):
            return node, False
        if node.is_Mul and len(args) == 2 and args[0].is_Rational and args[1].is_Symbol and args[0] is not sp.S.One:
            return sp.Mul._from_args(args, True), False
        is_predictor = node.is_Add and all(arg.is_Rational or _is_multiple(arg) for arg in args)
        is_flat = (node.is_Mul or node.is_Add) and not any(arg.func is node.func for arg in args)
        if is_predictor or (is_flat and any(marks) and sum(arg.is_Number for arg in args) < 2):
            return _in_order(node, args), True
        if any(marks) and (isinstance(node, _LINKS) or (node.is_Pow and args[0].is_Add and args[1] != 1)):
            return node.func(*args, evaluate=False), True
        return node.func(*args), any(marks)

    return walk(expr)[0]


def renamed(expr: sp.Basic, twins: Mapping[Any, Any], settle: bool) -> Any:
    """`expr` with symbols swapped for others that differ only in their assumptions.

    Only with `settle` are those nodes evaluated that new assumptions can change, such as |x| and sqrt(x**2).
    """
    done: dict[sp.Basic, tuple[sp.Basic, bool]] = {}

    def walk(node: sp.Basic) -> tuple[sp.Basic, bool]:
        """The new node, and whether evaluation changed it."""
        if not node.args or node in twins:
            return twins.get(node, node), False
        return done.get(node) or done.setdefault(node, rebuild(node))

    def rebuild(node: sp.Basic) -> tuple[sp.Basic, bool]:
        args, changes = zip(*map(walk, node.args), strict=True)
        if all(new is old for new, old in zip(args, node.args, strict=True)):
            return node, False
        if not any(changes):
            if node.is_Add or node.is_Mul:
                return _in_order(node, args), False
            if not settle and isinstance(node, sp.And | sp.Or) and len(set(args)) == len(args):
                return unrelated(node.func, args), False
            if (not settle and (node.is_Pow or isinstance(node, _UNEVALUATED))) or _is_inert(node):
                return node.func(*args, evaluate=False), False
        rebuilt = node.func(*args)
        return rebuilt, rebuilt.func is not node.func or set(rebuilt.args) != set(args)

    return walk(expr)[0] if twins else expr


def _is_inert(node: sp.Basic) -> bool:
    """Whether `node` stays as it is, whatever is assumed of its symbols."""
    if isinstance(node, sp.exp):
        return not node.has(sp.log)
    first = node.args[0]
    if node.is_Pow:
        return bool(node.exp.is_Integer or first.is_Symbol or first.is_Add or (first.is_Rational and first.p > 0))
    return isinstance(node, sp.gamma) or (isinstance(node, sp.log) and bool(first.is_Symbol or first.is_Add))


def _in_order(node: sp.Expr, args: tuple[sp.Expr, ...]) -> sp.Expr:
    """The sum or product of `args`, of which at most one is a number and no two combine."""
    numbers = [arg for arg in args if arg.is_Number and arg is not node.identity]
    return node._from_args([*numbers, *sorted((arg for arg in args if not arg.is_Number), key=_ORDER)], True)


def _is_multiple(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[1].is_Symbol)
