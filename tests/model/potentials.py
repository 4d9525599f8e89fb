"""Random scalar potentials with parameters, held against mpmath.

For a long run: python -m tests.model.potentials FIRST_SEED LAST_SEED
"""

import itertools
import random
import sys
import traceback
from collections import Counter
from typing import NamedTuple

import mpmath
import sympy as sp
from sympy import Abs, Max, Min, Piecewise, Rational, cos, exp, log, oo, sin, sqrt

import symz

x, y, a, b, p = *sp.symbols("x y a b"), sp.Symbol("p", positive=True)
HALF = Rational(1, 2)
# Whole and half numbers are where the cases of a formula meet.
VALUES = [Rational(k, 2) for k in (-4, -3, -2, -2, -1, 0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 6)] + [Rational(3, 4)]
LANDMARKS = (-8, -2, -1, 0, 1, 2, 8)
SECONDS = 20
SLOW = (sp.Integral, sp.Sum, sp.meijerg, sp.hyper, sp.lerchphi, sp.besselk)


class Range(NamedTuple):
    low: sp.Expr
    high: sp.Expr
    discrete: bool = False

    @property
    def domain(self):
        return sp.Range(self.low, self.high + 1) if self.discrete else sp.Interval.open(self.low, self.high)


INTERVALS = [Range(*map(sp.S, ends)) for ends in [(0, oo)] * 4 + [(-oo, oo)] * 2 + [(0, 1)] * 2 + [(1, oo), (-1, 2)]]
LATTICES = [Range(*map(sp.S, ends), True) for ends in [(0, oo), (1, oo), (1, oo), (2, oo), (-oo, oo), (1, 12)]]


def _factor(rng, v, span):
    """A function of v that is positive on most of `span`, and never negative."""
    c = rng.choice([a, a, b, -a, a - 1, a + b, p, -p, -1, -2, 2, HALF, -HALF, -3 * HALF])
    k = rng.choice([p, p, a**2, 1, 1, 2, HALF])
    r = v if span.low >= 0 else Abs(v)
    r = r + 1 if span.discrete and span.low < 1 else r
    u = rng.choice([r] * 6 + [r**2, sqrt(r), 1 / r, 2 * r, p * r, log(1 + r)])
    plain = [u**c, r**c, (k + u) ** c, (1 + v**2) ** c, exp(c * u), exp(-u), exp(c * v), exp(-k * v**2), p**v]
    rare = [
        exp(-((v - c) ** 2)),
        exp(c * v ** rng.choice([3, 4]) - v),
        exp(-(r**p)),
        log(1 + u) ** c,
        (1 + exp(v)) ** c,
        1 / (exp(u) - 1),
        sp.cosh(v) ** c,
        sp.tanh(u),
        sp.atan(u) ** c,
        sp.erfc(c * v),
        sp.erf(u),
        sp.expint(1, u),
        sp.uppergamma(3 * HALF, u),
        sp.besseli(0, u) * exp(-u),
        exp(-k * Abs(v - 1)),
        Max(1, u) ** c,
        Min(k + 1, u),
        Piecewise((1, v > c), (0, True)),
        Piecewise((r**c, v < 1), (exp(-v), True)),
        2 + cos(v),
        sin(v) ** 2,
    ]
    if span.discrete:
        rare += [1 / sp.factorial(r), sp.binomial(2 * r, r), sp.gamma(r + p) / sp.factorial(r), 1 / (r * (r + k))] * 2
    else:
        rare += [Abs(v - 1) ** c, Abs(log(r)) ** c, Abs(v - 1) ** c]
    if not span.discrete and span.high != oo:
        rare += [(span.high - v) ** c, sp.floor(v) + 2, sp.ceiling(2 * v) ** 2, exp(c * cos(sp.pi * v))]
    return rng.choice(plain if rng.random() < 0.55 else rare)


def _product(rng, v, span, counts):
    return sp.Mul(*(_factor(rng, v, span) for _ in range(rng.choice(counts))))


def potential(rng):
    """A weight, and the range of each of its variables."""
    kind = rng.random()
    if kind < 0.75:
        span = rng.choice(INTERVALS if kind < 0.55 else LATTICES)
        weight = _product(rng, x, span, [1, 2, 2, 2, 3])
        return weight + (_product(rng, x, span, [1, 2]) if rng.random() < 0.15 else 0), {x: span}
    spans = {v: rng.choice([span for span in INTERVALS if span.low >= 0]) for v in (x, y)}
    link = rng.choice([x + y, x * y, x / y, x**2 + y**2, x * y**2, x + x * y])
    c = rng.choice([a, -a, b, -p, -1, -2, -3])
    coupling = rng.choice([exp(-link), exp(c * link), (1 + link) ** c, link**c, sp.erfc(link)])
    return coupling * _product(rng, x, spans[x], [0, 1, 1]) * _product(rng, y, spans[y], [1]), spans


