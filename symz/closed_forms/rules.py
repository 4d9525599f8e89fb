"""The index of rules: which shape of total each is for, and the order in which they are tried.

A module of a rule package registers its rules by being there.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Collection, Iterator
from enum import IntEnum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from symz.closed_forms.site import Rule, Site, Span
from symz.core.subexpressions import kinds_in
from symz.weight import Form

PACKAGES = ("integrals", "series", "substitutions", "mechanisms")


class Priority(IntEnum):
    """Rules run by priority, so that the plainest formula is met first; within a priority, by file and line."""

    UNMASK = auto()
    KINKED = auto()
    PIECES = auto()
    KERNEL = auto()
    RESCALE = auto()
    ELEMENTARY = auto()
    SPECIAL = auto()
    TERMWISE = auto()
    TRANSFORM = auto()
    DIFFERENTIATE = auto()
    SUBSTITUTE = auto()
    FUNCTION = auto()
    RECENTRE = auto()
    INVERT = auto()
    EXPAND = auto()
    HALVE = auto()
    PARTS = auto()
    CONTINUE = auto()
    GENERAL = auto()


class Entry(NamedTuple):
    priority: Priority
    rule: Rule
    discrete: bool
    quick: bool
    over: Span
    having: tuple[object, ...]
    exponent: frozenset[int] | None
    factors: int | None

    def fits(self, form: Form) -> bool:
        if self.factors is not None and self.factors != len(form.factors):
            return False
        return self.exponent is None or (form.by_degree is not None and self.exponent.issuperset(form.by_degree))


_entries: list[Entry] = []


def rule(
    priority: Priority,
    *,
    sums: bool = False,
    integrals: bool | None = None,
    quick: bool = False,
    over: Span = Span.ANY,
    having: tuple[object, ...] = (),
    exponent: Collection[int] | None = None,
    factors: int | None = None,
) -> Callable[[Rule], Rule]:
    """Register a rule, which is shown only totals of the shape that it names.

    Parameters
    ----------
    sums, integrals
        A rule is for integrals, for sums, or for both if both are named.
    quick
        Whether `match` uses it.
    over
        The kinds of range.
    having
        Functions, operations or constants of which the weight must hold one.
    exponent
        The powers of the variable that the exponent may hold. With none, there is no exponent.
    factors
        How many factors the form has, besides the exponential and the power of the variable.
    """
    degrees = None if exponent is None else frozenset(exponent)

    def register(function: Rule) -> Rule:
        kinds = (True, False) if sums and integrals else (sums,)
        _entries.extend(Entry(priority, function, kind, quick, over, having, degrees, factors) for kind in kinds)
        return function

    return register


def rules_for(site: Site, quick: bool) -> Iterator[Entry]:
    """The rules for the shape of `site`, in order. Its form is read only once a rule is met that asks about it."""
    found = frozenset().union(*map(kinds_in, site.weight.formulas))
    for entry in _by_outline(site.axis.discrete, quick, site.span, found):
        if (entry.exponent is None and entry.factors is None) or entry.fits(site.form):
            yield entry


@cache
def entries() -> list[Entry]:
    for name in PACKAGES:
        package = importlib.import_module(f"symz.closed_forms.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return sorted(_entries, key=lambda entry: (entry.priority, entry.rule.__module__))


@lru_cache(maxsize=4096)
def _by_outline(discrete: bool, quick: bool, span: Span, found: frozenset[object]) -> list[Entry]:
    return [e for e in _by_range(discrete, quick, span) if not e.having or not found.isdisjoint(e.having)]


@cache
def _by_range(discrete: bool, quick: bool, span: Span) -> list[Entry]:
    return [e for e in entries() if e.discrete == discrete and (e.quick or not quick) and span in e.over]
