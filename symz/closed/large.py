"""Large numbers in exponents, orders and factorials, which the rules see as symbols.

The sum of 3**k up to 10**8 is found as that up to N. Only then is it judged whether the value can be written out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp

from symz.algebra import attempt
from symz.algebra.sizes import FACTORIALS, PRODUCTS, RECURRENCES, evaluated
from symz.closed.reading.terms import depends
from symz.closed.site import Found, Site
from symz.core.steps import Step

LARGE = 10**4
# Numbers as near as this to a multiple of one another share a symbol, since a rule may need them to be related.
NEAR, MOST_TIMES = 100, 4
_WITH_ORDER = (*RECURRENCES, sp.besseli, sp.besselj, sp.besselk, sp.polylog)


def with_large_numbers_named(site: Site, solve: Callable[[Site], Found | None]) -> Found | None:
    """What `solve` finds for `site`; None if that holds a number too long for the steps that are left."""
    values: dict[sp.Symbol, sp.Expr] = {}
    names: dict[sp.Expr, sp.Expr] = {}
    for number in sorted(_large_numbers(site), key=lambda number: (abs(number), number)):
        size = max(abs(number), 1 / abs(number))
        if (name := _in_terms_of(values, size)) is None:
            symbol = site.symbol("NMKL", integer=True, positive=True)
            values[symbol] = sp.floor(size)
            site = site.assuming(symbol > values[symbol] - 2, symbol < values[symbol] + 2)
            name = symbol + size - values[symbol]
        names[number] = sp.sign(number) * (name if size == abs(number) else 1 / name)
    if not names:
        return solve(site)
    axis = replace(site.axis, low=site.axis.low.xreplace(names), high=site.axis.high.xreplace(names))
    found = solve(replace(site, weight=site.weight.xreplace(names), axis=axis))
    return found and attempt(lambda: _at(found, values))


def _at(found: Found, values: dict[sp.Symbol, sp.Expr]) -> Found:
    naming = (Step("name", "Write {name} for {number}.", names={"name": s, "number": n}) for s, n in values.items())
    steps = [replace(step, requires=evaluated(step.requires, values)) for step in found.steps]
    value, finite_if, infinite_if = (evaluated(e, values) for e in (found.value, found.finite_if, found.infinite_if))
    return Found(
        value, finite_if, infinite_if, (*naming, *(s for s in steps if s.requires is not sp.false)), found.sharp
    )


def _in_terms_of(values: dict[sp.Symbol, sp.Expr], size: sp.Expr) -> sp.Expr | None:
    for symbol, value in values.items():
        for times in range(1, MOST_TIMES + 1):
            if abs(size - times * value) <= NEAR:
                return times * symbol + size - times * value
    return None


def _large_numbers(site: Site) -> set[sp.Expr]:
    """Those in a count. If the variable is in one, any number that places the mass can end up there, or its inverse."""
    counts = list(_counts(site.weight))
    if any(depends(count, site.x) for count in counts):
        numbers = sp.Tuple(site.weight, *site.ends).atoms(sp.Rational)
        return {
            number for number in numbers if abs(number.p) > LARGE * number.q or 0 < LARGE * abs(number.p) < number.q
        }
    return {number for count in counts for number in count.atoms(sp.Rational) if abs(number.p) > LARGE * number.q}


def _counts(weight: sp.Expr) -> Iterator[sp.Expr]:
    """The parts of `weight` that say how many factors an exact value has."""
    for part in sp.preorder_traversal(weight):
        if part.is_Pow or (isinstance(part, sp.exp) and part.has(sp.log)):
            yield part.exp
        elif isinstance(part, (*FACTORIALS, *PRODUCTS, sp.beta)):
            yield from part.args
        elif isinstance(part, _WITH_ORDER):
            yield part.args[0]
