"""Random models of symbolic size, and random questions, held against `oracle` at small sizes.

A long run: python -m tests.plates.generator FIRST_SEED LAST_SEED
"""

import collections
import math
import random
import sys
from typing import NamedTuple

import sympy as sp

import symz
from tests.plates.oracle import STATES, Table, Unsure, value

QUESTIONS = ("verdict", "Z", "marginal", "conditional", "probability", "mean", "mean", "variance", "entropy")
FINITE = (*STATES, "onehot")


class Draft(NamedTuple):
    """The weight exp(sum of `exponent`) * product of `factors`, over a vector s and perhaps a scalar v."""

    kind: str
    exponent: list
    factors: list
    scalar: tuple = ()
    is_centred: bool = False

    @property
    def weight(self):
        return "*".join([f"exp({' + '.join(self.exponent) or 0})", *(f"({factor})" for factor in self.factors)])


def over_sites(rng, term, total="Sum", short=0):
    """`term` of the positions {0} and {1}, the next, over all sites but the last `short`, counted from 0, 1 or 2."""
    index, shift = rng.choice("iiijk"), rng.choice([0, 0, 0, -1, 1])
    first, last = 1 + shift, f"n + {shift - short}".replace("+ -", "- ").replace(" + 0", "")
    if not short and rng.random() < 0.08:
        first, last = rng.choice([(first + 1, last), (first, f"{last} - 1")])
    here, after = (f"{index} + {k - shift}".replace("+ -", "- ").replace(" + 0", "") for k in (0, 1))
    return f"{total}({term.format(here, after)}, ({index}, {first}, {last}))"


def position(rng):
    return rng.choice(["1", "1", "2", "n", "j", "k", "i"])


def finite_draft(rng, kind):
    scale = rng.choice(["J", "J", "1/2"])
    bond = rng.choice(["s[{0}]*s[{1}]", "s[{0}]*s[{1}]", "KroneckerDelta(s[{0}], s[{1}])", "s[{0}]*(1 - s[{1}])"])
    chain = f"{scale}*" + over_sites(rng, bond, short=1)
    field = over_sites(rng, rng.choice(["H*s[{0}]", "H*s[{0}]**2", "b[{0}]*s[{0}]", "({0})*s[{0}]/3"]))
    level = "H*" + over_sites(rng, "s[{0}]")
    shapes = [
        [],
        [field],
        [field, level],
        [level, f"J*{over_sites(rng, 's[{0}]')}**2/n"],
        [field, f"J*{over_sites(rng, 's[1]*s[{0}]')}"],
        [
            rng.choice(
                ["J*Sum(Sum(s[i]*s[j], (j, i + 1, n)), (i, 1, n))", "J*Sum(Sum(s[k]*s[i], (k, 1, n)), (i, 1, n))"]
            )
        ],
    ]
    if kind != "onehot":
        shapes += [[chain], [chain], [chain, level], [chain, f"{scale}*{bond.format('n', 1)}"]]
        shapes.append([f"J*Sum({bond.format('i', 'Mod(i, n) + 1')}, (i, 1, n))"])
    exponent, factors = rng.choice(shapes), []
    if rng.random() < 0.3:
        exponent.append(rng.choice(["H*s[1]", "J*s[n]", "H*s[1]*s[n]", "s[2]/3", "J*s[1]*s[2]"]))
    cuts = ["s[{0}]**2", "2 + s[{0}]", "1 + J*s[{0}]", "1 + a[{0}]*s[{0}]**2", "1 + KroneckerDelta({0}, 1)*s[{0}]**2"]
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        hard = over_sites(
            rng, rng.choice(["1 - KroneckerDelta(s[{0}], s[{1}])", "(1 - s[{0}]*s[{1}])**2"]), "Product", 1
        )
        site = over_sites(rng, rng.choice(cuts), "Product")
        factors.append(rng.choice([site, site, hard, "(1 - s[1])**2", "s[n]**2"]))
    if rng.random() < 0.2:
        exponent += [rng.choice(["-v**2", "-J*v**2"]), rng.choice(["0", "v*s[1]", f"v*{over_sites(rng, 's[{0}]')}/4"])]
        return Draft(kind, exponent, factors, ("R",))
    return Draft(kind, exponent, factors)


