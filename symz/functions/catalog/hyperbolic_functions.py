"""The hyperbolic functions and their inverses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import sympy as sp
from flint import arb
from sympy import exp, log, oo, sqrt

from symz.core.sign_sets import ANY, NEG, NONNEG, NONZERO, POS
from symz.functions import ranges
from symz.functions.function_record import (
    ARGUMENT,
    ODD,
    POSITIVE,
    Fact,
    FunctionRecord,
    Spelling,
    elementary,
    of_reciprocal,
    same_sign,
)
from symz.functions.local_forms import NIL, ONE, Course, Form, Near, odd
from symz.functions.ranges import INF, Range, either, monotone


def asinh_at_infinity(at: Near) -> sp.Expr:
    return log(at.u) + log(1 + sqrt(1 + at.u**-2))


def _at_infinity(sign: int) -> Form:
    return lambda at: exp(at.u) * (1 + sign * exp(-2 * at.u)) / 2


def _is_near(x: Range) -> bool:
    return bool(x.most < ranges.FAR)


def _far(sign: int) -> ranges.Rule:
    half, signed = Range(arb(0.5), arb(0.5)), Range(arb(sign), arb(sign))
    return lambda x: ranges.multiply(
        half, ranges.add(ranges.exp(x), ranges.multiply(signed, ranges.exp(ranges.negative(x))))
    )


def _reciprocal(head: type, of: type, **claims: Any) -> FunctionRecord:
    spelling = Spelling(head.__name__, (ARGUMENT,))
    return FunctionRecord(head, spellings=(spelling,), is_elementary=True, rewrite=lambda u: 1 / of(u), **claims)


_rising_cosh = monotone(arb.cosh, 0, INF, 1, INF)

RECORDS = [
    elementary(
        sp.sinh,
        ARGUMENT,
        singular=(),
        signs=ODD,
        slope=1,
        inverse=sp.asinh,
        facts=lambda f, u: same_sign(u, f - u),
        rewrite=lambda u: (exp(u) - exp(-u)) / 2,
        courses={0: Course({oo: _at_infinity(-1), -oo: odd(_at_infinity(-1))})},
        enclosure=either(_is_near, monotone(arb.sinh, -INF, INF, -INF, INF), _far(-1)),
    ),
    elementary(
        sp.cosh,
        ARGUMENT,
        singular=(),
        signs=POSITIVE,
        low=ONE,
        log_curvature=1,
        facts=lambda f, u: [Fact([(u, NONZERO)], f - 1, POS)],
        rewrite=lambda u: (exp(u) + exp(-u)) / 2,
        plus={-1: lambda u: 2 * sp.sinh(u / 2) ** 2},
        courses={0: Course({oo: _at_infinity(1), -oo: lambda at: _at_infinity(1)(at.mirrored)})},
        enclosure=either(_is_near, lambda x: _rising_cosh(ranges.absolute(x)), _far(1)),
    ),
    elementary(
        sp.tanh,
        ARGUMENT,
        singular=(),
        signs=ODD,
        low=-ONE,
        high=ONE,
        slope=1,
        inverse=sp.atanh,
        levels_off="at a constant",
        facts=lambda f, u: same_sign(u, u - f),
        rewrite=lambda u: sp.sinh(u) / sp.cosh(u),
        plus={1: lambda u: 2 / (1 + exp(-2 * u)), -1: lambda u: -2 / (1 + exp(2 * u))},
    ),
    _reciprocal(sp.coth, sp.tanh, singular=(0,), signs=(NEG, ANY, POS)),
    _reciprocal(sp.sech, sp.cosh, singular=(), signs=POSITIVE, low=NIL, high=ONE),
    _reciprocal(sp.csch, sp.sinh, singular=(0,), signs=(NEG, ANY, POS)),
    elementary(
        sp.asinh,
        singular=(),
        signs=ODD,
        slope=1,
        inverse=sp.sinh,
        facts=lambda f, u: same_sign(u, u - f),
        courses={0: Course({oo: asinh_at_infinity, -oo: odd(asinh_at_infinity)})},
    ),
    elementary(
        sp.acosh,
        domain=(ONE, oo),
        singular=(1,),
        signs=(NONNEG, NONNEG, NONNEG),
        low=NIL,
        slope=1,
        attains_ends=True,
        rewrite=lambda u: log(u + sqrt(u**2 - 1)),
    ),
    elementary(
        sp.atanh,
        domain=(-ONE, ONE),
        singular=(1, -1),
        signs=ODD,
        slope=1,
        inverse=sp.tanh,
        rewrite=lambda u: (log(1 + u) - log(1 - u)) / 2,
    ),
    replace(
        of_reciprocal(sp.acoth, sp.atanh),
        rewrite=lambda u: log((u + 1) / (u - 1)) / 2,
        pointwise=lambda u: sp.atanh(1 / u),
    ),
    replace(
        of_reciprocal(sp.asech, sp.acosh),
        rewrite=lambda u: log((1 + sqrt(1 - u**2)) / u),
        pointwise=lambda u: sp.acosh(1 / u),
    ),
    of_reciprocal(sp.acsch, sp.asinh),
]
