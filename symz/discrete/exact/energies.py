"""The density of states: the coefficients of Z as a polynomial in exp(-beta)."""

from __future__ import annotations

from dataclasses import replace
from functools import cmp_to_key

import sympy as sp

from symz.core.errors import BadInput
from symz.discrete.entries import Entries, ExponentialEntries, Listed, listed, sign
from symz.discrete.exact.totals import total
from symz.discrete.network import Network


def by_energy(network: Network, beta: sp.Expr | None) -> dict[sp.Expr, sp.Expr]:
    """g(E) for each E, where Z = sum of g(E) exp(-beta E). Without `beta`, E is -ln of the weight."""
    if beta is None:
        beta = sp.Dummy("beta")
        heated = {key: _power(table, beta) for key, table in network.distinct.items()}
        network = replace(network, tables=[heated[id(table)] for table in network.tables])
    counts: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand(total(network)[0].item(), power_exp=False, power_base=False, log=False)):
        count, dependent = term.as_independent(beta, as_Add=False)
        energy = sp.S.Zero
        for base, exponent in (part.as_base_exp() for part in sp.Mul.make_args(dependent) if part != 1):
            constant, linear = sp.expand_mul(exponent).as_independent(beta, as_Add=True)
            count *= base**constant
            energy -= sp.log(base) * sp.expand_mul(linear / beta)
            if base.has(beta) or energy.has(beta):
                raise BadInput(f"A density of states needs weights of the form exp(-{beta}*energy).")
        if count != 0:
            energy = _canonical(energy)
            counts[energy] = counts.get(energy, 0) + count
    if not all(energy.is_number for energy in counts):
        return {energy: counts[energy] for energy in sorted(counts, key=sp.default_sort_key)}
    # Floats only make the exact sort quick. Energies that are written differently may still be equal.
    levels: dict[sp.Expr, sp.Expr] = {}
    for energy in sorted(sorted(counts, key=float), key=cmp_to_key(_compared)):
        last = next(reversed(levels), energy)
        level = energy if _compared(energy, last) else last
        levels[level] = levels.get(level, 0) + counts[energy]
    return levels


def _compared(first: sp.Expr, second: sp.Expr) -> int:
    return sign(first - second)


def _power(table: Entries, beta: sp.Expr) -> Entries:
    if isinstance(table, ExponentialEntries):
        return ExponentialEntries(beta * table.rate, table.statistic)
    entries = listed(table)
    powers = (sp.exp(beta * _canonical(sp.log(value))) if value else value for value in entries.values)
    return Listed(entries.codes, tuple(powers))


def _canonical(energy: sp.Expr) -> sp.Expr:
    """Logarithms of fractions in terms of primes, so that equal energies are equal expressions."""
    logs = {log: sp.factorrat(log.args[0], limit=10**6) for log in energy.atoms(sp.log) if log.args[0].is_Rational}
    sums = {log: sp.Add(*(k * sp.log(prime) for prime, k in primes.items())) for log, primes in logs.items()}
    return sp.expand_mul(energy.xreplace(sums)) if sums else energy