def real_draft(rng):
    if rng.random() < 0.3:
        exponent = ["-" + over_sites(rng, rng.choice(["(s[{0}] - v)**2", "a[{0}]*(s[{0}] - v)**2/2"]))]
        if rng.random() < 0.4:
            exponent.append("-" + over_sites(rng, "(s[{0}] - b[{0}])**2/4"))
        prior = rng.choice(["1", "1/(1 + v**2)", "1/(1 + v**2)**2", "exp(-v**2)"])
        return Draft("R", exponent, [prior], ("R",), is_centred=len(exponent) == 1)
    squares = over_sites(rng, rng.choice(["s[{0}]**2", "J*s[{0}]**2", "a[{0}]*s[{0}]**2/2", "b[{0}]*s[{0}]**2"]))
    steps = over_sites(rng, rng.choice(["(s[{1}] - s[{0}])**2/2", "(s[{1}] - H*s[{0}])**2/2"]), short=1)
    tails = over_sites(
        rng, rng.choice(["1/(1 + s[{0}]**2)", "(1 + s[{0}]**2)**(-a[{0}])", "(1 + s[{0}]**2)**(-c)"]), "Product"
    )
    exponent, factors = rng.choice(
        [
            ([f"-{squares}"], []),
            ([f"-{squares}", over_sites(rng, "b[{0}]*s[{0}]")], []),
            ([f"-{steps}", "-s[1]**2"], []),
            ([], [tails]),
            (
                [
                    "-"
                    + over_sites(
                        rng,
                        rng.choice(
                            ["s[{0}]**2/4 + (1 + s[{0}]**2)**(1/2)", "(b[{0}] + s[{0}])**2/2 + 1/(2 + s[{0}]**2)"]
                        ),
                    )
                ],
                [],
            ),
            ([], [f"(1 + {over_sites(rng, 's[{0}]**2')})**(-c)"]),
        ]
    )
    if rng.random() < 0.15:
        factors.append(rng.choice([over_sites(rng, "J + s[{0}]**2", "Product"), "H**2*s[1]**2", "(s[1] - s[n])**2"]))
    if rng.random() < 0.3:
        exponent.append(rng.choice(["-s[1]**2", "-H*s[n]**2", "s[1]*s[n]/4", "-s[2]**2/2"]))
    return Draft("R", exponent, factors)


def positive_draft(rng, kind):
    powers = over_sites(
        rng, rng.choice(["s[{0}]**(a[{0}] - 1)", "s[{0}]**(c - 1)", "s[{0}]", "s[{0}]**(3*J)"]), "Product"
    )
    factors = rng.choice([[powers], [powers], [powers, rng.choice(["s[1]", "s[n]**2", "s[1]*s[2]", "1/s[1]"])], []])
    if kind == "simplex":
        return Draft(kind, [], factors)
    if rng.random() < 0.25:
        return Draft(kind, ["-v*" + over_sites(rng, "s[{0}]"), "-v"], ["v**(n + c)"], (kind,))
    return Draft(kind, ["-" + over_sites(rng, rng.choice(["s[{0}]", "J*s[{0}]", "a[{0}]*s[{0}]"]))], factors)


def random_draft(rng):
    kind = rng.choice([*FINITE, "{0,1}", "{-1,1}", "R", "R", "R", "(0,oo)", "simplex"])
    if kind in FINITE:
        return finite_draft(rng, kind)
    return real_draft(rng) if kind == "R" else positive_draft(rng, kind)


def random_function(rng, draft):
    plain, one, other = over_sites(rng, "s[{0}]"), f"s[{position(rng)}]", f"s[{position(rng)}]"
    terms = ["s[{0}]**2", "b[{0}]*s[{0}]", "s[{0}]*" + one, "s[{0}] - " + one, "KroneckerDelta({0}, 1)*s[{0}]"]
    bonds = over_sites(rng, rng.choice(["s[{0}]*s[{1}]", "s[{1}] - s[{0}]"]), short=1)
    choices = [one, f"{one}*{other}", f"{one} - {other}", plain, f"{plain}/n - {one}", f"{plain}**2", bonds]
    choices += [over_sites(rng, term) for term in rng.sample(terms, 3)]
    if draft.scalar:
        choices += ["v", f"{plain}/n - v", f"{plain} - n*v", over_sites(rng, "(s[{0}] - v)**2"), f"v*{plain}"]
    return rng.choice(choices)


