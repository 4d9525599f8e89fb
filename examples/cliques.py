"""A graph promises a factorization over its cliques, and keeps the promise when the distribution is positive."""

import numpy as np
from sympy import Eq, Mod, exp, symbols

import symz

a, b, c, d, e, f = names = symbols("a:f")

tree = symz.Model(exp(a * b + b * c + a * d + b * e + e * f), over={names: {0, 1}})
print("p =", tree.factorization())
print("The factors with b:", tree.factors(b), "and its blanket:", tree.blanket(b), end="\n\n")

square = [(a, b), (b, c), (c, d), (d, a)]
edge = np.array([[3, 1], [1, 2]])
positive = np.einsum("ab,bc,cd,da->abcd", edge, edge, edge, edge)
moussouris = np.zeros((2, 2, 2, 2), dtype=int)
for state in ("0000", "1000", "1100", "1110", "0001", "0011", "0111", "1111"):
    moussouris[tuple(map(int, state))] = 1

for table in (positive, moussouris):
    try:
        print(symz.Model(symz.Table((a, b, c, d), table), over={(a, b, c, d): {0, 1}}).factorized(square))
    except symz.SymzError as refusal:
        print(refusal, end="\n\n")

# A clique of three need not mean a factor of three.
rules = {"exactly one": Eq(a + b + c, 1), "even parity": Eq(Mod(a + b + c, 2), 0), "at most one": a + b + c <= 1}
for name, rule in rules.items():
    print(f"'{name}' is pairwise:", symz.Model(rule, over={(a, b, c): {0, 1}}).is_pairwise())