class Unsure(Exception):
    """The oracle cannot tell."""


def _tame(function, most):
    def guarded(*arguments):
        if abs(arguments[-1]) > most:
            raise OverflowError
        return function(*arguments)

    return guarded


def _function(expr, variables):
    own = {"exp": _tame(mpmath.exp, 1e300), "cosh": _tame(mpmath.cosh, 1e300), "erfc": _tame(mpmath.erfc, 1e140)}
    return sp.lambdify(variables, expr, [own, "mpmath"])


def _cuts(expr, v, span):
    kinks = {side for relation in expr.atoms(sp.Rel) for side in relation.args if side.is_number}
    kinks |= {Rational(k, 2) for k in range(-2, 4)} if expr.has(sp.floor, sp.ceiling) else set()
    inner = sorted(mark for mark in {*LANDMARKS, *kinks} if span.low < mark < span.high)
    return [mpmath.mpf(float(mark)) for mark in (span.low, *inner, span.high)]


def _dies_out(mass, wavy):
    """Whether mass(L), the mass per unit of a logarithmic coordinate L, is integrable at infinity. None if unclear."""
    with mpmath.workdps(60):
        try:
            near, far = mass(mpmath.mpf(40)), mass(mpmath.mpf(80))
        except (OverflowError, ZeroDivisionError):
            return None
    if not near or not far:
        return True if near == far else None
    order = mpmath.log(abs(far / near), 2)
    if abs(order) > 10:
        return order < 0
    return None if wavy or -1.2 < order < -1.02 else order < -1.1


def _is_finite(expr, spans):
    """Whether the total of |expr| is finite, from its size towards every end and pole. None if unclear."""
    f, wavy = _function(expr, list(spans)), expr.has(sin, cos)
    if len(spans) == 2:
        return _is_finite_in_the_plane(f, expr, spans, wavy)
    [(v, span)] = spans.items()
    ways = [(0, side, 1) for side, end in ((-1, span.low), (1, span.high)) if end.is_infinite]
    if not span.discrete:
        marks = [mark for mark in _cuts(expr, v, span) if mpmath.isfinite(mark)]
        ways += [(m, side, -1) for m in marks for side in (-1, 1) if span.low < float(m) + side / 9 < span.high]
    found = {
        _dies_out(lambda L, m=m, s=side, r=rate: f(m + s * mpmath.exp(r * L)) * mpmath.exp(r * L), wavy and rate > 0)
        for m, side, rate in ways
    }
    return False if False in found else None if None in found else True


def _is_finite_in_the_plane(f, expr, spans, wavy):
    """Along the curves x = t**i, y = t**j. Only powers are resolved, so that ties and ridges stay unclear."""
    if expr.has(Abs) or any((v - 1) in (-power.base, power.base) for v in spans for power in expr.atoms(sp.Pow)):
        return None
    rates = [range(-4 if span.low == 0 else 0, 5 if span.high == oo else 1) for span in spans.values()]
    slopes = []
    for pair in filter(any, itertools.product(*rates)):

        def mass(L, pair=pair):
            starts = [0.7 if span.low == 0 else 1.3 for span in spans.values()]
            point = [start * mpmath.exp(rate * L) for start, rate in zip(starts, pair, strict=True)]
            return abs(f(*point)) * point[0] * point[1]

        with mpmath.workdps(150):
            try:
                near, far = mass(15), mass(30)
            except (OverflowError, ZeroDivisionError):
                return None
        slopes.append(mpmath.log(far / near) if near and far else -mpmath.inf)
    return None if wavy else False if max(slopes, default=0) > 6 else True if max(slopes, default=-9) < -3 else None


def _total(expr, v, span):
    """A convergent integral or sum, to five digits."""
    f = _function(expr, [v])
    try:
        with mpmath.workdps(30):
            value, error = _sum(f, span) if span.discrete else _integral(f, _cuts(expr, v, span))
    except (OverflowError, ZeroDivisionError):
        raise Unsure from None
    if not error <= 1e-6 * abs(value) + 1e-25:
        raise Unsure
    return value


def _integral(f, cuts):
    """The tanh-sinh rule on each piece. The error is the change on halving the step, plus the outermost terms."""
    value = error = 0
    for low, high in itertools.pairwise(cuts):
        terms = []
        for k in range(-29, 30):
            t = mpmath.mpf(k) / 8
            s, slope = mpmath.exp(mpmath.pi * mpmath.sinh(t)), mpmath.pi * mpmath.cosh(t) / 8
            if mpmath.isinf(high - low):
                s = mpmath.sqrt(s)
                terms.append(f(low + s if mpmath.isinf(high) else high - s) * s * slope / 2)
            else:
                terms.append(f((low + high * s) / (1 + s)) * (high - low) * s * slope / (1 + s) ** 2)
        value += sum(terms)
        error += abs(sum(terms[::2]) - sum(terms[1::2])) / 10 + 10 * (abs(terms[0]) + abs(terms[-1]))
    return value, error


