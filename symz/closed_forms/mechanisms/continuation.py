"""A sum whose terms diverge at one end although the whole does not, as in Frullani's integral.

Let R vanish at that end, or grow if the end is infinite. With the factor R**e, every term converges for e far enough
to one side, and its total continues meromorphically in e. Where the whole converges at e = 0, its total is continuous
there and equals the sum of the continuations, whose poles cancel. A bare power on the half-line counts as 0: cut at 1,
its two halves continue to opposite values.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import oo
from sympy.logic.boolalg import Boolean

from symz.algebra.derivatives import derivative
from symz.algebra.terms import depends, linear
from symz.closed_forms.mechanisms.linearity import summands
from symz.closed_forms.reading.harmonics import waves
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site
from symz.closed_forms.values.laurent import coefficient
from symz.core.construct import add, mul
from symz.core.logic import all_of, any_of
from symz.core.steps import Step

MOST_PARTS = 16


@rule(Priority.CONTINUE, sums=True, integrals=True)
def continuation(site: Site) -> Found | None:
    if site.small or not len(parts := summands(site)) > 1:
        return None
    parts = [term for part in parts for term in summands(site.to("continue", part))]
    if len(parts) > MOST_PARTS:
        return None
    epsilon = site.symbol(("epsilon", "delta"))
    for regulator in _regulators(site):
        answers = []
        for part in parts:
            if (answer := _continued(site, part * regulator**epsilon, epsilon)) is None:
                break
            answers.append(answer)
        else:
            return _add_up(site, answers, regulator, epsilon)
    return None


def _regulators(site: Site) -> Iterator[sp.Expr]:
    form, (low, high) = site.form, site.ends
    for base, power in form.powers.items():
        is_singular = site.context.sign(power) != 1 and linear(base, site.x) and site.sign_inside(base) == 1
        if is_singular and (
            site.axis.discrete or any(not end.is_infinite and site.at(base, end) == 0 for end in (low, high))
        ):
            yield base
    if low == 0 and form.degree == 0 and not site.axis.discrete:
        yield site.x


def _continued(site: Site, weight: sp.Expr, epsilon: sp.Symbol) -> tuple[sp.Expr, Boolean] | None:
    """The continued total of one term, and the conditions on it that do not involve epsilon."""
    part = replace(site.to("continue", weight, standing="signed"), small=(epsilon,))
    if (
        part.ends == (0, oo)
        and not (part.axis.discrete or part.form.exponent)
        and (value := _undamped(part)) is not None
    ):
        return value, sp.true
    if (found := part.solve()) is None:
        return None
    cases = []
    for case in sp.Or.make_args(sp.to_dnf(found.finite_if)):
        needs = sp.And.make_args(case)
        moving = [need for need in needs if depends(need, epsilon)]
        # One bound on epsilon can always be met, and so can several that point the same way.
        slopes = {
            sp.sign(derivative(need.gts - need.lts, epsilon)) if hasattr(need, "gts") else None for need in moving
        }
        if not (
            slopes <= {1}
            or slopes <= {-1}
            or part.ends == (0, oo)
            and not part.axis.discrete
            and _has_strip(site, moving, epsilon)
        ):
            continue
        cases.append(all_of(*(need for need in needs if need not in moving)))
    return (found.value, any_of(*cases)) if cases else None


def _undamped(site: Site) -> sp.Expr | None:
    """A power times waves, on the half-line. The steady part counts as 0."""
    form = site.form
    if (spectrum := waves(mul(*(base**power for base, power in form.factors.items())), site.x)) is None:
        return None
    s, parts = form.degree + 1, []
    for (frequency, phase), size in spectrum.items():
        if not site.vanishes(frequency):
            sign = 1 if phase == 0 else site.sign(frequency)
            parts.append(size * sp.cos(sp.expand(sp.pi * s / 2 + sign * phase)) / site.abs(frequency) ** s)
    return form.constant * sp.gamma(s) * add(*parts)


def _has_strip(site: Site, bounds: list[Boolean], epsilon: sp.Symbol) -> bool:
    """Whether some epsilon meets all the bounds, whatever the parameters."""
    lines = [linear(bound.gts - bound.lts, epsilon) if hasattr(bound, "gts") else None for bound in bounds]
    if not all(line and line[1].is_number for line in lines):
        return False
    floors, ceilings = ([-line[0] / line[1] for line in lines if line and line[1] * side > 0] for side in (1, -1))
    return all(site.context.sign(sp.expand(high - low)) == 1 for low in floors for high in ceilings)


def _add_up(site: Site, answers: list[tuple[sp.Expr, Boolean]], regulator: sp.Expr, epsilon: sp.Symbol) -> Found | None:
    proof = site.convergence()
    finite_if = all_of(proof.finite_if, *(condition for _, condition in answers))
    if not site.context.possible(finite_if):
        return None
    continued = add(*(value for value, _ in answers))
    if (value := coefficient(site.assuming(finite_if), continued, epsilon, 0)) is None:
        return None
    says = (
        "The terms may diverge one by one. With a factor {factor} they do not, and they add up to {continued}. "
        "The whole converges at {epsilon} = 0, so it is the limit of that."
    )
    names = {"factor": regulator**epsilon, "continued": continued, "epsilon": epsilon}
    step = Step("continuation", says, site.total, value, names, finite_if, shows="finite")
    return Found(value, finite_if, proof.infinite_if, (*proof.steps, step), sharp=False)
