"""Dropping the arrows of a -> c <- b marries the parents, and hides that they are independent."""

from sympy import symbols

import symz

a, b, c = symbols("a b c")
either = symz.Table((a, b, c), [[[1, 0], [0, 1]], [[0, 1], [0, 1]]])
directed = symz.Directed({a: [0.5, 0.5], b: [0.75, 0.25], c: either})
moral = directed.moralized()

print("Added:", moral.added, " Lost:", moral.lost)
print("The arrows show it:", directed.separated(a, b))
print("The edges show it:", moral.model.separated(a, b))
print("It is still true:", moral.model.independent(a, b))
print("The arrows form a tree, but elimination has width", moral.model.plan().width)
