"""The order in which rules are tried. A module of a rule package registers its rules by being there."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from symz.closed_forms.site import Rule

PACKAGES = ("integrals", "series", "substitutions", "mechanisms")


class Stage(IntEnum):
    """Rules run by stage, so that the plainest formula is met first; within a stage, by file and line."""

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
    stage: Stage
    rule: Rule
    discrete: bool
    quick: bool


_entries: list[Entry] = []


def rule(
    stage: Stage, *, sums: bool = False, integrals: bool | None = None, quick: bool = False
) -> Callable[[Rule], Rule]:
    """Register a rule: for integrals, for `sums`, or for both if both are named. `match` uses only the `quick` ones."""

    def register(function: Rule) -> Rule:
        kinds = [True] * sums + [False] * (not sums or bool(integrals))
        _entries.extend(Entry(stage, function, discrete, quick) for discrete in kinds)
        return function

    return register


@cache
def rules(discrete: bool, quick: bool) -> list[tuple[Stage, Rule]]:
    for name in PACKAGES:
        package = importlib.import_module(f"symz.closed_forms.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    entries = sorted(_entries, key=lambda entry: (entry.stage, entry.rule.__module__))
    return [(entry.stage, entry.rule) for entry in entries if entry.discrete == discrete and (entry.quick or not quick)]
