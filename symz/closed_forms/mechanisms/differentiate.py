"""Moments by differentiating under the integral sign.

If M(e) is the total of exp(e*L) w and is finite for all small e of both signs, it is analytic there, and its n-th
derivative at 0 is the total of L**n w. With L = x, M stays analytic on the whole imaginary axis, where it is the
Fourier transform of w.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import S
from sympy.logic.boolalg import Boolean

from symz.algebra import positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import depends, is_natural, linear, occurrences
from symz.closed_forms.reading.harmonics import WAVES, Wave, waves
from symz.closed_forms.reading.one_exponential import exponentials
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.closed_forms.values.laurent import coefficient
from symz.core.construct import exp, mul, power_of, replaced, sub
from symz.core.subexpressions import atoms, has

HIGHEST_ORDER = 6
ENTIRE_OR_MEROMORPHIC = (sp.exp, sp.gamma, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, sp.erfc, sp.erfi, sp.polygamma)


@rule(Priority.DIFFERENTIATE, sums=True, integrals=True)
def moment(site: Site) -> Found | None:
    if len(site.small) > 1:
        return None
    for statistic, order, kernel in _statistics(site):
        epsilon, tilted = _tilted(site, kernel, statistic)
        if (found := tilted.solve()) is None or (finite_if := at_zero(found.finite_if, epsilon)) is None:
            continue
        if not site.context.possible(finite_if):
            continue
        if (value := coefficient(site.assuming(finite_if), found.value, epsilon, order)) is not None:
            says = "The factor {factor} comes from differentiating {tilt} in {epsilon} at 0."
            names = {
                "factor": power_of(statistic, order),
                "tilt": exp(mul(epsilon, statistic)),
                "epsilon": epsilon,
            }
            return _conclude(site, "differentiate", says, mul(sp.factorial(order), value), found, finite_if, **names)
    return None


@rule(Priority.DIFFERENTIATE, sums=True, integrals=True, having=WAVES)
def fourier(site: Site) -> Found | None:
    form, x = site.form, site.x
    circular = [
        base
        for base, power in form.factors.items()
        if isinstance(base.as_coeff_Mul()[1], sp.sin | sp.cos) and power == 1
    ]
    if len(circular) != 1 or site.small or not (spectrum := waves(circular[0], x)):
        return None
    [(wave, amplitude)], kernel = spectrum.items(), form.without(*circular).expr
    if occurrences(kernel, x, sp.sin, sp.cos, sp.tan) or site.vanishes(wave.frequency):
        return None
    epsilon, tilted = _tilted(site, kernel, x)
    if (found := tilted.solve()) is None or (finite_if := at_zero(found.finite_if, epsilon)) is None:
        return None
    if (
        not site.context.possible(finite_if)
        or (value := _real_part(site.assuming(finite_if), found.value, epsilon, wave)) is None
    ):
        return None
    says = "Use {tilt} in place of the wave, then put {epsilon} = {frequency} and take the real part."
    names = {"tilt": exp(epsilon * x), "epsilon": epsilon, "frequency": sp.I * wave.frequency}
    return _conclude(site, "fourier", says, amplitude * value, found, finite_if, **names)


def _statistics(site: Site) -> Iterator[tuple[sp.Expr, int, sp.Expr]]:
    """Ways to write the weight as statistic**order * kernel, with a statistic that the kernel's family may absorb."""
    form, x = site.form, site.x
    for base, power in form.factors.items():
        sign, function = base.as_coeff_Mul()
        is_absorbed = isinstance(function, sp.log) or (
            isinstance(function, sp.Function) and any(rest.has(function) for _, rest in form.exponent)
        )
        if is_absorbed and is_natural(power) and power <= HIGHEST_ORDER and not has(function.args[0], sp.log):
            yield function, int(power), mul(sign**power, form.without(base).expr)
    if not (is_natural(form.degree) and 0 < form.degree <= HIGHEST_ORDER):
        return
    kernel = replace(form, degree=S.Zero).expr
    is_transcendental = bool((form.factors or form.exponent.keys() - {(1, 1), (2, 1)}) and exponentials(form))
    if site.span is Span.LINE:
        is_transcendental = is_transcendental or has(kernel, sp.erf, sp.erfc, sp.besselk)
    elif form.exponent.keys() - {(1, 1)}:
        return
    if is_transcendental:
        yield x, int(form.degree), kernel


