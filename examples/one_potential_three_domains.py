"""The domain decides: exp(b.x) diverges on real vectors, gives sigmoids on bits, and the softmax on one-hot vectors."""

from sympy import Eq, IndexedBase, Sum, exp, symbols

import symz

b, x = IndexedBase("b"), IndexedBase("x")
i, j, n = symbols("i j n", integer=True, positive=True)
weight = exp(Sum(b[i] * x[i], (i, 1, n)))

print(symz.Model(weight, over={x: symz.Reals**n}).normalizability(), end="\n\n")

for domain in (symz.Binary(n), symz.OneHot(n)):
    model = symz.Model(weight, over={x: domain})
    chance = model.probability(Eq(x[j], 1))
    print(model.partition(), chance, sep="\n")
    print([round(float(chance.evaluate({n: 3, b: [0.8, 0.2, -0.5], j: k})), 5) for k in (1, 2, 3)], end="\n\n")
