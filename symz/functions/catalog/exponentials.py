"""The exponential and the logarithm, the logistic pair, and the function of Lambert."""

from __future__ import annotations

import sympy as sp
from flint import arb
from sympy import exp, factorial, log, oo, sqrt

from symz.core.logistic import sigmoid, softplus
from symz.core.sign_sets import ANY, NEG, NONZERO, POS
from symz.functions import ranges
from symz.functions.evaluators import Code, Evaluator
from symz.functions.function_record import (
    ARGUMENT,
    NO_LIMIT,
    ODD,
    POSITIVE,
    Fact,
    FunctionRecord,
    Spelling,
    elementary,
    same_sign,
)
from symz.functions.local_forms import NIL, ONE, Course, Near, Remainder


def _about_exp(f: sp.Expr, u: sp.Expr) -> list[Fact]:
    return [*same_sign(u, f - 1), Fact([(u, NONZERO)], f - 1 - u, POS)]


def _about_log(f: sp.Expr, u: sp.Expr) -> list[Fact]:
    off_one = [(u, POS), (u - 1, NONZERO)]
    tangents = [Fact(off_one, u - 1 - f, POS), Fact(off_one, u * f - u + 1, POS)]
    return [*same_sign(u - 1, f, (u, POS)), *tangents, *same_sign(u - sp.E, f - 1, (u, POS))]


def lambert_at_infinity(at: Near) -> sp.Expr:  # 4.13
    size = log(at.u)
    return size - log(size) + log(size) / size + Remainder((log(size) / size) ** 2)


_BRANCH_POINT = -sp.exp(-1, evaluate=False)
_LAMBERT = {"value": Evaluator(lambda mp, x, branch=0: mp.lambertw(x, int(mp.nint(branch))))}

RECORDS = [
    # Typed maths guards exp itself, since SymPy turns exp(k*log(x)) into a power.
    elementary(
        sp.exp,
        spellings=(),
        singular=(),
        signs=POSITIVE,
        low=NIL,
        slope=1,
        inverse=log,
        facts=_about_exp,
        enclosure=ranges.exp,
        code=(Code.everywhere("exp"), Code.everywhere("expm1")),
    ),
    elementary(
        sp.log,
        spellings=(
            Spelling("log ln", (NO_LIMIT, NO_LIMIT), optional=1),
            Spelling("log2", (NO_LIMIT,), lambda x: log(x, 2)),
            Spelling("log10", (NO_LIMIT,), lambda x: log(x, 10)),
            Spelling("log1p", (NO_LIMIT,), lambda x: log(1 + x)),
            Spelling("logit", (NO_LIMIT,), lambda p: log(p / (1 - p))),
        ),
        domain=(NIL, oo),
        is_domain_open=True,
        singular=(0,),
        sign_rule=lambda signs_of, u: signs_of(u - 1),
        slope=1,
        inverse=exp,
        facts=_about_log,
        code=(Code.everywhere("log"), Code.everywhere("log1p")),
    ),
    FunctionRecord(
        sigmoid,
        spellings=(Spelling("sigmoid expit logistic inv_logit", (ARGUMENT,)),),
        singular=(),
        signs=POSITIVE,
        low=NIL,
        high=ONE,
        slope=1,
        rewrite=lambda u: 1 / (1 + exp(-u)),
        ball=lambda x: 1 / (1 + (-x).exp()),
    ),
    FunctionRecord(
        softplus,
        spellings=(Spelling("softplus", (ARGUMENT,)),),
        singular=(),
        signs=POSITIVE,
        low=NIL,
        slope=1,
        rewrite=lambda u: log(1 + exp(u)),
        ball=lambda x: x.max(arb(0)) + (-abs(x)).exp().log1p(),
    ),
    FunctionRecord(
        sp.LambertW,
        spellings=(Spelling("lambertw", (NO_LIMIT,)),),
        domain=(_BRANCH_POINT, oo),
        singular=(_BRANCH_POINT,),
        signs=ODD,
        low=-ONE,
        slope=1,
        attains_ends=True,
        courses={
            0: Course(
                {
                    oo: lambert_at_infinity,
                    NIL: lambda at: at.u * at.sum(lambda k: sp.Integer(k + 1) ** k / factorial(k + 1), -at.u),
                    _BRANCH_POINT: lambda at: Remainder(sqrt(at.u - _BRANCH_POINT)) - 1,
                }
            )
        },
        evaluators=_LAMBERT,
        ball=arb.lambertw,
    ),
    # The second argument is the branch.
    FunctionRecord(sp.LambertW, 2, signs=(NEG, ANY, ANY), evaluators=_LAMBERT),
]
