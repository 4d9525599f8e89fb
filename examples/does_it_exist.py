"""Not every potential is a distribution: x^2 never is, and exp(-beta x^2) is only for some beta."""

from sympy import exp, symbols

import symz

x, beta, a, b, c = symbols("x beta a b c")

print(symz.Model(x**2, over={x: symz.Reals}).normalizability(), end="\n\n")

z = symz.Model(exp(-beta * x**2), over={x: symz.Reals}).partition()
print(z, z.derivation, sep="\n", end="\n\n")

# This one has no closed form, yet the condition is exact, and so are the digits.
quartic = symz.Model(exp(-a * x**4 - b * x**2 - c * x), over={x: symz.Reals})
print(quartic.normalizability().claims)
print("Z =", quartic.log_partition(at={a: 1, b: 0, c: 1}, digits=30).exp())
