"""Only ratios of weights matter: scale changes Z and nothing else, so a fit has to fix it by a convention."""

import numpy as np
from sympy import symbols

import symz

a, b = symbols("a b")


def pair(table):
    return symz.Model(symz.Table((a, b), table), over={(a, b): {0, 1}})


small, large = pair([[4, 1], [1, 2]]), pair([[40, 10], [10, 20]])
print(small.partition(), large.partition(), sep=", then ")
print("The same distribution:", small.same_distribution(large), end="\n\n")

unknown = pair(np.reshape(symbols("psi:2:2"), (2, 2)))
print(unknown.fit(large.sample(10_000, seed=0)), end="\n\n")

# Nor does an absurd scale do harm.
coins = symbols("coin:10000")
for size in (1e-300, 1e300):
    model = symz.Model([symz.Table(coin, [size, 3 * size]) for coin in coins], over={coins: {0, 1}})
    print("ln Z =", model.log_partition().shown, "and a marginal is", model.marginals()[coins[0]])
