"""A Gaussian with precision Q exists iff Q is positive definite, and a zero in Q is a missing edge."""

from sympy import Matrix, MatrixSymbol, exp, symbols

import symz

n = symbols("n", integer=True, positive=True)
Q, x = MatrixSymbol("Q", n, n), MatrixSymbol("x", n, 1)
print(symz.Model(exp(-(x.T * Q * x)[0, 0] / 2), over={x: symz.Reals**n}).partition(), end="\n\n")

u, v, w, r = symbols("u v w r")
vector, precision = Matrix([u, v, w]), Matrix([[1, r, 0], [r, 1, r], [0, r, 1]])
chain = symz.Model(exp(-(vector.T * precision * vector).expand()[0, 0] / 2), over={(u, v, w): symz.Reals})
print(chain.partition())
print("Given v, u does not depend on w:", chain.conditional(u, given=(v, w)).law)
