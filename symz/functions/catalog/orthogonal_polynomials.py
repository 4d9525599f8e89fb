"""The classical orthogonal polynomials, whose first argument is the degree."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy import factorial, oo

from symz.core.sign_sets import NONNEG
from symz.functions.evaluators import Evaluator, by_name
from symz.functions.function_record import (
    FACTORIAL,
    ORDER,
    FunctionRecord,
    Needs,
    Spelling,
)
from symz.functions.local_forms import Course, Near, NoForm, Remainder


def _growing_as(lead: Callable[[sp.Expr], sp.Expr]) -> Course:
    """By the leading coefficient of each degree."""

    def form(at: Near, degree: sp.Expr, *others: sp.Expr) -> sp.Expr:
        if not degree.is_integer:
            raise NoForm
        at.case.require(degree + 1)
        return lead(degree) * at.u**degree * (1 + Remainder(1 / at.u))

    return Course({oo: form, -oo: form})


def _past_the_zeros(degree: sp.Expr, u: sp.Expr) -> Needs:
    return [(degree, NONNEG), (u - 1, NONNEG)]


_LAGUERRE = _growing_as(lambda n: (-1) ** n / factorial(n))

RECORDS = [
    FunctionRecord(
        sp.legendre,
        2,
        spellings=(Spelling("legendre", (ORDER, FACTORIAL)),),
        positive_when=_past_the_zeros,
        evaluators=by_name("legendre"),
        ball=lambda n, x: x.legendre_p(n),
    ),
    FunctionRecord(
        sp.hermite,
        2,
        spellings=(Spelling("hermite", (ORDER, FACTORIAL)),),
        courses={1: _growing_as(lambda n: 2**n)},
        evaluators=by_name("hermite"),
        ball=lambda n, x: x.hermite_h(n),
    ),
    FunctionRecord(
        sp.laguerre,
        2,
        spellings=(Spelling("laguerre", (ORDER, FACTORIAL)),),
        courses={1: _LAGUERRE},
        evaluators={"value": Evaluator(lambda mp, n, x: mp.laguerre(n, 0, x))},
        ball=lambda n, x: x.laguerre_l(n),
    ),
    FunctionRecord(
        sp.assoc_laguerre,
        3,
        spellings=(Spelling("assoc_laguerre", (ORDER, ORDER, FACTORIAL)),),
        courses={2: _LAGUERRE},
        evaluators=by_name("laguerre"),
        ball=lambda n, a, x: x.laguerre_l(n, a),
    ),
    FunctionRecord(
        sp.chebyshevt,
        2,
        positive_when=_past_the_zeros,
        evaluators=by_name("chebyt"),
        ball=lambda n, x: x.chebyshev_t(n),
    ),
    FunctionRecord(
        sp.chebyshevu,
        2,
        positive_when=_past_the_zeros,
        evaluators=by_name("chebyu"),
        ball=lambda n, x: x.chebyshev_u(n),
    ),
    FunctionRecord(sp.gegenbauer, 3, evaluators=by_name("gegenbauer"), ball=lambda n, a, x: x.gegenbauer_c(n, a)),
    FunctionRecord(sp.jacobi, 4, evaluators=by_name("jacobi"), ball=lambda n, a, b, x: x.jacobi_p(n, a, b)),
]