def _tilted(site: Site, kernel: sp.Expr, statistic: sp.Expr) -> tuple[sp.Symbol, Site]:
    epsilon = site.symbol(("epsilon", "delta", "eta"))
    tilt = power_of(statistic.args[0], epsilon) if isinstance(statistic, sp.log) else exp(mul(epsilon, statistic))
    return epsilon, replace(site.to("tilt", mul(kernel, tilt), standing="signed"), small=(*site.small, epsilon))


def at_zero(condition: Boolean, epsilon: sp.Symbol) -> Boolean | None:
    """A condition under which `condition` holds for all small epsilon. None unless that is seen at epsilon = 0."""
    if any(depends(relation, epsilon) for relation in atoms(condition, sp.Ge, sp.Le, sp.Eq, sp.Not)):
        return None
    strict = [test for test in atoms(condition, sp.Gt, sp.Lt) if depends(test, epsilon)]
    limits = {test: positive(replaced(sub(test.gts, test.lts), {epsilon: S.Zero})) for test in strict}
    return replaced(condition, {epsilon: S.Zero, **limits})


def _conclude(
    site: Site, name: str, says: str, value: sp.Expr, inner: Found, finite_if: Boolean, **names: object
) -> Found:
    """The inner steps hold for small values of the new parameter; the last step removes it."""
    last = site.step(name, says, value, finite_if, **names).but(shows="finite")
    steps = tuple(step.but(shows=None) for step in inner.sufficient().steps)
    return Found(value, finite_if, sp.false, (*steps, last), finite_if is sp.true)


def _real_part(site: Site, transform: sp.Expr, epsilon: sp.Symbol, wave: Wave) -> sp.Expr | None:
    """Re(exp(i*phase) M(i*frequency)), if the formula for M is analytic along the imaginary axis."""
    if isinstance(transform, sp.Piecewise):
        pieces = [(_real_part(site.assuming(when), value, epsilon, wave), when) for value, when in transform.args]
        return None if any(value is None for value, _ in pieces) else sp.Piecewise(*pieces)
    if not all(isinstance(f, ENTIRE_OR_MEROMORPHIC) for f in occurrences(transform, epsilon, sp.Function)):
        return None
    polar = {}
    for power in occurrences(transform, epsilon, sp.Pow):
        if depends(power.base, epsilon) and not power.exp.is_Integer:
            line = linear(power.base, epsilon)
            if line is None or site.context.sign(line[0]) != 1:
                return None
            a, b = line[0], line[1] * wave.frequency
            polar[power] = (a**2 + b**2) ** (power.exp / 2) * exp(sp.I * power.exp * sp.atan(b / a))
        elif not depends(power.base, epsilon):
            polar[power] = exp(power.exp * sp.log(power.base))
        elif site.axis.discrete and not site.context.sign(flat(replaced(power.base, {epsilon: S.Zero}))):
            return None
    value = replaced(replaced(transform, polar), {epsilon: sp.I * wave.frequency}) * exp(sp.I * wave.phase)
    # SymPy cannot see from the context that the constants are real.
    parts = [part for part in atoms(value, sp.Pow, sp.Function) if not has(part, sp.I) and part.free_symbols]
    constants = {
        part: sp.Dummy(real=True)
        for part in sorted(parts, key=sp.default_sort_key)
        if not (part.is_Pow and part.exp.is_Integer)
    }
    constants |= {
        part: sp.Dummy(real=True)
        for part in sorted(parts, key=sp.default_sort_key)
        if part.is_Pow and part.exp.is_negative
    }
    real = replaced(value, constants).replace(sp.exp, lambda z: exp(sp.expand(z))).as_real_imag()[0]
    real = factored(replaced(real, {dummy: part for part, dummy in constants.items()}))
    return sp.re(value, evaluate=False) if has(real, sp.re, sp.im, sp.arg, sp.I) else real
