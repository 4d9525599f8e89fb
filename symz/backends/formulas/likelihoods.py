"""A likelihood of many rows is judged factor by factor, since SymPy takes seconds merely to multiply it out."""

from __future__ import annotations

import sympy as sp

from symz.core.axes import Axis
from symz.core.derivation import Derivation
from symz.core.verdict import Verdict
from symz.weight.spec import Spec

_MANY = 30


def verdict_of_likelihood(spec: Spec) -> Verdict | None:
    """The verdict on a long product over intervals with no parameters, if its exponential rates settle it."""
    if not spec.is_sized or spec.is_finite or not all(isinstance(factor, sp.Expr) for factor in spec.factors):
        return None
    factors, domains = spec.expanded.factors, spec.expanded.domains
    axes = tuple(Axis(name, each.start, each.end) for name, each in domains.items() if isinstance(each, sp.Interval))
    if sum(map(_length, factors)) <= _MANY or len(axes) < len(domains) or spec.parameters:
        return None
    from symz.existence.several import decide_product

    proof = decide_product(factors, axes)
    if sp.true not in (proof.finite_if, proof.infinite_if):
        return None
    return Verdict(proof.finite_if, proof.infinite_if, arguments=proof.steps, derivation=Derivation(proof.steps))


def _length(factor: sp.Expr) -> int:
    parts = sp.Mul.make_args(factor)
    return sum(len(sp.Add.make_args(part.args[0])) if isinstance(part, sp.exp) else 1 for part in parts)
