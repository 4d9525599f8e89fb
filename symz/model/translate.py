"""From a user's model to the scalar problem that the solvers take, and from their answers back."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, log_form, nonnegative, nonzero, positive
from symz.algebra.kinks import KINKS
from symz.algebra.standins import OPAQUE, StandIns
from symz.core.axes import Region, assumptions, inside, region
from symz.core.domains import Domain, OneHot, Power, Simplex, state_count, states
from symz.core.errors import BadInput, NotAWeight, TooLarge, Undecided
from symz.core.exact import exact
from symz.core.factors import Factor, Quadratic, Table
from symz.core.functions import sigmoid, softplus
from symz.core.problem import Problem
from symz.core.relabel import renamed
from symz.core.spec import Key, Spec, domain_parts, written_out
from symz.core.steps import Proof, Step
from symz.indexed import State, collapse
from symz.indexed.plates import summed
from symz.model import fixing
from symz.model.names import domain_with, members, named_in, names_of, properties
from symz.notation import text

# Past this size, a vector that stands only in sums is quicker to treat as if its size were a symbol.
_MOST_WRITTEN_OUT = 24
_MOST_CELLS = 4096


class Translation:
    """A model as one `Problem` in real symbols, with the `context` in which that problem stands for it.

    `asked` is what the question mentions, and `held` are variables that it treats as parameters. Where vectors
    were removed on the way, `prelude` is the proof of that part, and the problem is what is left.
    """

    def __init__(self, spec: Spec, asked: sp.Basic = sp.true, held: Iterable[sp.Basic] = ()) -> None:
        self.spec, self._names, held = spec, StandIns(), tuple(held)
        self._inner: dict[sp.Basic, sp.Basic] = {}
        self.is_collapsed = stays_indexed(spec, sp.Tuple(asked, *held))
        state = self._collapsed(spec, asked, held) if self.is_collapsed else None
        if (
            state is None
            and self.is_collapsed
            and not (spec.is_sized and not _has_symbolic_index(spec, sp.Tuple(asked, *held)))
        ):
            raise Undecided(
                "No rule was found for this model with a symbolic size or index. Give them values with at=."
            )
        if state is None:
            self.is_collapsed = False
            state = self._state(spec.expanded, written_out(asked), _coordinates(spec, held))
        self.state = state
        self._settle(state, [self._renamed(name) for name in (held if self.is_collapsed else _coordinates(spec, held))])

    def inward(self, expr: sp.Basic) -> Any:
        """A user's formula or condition in the problem's symbols."""
        expr = self._renamed(expr if self.is_collapsed else written_out(expr))
        return self._hidden(expr).xreplace(self._region.coordinates)

    def plain(self, expr: sp.Basic) -> Any:
        """An answer in the user's symbols, in symbols that the algebra can work on."""
        return self._names.hide(self._renamed(expr))

    def log_weight(self) -> sp.Expr:
        """The logarithm of the potential where it is not 0, as a sum of terms in the user's symbols."""
        state, terms = self._start, []
        for body, limits in state.plates:
            names = StandIns()
            context = state.around(body, names).assuming(self.requires)
            exponent, powers = log_form(names.hide(body), context)
            term = names.reveal(exponent + sp.Add(*(p * _logarithm(b, context) for b, p in powers.items())))
            for limit in limits:
                term = summed(term, limit, state.variables)
            terms.append(term)
        return sp.Add(*terms).xreplace(self._outer)

    def outward(self, expr: sp.Basic) -> Any:
        """An answer in the user's symbols."""
        expr = renamed(self._names.reveal(expr), self._outer, settle=False)
        return written_out(expr) if self.is_collapsed and self.spec.is_sized and not self._is_long else expr

    def point(self, at: Mapping[Any, Any]) -> dict[sp.Symbol, sp.Expr]:
        """Values of parameters, by their inner symbols."""
        values = fixing.point(at, names_of(self.spec))
        return {self.plain(name): value for name, value in values.items()}

    @cached_property
    def _is_long(self) -> bool:
        return any(
            isinstance(d, Power | OneHot | Simplex) and d.size > _MOST_WRITTEN_OUT for d in self.spec.domains.values()
        )

    @property
    def _outer(self) -> dict[sp.Basic, sp.Basic]:
        return {inner: outer for outer, inner in self._inner.items() if inner != outer}

    def _collapsed(self, spec: Spec, asked: sp.Basic, held: tuple[sp.Basic, ...]) -> State | None:
        if any(isinstance(each, Table | Quadratic) for each in spec.factors) and not spec.is_sized:
            return None
        with self.naming_points():
            return collapse(self._state(spec, asked, held))

    @contextmanager
    def naming_points(self) -> Iterator[None]:
        """Put the point of a `NotAWeight` refusal into the user's symbols."""
        try:
            yield
        except NotAWeight as refusal:
            refusal.point = {self._names.reveal(s).xreplace(self._outer): v for s, v in refusal.point.items()}
            raise

    def _state(self, spec: Spec, asked: sp.Basic, held: tuple[sp.Basic, ...]) -> State:
        """The model in inner symbols. Whole vectors that are held leave the domains here, scalars later."""
        weight = sp.Mul(*(formula_of(each, spec) for each in spec.factors))
        self._declare(spec, sp.Tuple(weight, asked, *held))
        domains = {self._key(key): domain_with(domain, self._inner) for key, domain in spec.domains.items()}
        inner_held = [self._renamed(name) for name in held]
        given = {key: domains.pop(key) for key in inner_held if key in domains}
        pins = [name for name in inner_held if name not in given]
        asked = sp.Tuple(self._renamed(asked), *pins)
        self._start = State(self._renamed(weight), domains, asked, given)
        return self._start

    def _declare(self, spec: Spec, mentioned: sp.Basic) -> None:
        """Choose the inner symbol of each name: real, with what the user and the domains say of it."""
        known: dict[sp.Basic, dict[str, bool]] = {}
        for key, domain in spec.domains.items():
            known |= dict.fromkeys(members(key), assumptions(domain))
            size = getattr(domain, "size", None) if isinstance(domain, Power | OneHot | Simplex) else None
            for part in domain_parts(domain):
                if isinstance(part, sp.Range):
                    known |= {s: {"integer": True} for s in part.free_symbols if s not in known}
            if size is not None and size.is_Symbol:
                known[size] = {"integer": True, "positive": True}
        for total in mentioned.atoms(sp.Sum, sp.Product):
            for index, low, high in total.limits:
                known |= {s: {"integer": True} for s in (index, low, high) if s.is_Symbol and s not in known}
                if low == 1 and high.is_Symbol and not high.is_nonnegative and high not in spec.domains:
                    known[high] = {"integer": True, "positive": True}
        for entry in mentioned.atoms(sp.Indexed):
            known |= {s: {"integer": True} for s in entry.indices if s.is_Symbol and s not in known}
        parts = [mentioned, *known, *(part for domain in set(spec.domains.values()) for part in domain_parts(domain))]
        for name in named_in(parts):
            facts = {"real": True} | (known[name] if name in spec.domains else properties(name) | known.get(name, {}))
            if isinstance(name, sp.IndexedBase):
                self._inner[name] = sp.IndexedBase(name.name, **facts)
            elif isinstance(name, sp.Symbol):
                self._inner[name] = type(name)(name.name, **facts)
        for name in known:
            if isinstance(name, sp.Indexed):
                self._names.name(self._renamed(name), sp.Symbol(str(name), **known[name]))

    def _renamed(self, expr: sp.Basic) -> Any:
        for name in named_in([expr]):
            if name not in self._inner and isinstance(name, sp.Symbol | sp.IndexedBase):
                self._inner[name] = type(name)(name.name, real=True, **properties(name))
        expr = renamed(expr, self._inner, settle=True)
        return expr.rewrite([sigmoid, softplus], sp.exp) if expr.has(sigmoid, softplus) else expr

    def _key(self, key: Key) -> Key:
        return tuple(map(self._renamed, key)) if isinstance(key, tuple) else self._renamed(key)

    def _hidden(self, expr: sp.Basic) -> Any:
        """`expr` in plain symbols. An entry whose index is a listed variable becomes a choice among entries."""
        if not expr.has(*OPAQUE):
            return expr
        for entry in sorted(expr.atoms(sp.Indexed), key=sp.default_sort_key):
            listed = [v for v in self._scalars if entry != v and entry.has(v) and isinstance(v, sp.Symbol)]
            if listed and all(state_count(self._scalars[v]) for v in listed):
                points = [
                    dict(zip(listed, p, strict=True))
                    for p in itertools.product(*(states(self._scalars[v]) for v in listed))
                ]
                expr = expr.xreplace({entry: _cases([(entry.xreplace(p), p) for p in points])})
        hidden = self._names.hide(expr)
        for symbol in hidden.free_symbols:
            term = self._names.terms.get(symbol)
            if (
                term is not None
                and term not in self._scalars
                and (stuck := [v for v in self._scalars if _depends(term, v)])
            ):
                raise Undecided(
                    f"No rule was found for how {text(term)} depends on {stuck[0]}. Give sizes and data with at=."
                )
        return hidden

    def _settle(self, state: State, held: list[sp.Basic]) -> None:
        domains = state.domains
        self._scalars = {name: domain for key, domain in domains.items() for name in members(key)}
        for name, domain in {**self._scalars, **state.held}.items():
            if isinstance(name, sp.Indexed):
                self._names.name(name, sp.Symbol(str(name), **assumptions(domain)))
        hide, kept, own, asked = self._names.hide, {}, {}, state.asked
        bounds: list[Boolean] = []
        self.cut = sp.S.One
        for key, domain in {**domains, **state.held}.items():
            if isinstance(key, sp.IndexedBase):
                continue
            domain = domain_with(domain, {e: hide(e) for p in domain_parts(domain) for e in p.atoms(*OPAQUE)})
            if not isinstance(key, tuple):
                (kept if key in held else own)[hide(key)] = domain
            elif isinstance(domain, OneHot):
                own[tuple(map(hide, key))] = domain
            else:
                given = [hide(name) for name in key if name in held][: len(key) - 1]
                rest = [
                    hide(name) for name in sorted(key, key=lambda name: not asked.has(name)) if hide(name) not in given
                ]
                own[tuple(rest)] = Simplex(len(rest), domain.total - sp.Add(*given))
                kept |= dict.fromkeys(given, sp.Interval(0, domain.total))
                bounds += [positive(domain.total - sp.Add(*given))] if given else []
                self.cut *= sp.Piecewise((1, bounds[-1]), (0, True)) if given[1:] else 1
        self._region: Region = region(own)
        self.problem: Problem = self._region.weighted(_without_walls(self._hidden(state.weight)))
        self.kept: dict[sp.Symbol, Domain] = kept
        self.support: Boolean = sp.And(*bounds, *(inside(name, domain) for name, domain in kept.items()))
        proof = state.proof
        steps = (*proof.steps, *self._region.steps)
        self.prelude = Proof(self._names.hide(proof.finite_if), self._names.hide(proof.infinite_if), steps)
        self.requires: Boolean = self._names.hide(state.requires) & _distinct_states(self.problem)
        self.inhabited: Boolean = _inhabited(self.problem)
        self.known: Context = Context().assuming(
            sp.And(self.support, self._names.hide(state.facts), self._indices_in_range(state))
        )

    @cached_property
    def is_positive(self) -> bool:
        """Whether the potential, before any vector was removed, is seen never to be 0."""
        state, names = self._start, StandIns()
        return all(state.around(body, names).sign(names.hide(body)) == 1 for body, _ in state.plates)

    def spelled_out(self, condition: Boolean) -> Boolean:
        """`condition` with the consequences that the facts about its sums would hide."""
        hide = self._names.hide
        implied = {hide(cause): hide(cause & effect) for cause, effect in self.state.implied.items()}
        return Context().reduce(condition.xreplace(implied)) if implied else condition

    @cached_property
    def context(self) -> Context:
        """What is known, with the requirements met and no domain empty."""
        return self.known.assuming(self.requires & self.inhabited & self.prelude.finite_if)

    def _indices_in_range(self, state: State) -> Boolean:
        sizes = {
            self._inner[key]: self._renamed(d.size)
            for key, d in self.spec.domains.items()
            if isinstance(key, sp.IndexedBase) and key in self._inner
        }
        pins = [
            name for name in self._scalars if isinstance(name, sp.Indexed) and name.base in sizes and self.is_collapsed
        ]
        return sp.And(
            *(nonnegative(pin.indices[0] - 1) & nonnegative(sizes[pin.base] - pin.indices[0]) for pin in pins)
        )

    def steps(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        """Steps in the user's symbols."""
        outer = self._outer
        return tuple(step.mapped(lambda maths: self._names.reveal(maths).xreplace(outer)) for step in steps)


def stays_indexed(spec: Spec, asked: sp.Basic = sp.true) -> bool:
    """Whether to treat the model by its indices, rather than coordinate by coordinate."""
    if not spec.is_sized or _has_symbolic_index(spec, asked):
        return True
    formulas = sp.Tuple(*(each for each in spec.factors if isinstance(each, sp.Expr)))
    indices = {index for entry in formulas.atoms(sp.Indexed) for index in entry.indices}
    if any(state_count(spec.domains[index]) is None for index in indices & spec.domains.keys()):
        return True
    totals = formulas.atoms(sp.Sum, sp.Product)
    if any(
        not (low.is_Integer and high.is_Integer)
        for t in totals
        for _, low, high in t.limits
        if not _is_nested(low, high, totals)
    ):
        return True
    sizes = [domain.size for key, domain in spec.domains.items() if isinstance(key, sp.IndexedBase)]
    is_formula = len(formulas) == len(spec.factors) and len(formulas.atoms(sp.Indexed)) <= _MOST_WRITTEN_OUT
    return bool(totals) and is_formula and bool(max(sizes, default=0) > _MOST_WRITTEN_OUT)


def _is_nested(low: sp.Expr, high: sp.Expr, totals: set[sp.Expr]) -> bool:
    symbols = low.free_symbols | high.free_symbols
    return bool(symbols) and symbols <= {index for total in totals for index in total.variables}


def _has_symbolic_index(spec: Spec, asked: sp.Basic) -> bool:
    entries = [entry for entry in asked.atoms(sp.Indexed) if entry.base in spec.domains]
    bound = {index for total in asked.atoms(sp.Sum, sp.Product) for index in total.variables}
    return any(entry.indices[0].free_symbols - bound - spec.domains.keys() for entry in entries)


def _coordinates(spec: Spec, held: tuple[sp.Basic, ...]) -> tuple[sp.Basic, ...]:
    whole = [
        [name[k + 1] for k in range(spec.domains[name].size)] if isinstance(name, sp.IndexedBase) else [name]
        for name in held
    ]
    return tuple(itertools.chain(*whole))


def _depends(term: sp.Basic, variable: sp.Basic) -> bool:
    return term.has(variable) and (isinstance(variable, sp.Indexed) or variable in term.free_symbols)


def formula_of(each: Factor, spec: Spec) -> sp.Expr:
    if isinstance(each, Quadratic):
        return each.formula
    if not isinstance(each, Table):
        return each
    if each.array.size > _MOST_CELLS:
        raise TooLarge(f"A table of more than {_MOST_CELLS} entries can only be used where all variables are finite.")
    axes = [states(spec.expanded.domains.get(name, sp.FiniteSet(0, 1))) for name in each.variables]
    points = (dict(zip(each.variables, point, strict=True)) for point in itertools.product(*axes))
    entries = (exact(int(entry) if isinstance(entry, bool) else entry) for entry in each.array.ravel().tolist())
    return _cases(list(zip(entries, points, strict=True)))


def _cases(values: list[tuple[sp.Expr, dict[Any, sp.Expr]]]) -> sp.Expr:
    """A formula that takes each value at its point; the points are all that there are."""
    pieces = [(value, sp.And(*itertools.starmap(sp.Eq, point.items()))) for value, point in values[:-1]]
    return sp.Piecewise(*pieces, (values[-1][0], True))


def _without_walls(weight: sp.Expr) -> sp.Expr:
    """An infinite energy is a weight of 0."""
    if not weight.has(sp.oo, -sp.oo):
        return weight
    weight = weight.replace(lambda e: isinstance(e, sp.exp) and e.has(sp.oo, -sp.oo), sp.piecewise_fold)
    if weight.has(sp.oo, -sp.oo, sp.nan):
        raise BadInput("The potential is infinite somewhere. Only an energy may be infinite, which means weight 0.")
    return weight


def _logarithm(base: sp.Expr, context: Context) -> sp.Expr:
    """The logarithm of a factor, and 0 where the factor is 0, since such points have no mass."""
    if isinstance(base, sp.Piecewise):
        return sp.Piecewise(*((_logarithm(value, context.assuming(when)), when) for value, when in base.args))
    if base == 0 or isinstance(base, sp.KroneckerDelta):
        return sp.S.Zero
    exponent, powers = log_form(base, context)
    if powers != {base: 1}:
        return exponent + sp.Add(*(power * _logarithm(part, context) for part, power in powers.items()))
    signs = context.signs(base)
    value = sp.log(sp.Abs(base) if -1 in signs else base)
    may_vanish = 0 in signs and (base.has(*KINKS) or any(symbol.is_integer for symbol in base.free_symbols))
    return sp.Piecewise((value, nonzero(base)), (0, True)) if may_vanish else value


def _distinct_states(problem: Problem) -> Boolean:
    lists = ([state[0] for state in choice.states] for choice in problem.choices if len(choice.variables) == 1)
    symbolic = (values for values in lists if not all(value.is_number for value in values))
    return sp.And(*(nonzero(a - b) for values in symbolic for a, b in itertools.combinations(values, 2)))


def _inhabited(problem: Problem) -> Boolean:
    bounded = (axis for axis in problem.axes if not (axis.low.is_infinite or axis.high.is_infinite))
    lengths = ((nonnegative if axis.discrete else positive)(axis.high - axis.low) for axis in bounded)
    return sp.And(*lengths, all(choice.states for choice in problem.choices))
