"""log Z generates the moments: its gradient is the mean of the statistics, and its Hessian their covariance."""

from sympy import Interval, exp, symbols

import symz

x, a, b = symbols("x a b")

print(symz.Model(exp(a * x + b * x**2), over={x: symz.Reals}).exponential_family(), end="\n\n")

# At a = 0 the formula for Z is 0/0, and the mean is still right.
tilted = symz.Model(exp(a * x), over={x: Interval(0, 1)})
print("Mean at a = 0:", tilted.exponential_family().mean.expr[0].subs(a, 0))
print("The same as NumPy code:", symz.to_numpy(tilted).gradient([0, 1e-12, 800])["a"])
