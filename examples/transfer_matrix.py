"""An Ising chain of any length is a power of one small matrix; closing it into a ring takes the trace."""

from sympy import IndexedBase, Sum, exp, symbols

import symz

s = IndexedBase("s")
i, j, k, n = symbols("i j k n", integer=True, positive=True)
J, h = symbols("J h")
bonds = exp(J * Sum(s[i] * s[i + 1], (i, 1, n - 1)))
closing, field = exp(J * s[n] * s[1]), exp(h * Sum(s[i], (i, 1, n)))

chain = symz.Model(bonds, over={s: symz.Spins(n)})
print(chain.partition(), chain.partition().derivation, chain.expectation(s[j] * s[k]), sep="\n", end="\n\n")
print(symz.Model([bonds, closing], over={s: symz.Spins(n)}).partition())
print(symz.Model([bonds, closing, field], over={s: symz.Spins(n)}).free_energy_per_site())