def random_point(rng, size):
    at = {"n": size, "J": rng.choice([0.7, 0.4, -0.6]), "H": rng.choice([0.3, -0.8]), "c": rng.choice([0.5, 1, 2, 3.5])}
    at["a"] = [rng.choice([0.5, 1, 2, 2.5]) for _ in range(size)]
    at["b"] = [rng.choice([0.8, 0.6, 0.3, -0.4]) for _ in range(size)]
    return at | {name: rng.randint(1, size) for name in "ijk"}


def symbols(rng):
    """The names as SymPy objects. An index is said to be positive or not, whatever it runs over."""
    names = {name: sp.IndexedBase(name) for name in "sab"} | {name: sp.Symbol(name) for name in "JHcv"}
    names |= {name: sp.Symbol(name, **rng.choice([{}, {"integer": True, "positive": True}])) for name in "ijkn"}
    names |= {"number": sp.Integer, "exp": sp.exp, "Mod": sp.Mod, "KroneckerDelta": sp.KroneckerDelta}

    def total(kind):
        def make(term, index, low, high):
            # SymPy itself would simplify KroneckerDelta(i, 0) for a positive i, before symz sees it.
            return kind(term(names[index]), (names[index], low, high))

        return make

    return names | {"Sum": total(sp.Sum), "Product": total(sp.Product)}


def built(rng, draft):
    if "KroneckerDelta(" in draft.weight and " + 1, 1)" in draft.weight or rng.random() < 0.4:
        domain = f"{draft.kind}(n)" if draft.kind in ("onehot", "simplex") else f"{draft.kind}^n"
        return symz.parse(draft.weight, over=", ".join([f"s in {domain}", *(f"v in {k}" for k in draft.scalar)]))
    names = symbols(rng)
    lines = {kind: sp.FiniteSet(*states) for kind, states in STATES.items()}
    lines |= {"R": symz.Reals, "(0,oo)": symz.PositiveReals}
    tied = {"onehot": symz.OneHot, "simplex": symz.Simplex}
    domain = tied[draft.kind](names["n"]) if draft.kind in tied else symz.Power(lines[draft.kind], names["n"])
    return symz.Model(
        value(draft.weight, names),
        {names["s"]: domain} | ({names["v"]: lines[draft.scalar[0]]} if draft.scalar else {}),
    )