def _sum(f, span):
    low, high = max(span.low, -150), min(span.high, 150)
    terms = [f(mpmath.mpf(k)) for k in range(low, high + 1)]
    edges = [*(terms[:3] if low != span.low else ()), *(terms[-3:] if high != span.high else ())]
    return sum(terms), 150 * sum(map(abs, edges))


def _has_infinite_term(expr, spans):
    [(v, span), *_] = spans.items()
    indices = range(max(span.low, -2), 4) if span.discrete else ()
    return any(expr.subs(v, k).has(sp.zoo, sp.nan, oo) for k in indices)


def _ask(question, *arguments):
    try:
        return question(*arguments, timeout=SECONDS)
    except (symz.Undecided, symz.Divergent, symz.ZeroMass, symz.TooLarge):
        return None


def _holds(condition, at):
    return sp.sympify(condition).subs(at) is sp.true


def _value(result, at):
    """The closed form at a point."""
    if result is None or not _holds(result.condition, at) or result.expr.has(sp.Integral, sp.Sum):
        raise Unsure
    try:
        return result.evaluate(at, timeout=SECONDS).value
    except symz.Undecided:
        raise Unsure from None


def _assert_close(claimed, truth, what):
    assert abs(claimed - truth) <= 1e-4 * abs(truth) + 1e-20, f"{what}: {claimed} for {truth}"


def _check_values(weight, spans, answers, at):
    """Yields the name of each quantity that was compared."""
    total, mean, marginal = answers
    *_, last = spans
    if len(spans) == 1:
        z = _total(weight, x, spans[x])
        if total is not None and not total.expr.has(sp.Integral, sp.Sum):
            _assert_close(_value(total, at), z, f"Z at {at}")
            yield "Z"
        if mean is not None and z and _is_finite(x * weight, spans):
            assert not _holds(mean.fails_if, at), f"the mean exists at {at}"
            if abs(moment := _total(x * weight, x, spans[x])) > 1e-15:
                _assert_close(_value(mean, at), moment / z, f"mean at {at}")
                yield "mean"
    else:
        z = _value(total, at)
        section = weight.subs(x, spans[x].low + Rational(2, 3))
        if z and _is_finite(section, {last: spans[last]}):
            density = _value(marginal, at | {x: spans[x].low + Rational(2, 3)})
            _assert_close(z * density, _total(section, last, spans[last]), f"Z times the marginal at {at}")
            yield "Z"
    if marginal is not None and z and _holds(marginal.condition, at) and not marginal.expr.has(*SLOW):
        _assert_close(_total(marginal.expr.subs(at).evalf(30), x, spans[x]), 1, f"mass of the marginal at {at}")
        yield "marginal"


def check(seed, points=4):
    """Ask every question of one random potential. Returns how many answers of each kind were found right."""
    rng, checked = random.Random(seed), Counter()
    weight, spans = potential(rng)
    model = symz.Model(weight, {v: span.domain for v, span in spans.items()})
    verdict = model.normalizability(timeout=SECONDS)
    answers = [None] * 3
    if verdict.outcome == "exists":
        total = _ask(model.partition)
        if total is not None and not isinstance(total.expr, sp.Integral | sp.Sum):
            answers = [total, _ask(model.expectation, x), _ask(model.marginal, x)]
    parameters = sorted(weight.free_symbols - set(spans), key=str)
    draws = {tuple(rng.choice([v for v in VALUES if v > 0 or s != p]) for s in parameters) for _ in range(points)}
    for values in sorted(draws):
        at = dict(zip(parameters, values, strict=True))
        fixed = sp.sympify(weight.subs(at))
        if fixed.has(sp.zoo, sp.nan) or _has_infinite_term(fixed, spans):
            continue
        finite, infinite, truth = (
            _holds(verdict.finite_if, at),
            _holds(verdict.infinite_if, at),
            _is_finite(fixed, spans),
        )
        if truth is not None and (finite or infinite):
            assert (finite, infinite) == (truth, not truth), f"verdict at {at}: {verdict.claims}"
            checked["verdict"] += 1
        try:
            for name in _check_values(fixed, spans, answers, at) if finite and answers[0] is not None else ():
                checked[name] += 1
        except Unsure:
            checked["unsure"] += 1
    return checked


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            tally += check(seed)
        except Exception as error:
            tally["failed"] += 1
            frames = [f for f in traceback.extract_tb(error.__traceback__) if "site-packages" not in f.filename]
            places = [f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames[-3:]]
            print(seed, *potential(random.Random(seed)), repr(error)[:300], places, sep="\n    ", flush=True)
        if seed % 25 == 24:
            print(seed, dict(tally), flush=True)