class Case:
    """One model and one question. `checks` counts the answers that were held against the oracle."""

    def __init__(self, seed, question=None):
        self.rng = rng = random.Random(seed)
        self.draft, self.question = random_draft(rng), question or rng.choice(QUESTIONS)
        self.f, self.position = random_function(rng, self.draft), position(rng)
        self.model, self.names = built(rng, self.draft), symbols(rng)
        if " + 1, 1)" in self.f:
            self.names |= {name: sp.Symbol(name) for name in "ijk"}
        self.event = f"s[{self.position}] > {1 if self.draft.kind == '(0,oo)' else 0}"
        self.checks, self.refusal = 0, None

    def __str__(self):
        about = {"mean": self.f, "variance": self.f, "probability": self.event}.get(self.question, self.position)
        return f"{self.question} ({about}) of {self.draft.weight} over {self.draft.kind}"

    def run(self, most_axes, seconds):
        answer = self._asked(seconds)
        is_finite = self.draft.kind in FINITE
        for size in range(
            1, 5 if is_finite else most_axes + 1 + (self.draft.kind == "simplex") - len(self.draft.scalar)
        ):
            for _ in range(2):
                at = random_point(self.rng, size)
                try:
                    (self._check_verdict if self.question == "verdict" else self._check_number)(answer, at, seconds)
                except Unsure:
                    continue
        return self.checks

    def _asked(self, seconds):
        model, entry = self.model, value(f"s[{self.position}]", self.names)
        given = [self.names["s"], *(self.names["v"] for _ in self.draft.scalar)]
        ask = {
            "verdict": model.normalizability,
            "Z": model.partition,
            "marginal": lambda timeout: model.marginal(entry, timeout=timeout),
            "conditional": lambda timeout: model.conditional(entry, given, timeout=timeout),
            "probability": lambda timeout: model.probability(value(self.event, self.names), timeout=timeout),
            "mean": lambda timeout: model.expectation(value(self.f, self.names), timeout=timeout),
            "variance": lambda timeout: model.variance(value(self.f, self.names), timeout=timeout),
            "entropy": model.entropy,
        }
        try:
            return ask[self.question](timeout=seconds)
        except symz.SymzError as refusal:
            self.refusal = refusal
            return refusal

    def _check_verdict(self, verdict, at, _):
        table = Table(self.draft, at)
        if isinstance(verdict, Exception):
            return
        z = table.total()
        claims = {"finite_if": z < math.inf, "infinite_if": z == math.inf, "zero_if": z == 0}
        for name, is_true in claims.items():
            if holds(getattr(verdict, name), at):
                assert is_true and table.is_weight, f"{self}: {name} holds at {at}, where Z = {z}"
                assert z > 0 or name != "finite_if" or holds(verdict.zero_if, at), f"{self}: Z = 0 at {at}"
                self.checks += 1

    def _check_number(self, answer, at, seconds):
        truth, point = self._truth(at)
        try:
            if isinstance(answer, Exception):
                raise answer
            found = float(answer.evaluate(at | point, digits=8, timeout=seconds))
        except symz.Divergent:
            found = math.inf
        except symz.ZeroMass:
            found = "Z = 0"
        except (symz.Undecided, symz.BadInput, symz.TooLarge) as refusal:
            self.refusal = refusal
            return
        if (
            found == math.inf
            and truth in ("Z = 0", "no weight")
            or found == "Z = 0"
            and truth in (math.inf, "no weight")
        ):
            # A refusal of the whole question speaks only of the sizes at which its premises hold.
            raise Unsure
        is_exact = self.draft.kind in FINITE and not self.draft.scalar
        slack = 1e-7 if is_exact else 3e-2 if self.question == "probability" else 4e-3
        is_close = (
            isinstance(truth, float) and isinstance(found, float) and abs(found - truth) <= slack * (1 + abs(truth))
        )
        assert found == truth or is_close and truth < math.inf, f"{self}: {found} for {truth} at {at | point}"
        self.checks += 1

    def _truth(self, at):
        """The right answer at `at`, and the values of the variables that it is for."""
        draft, table, point = self.draft, Table(self.draft, at), {}
        if self.question in ("marginal", "conditional"):
            where = int(value(self.position, table.names))
            states = STATES.get(draft.kind) or {"onehot": (0, 1), "R": (-0.5, 1.0)}.get(draft.kind, (0.25, 0.5))
            state = [self.rng.choice(states) for _ in range(at["n"])]
            if where > at["n"] or self.question == "conditional" and draft.kind in ("onehot", "simplex"):
                raise Unsure
            fixed = {("s", where): state[where - 1]}
            point = {"s": state} if self.question == "conditional" else {f"s[{where}]": state[where - 1]}
            if self.question == "conditional":
                rest = {("s", p): x for p, x in enumerate(state, 1) if p != where}
                rest |= {("v", 0): 0.5} if draft.scalar else {}
                table, fixed, point = Table(draft, at, rest), fixed | rest, point | {"v": 0.5}
        z = table.total()
        if not table.is_weight:
            return "no weight", point
        if self.question == "Z" or z == math.inf:
            return z, point
        if z == 0:
            if self.question == "conditional":
                raise Unsure
            return "Z = 0", point
        if self.question in ("marginal", "conditional"):
            return Table(draft, at, fixed).total() / z, point
        if self.question == "probability" and draft.is_centred:
            raise Unsure  # The edge of the event cuts across the grid.
        if self.question == "entropy":
            mean = table.total(table.log)
            return (math.log(z) - mean / z if mean < math.inf else mean), point
        mean = table.total(self.event if self.question == "probability" else self.f) / z
        return (
            table.total(f"({self.f} - {mean})**2") / z if self.question == "variance" and mean < math.inf else mean
        ), point


def holds(condition, at):
    """Whether a condition is true at a point: that is when a result with this condition has a value there."""
    try:
        symz.Result("1", sp.S.One, condition).evaluate(at)
    except symz.Undecided:
        return False
    return True


if __name__ == "__main__":
    tally = collections.Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        case = None
        try:
            case = Case(seed)
            tally["checks"] += case.run(most_axes=3, seconds=1.5)
            tally["answered" if case.checks else "refused"] += 1
            if not case.checks and "-v" in sys.argv:
                print(f"{seed} refused: {case}: {case.refusal}", flush=True)
        except Exception as error:
            tally["failed"] += 1
            print(
                f"{seed} FAILED: {type(error).__name__}: {error} {'' if type(error) is AssertionError else case}",
                flush=True,
            )
    print(dict(tally))
