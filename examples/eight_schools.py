"""Is the eight-schools posterior proper under the prior tau^a? The data are Rubin's (1981) coaching effects."""

from sympy import exp, symbols

import symz

effects = [28, 8, -3, 7, -1, 1, 18, 12]
errors = [15, 10, 16, 11, 9, 11, 10, 18]
mu, tau, a = symbols("mu tau a")
theta = symbols("theta1:9")

likelihood = [exp(-((y - t) ** 2) / (2 * s**2)) for y, s, t in zip(effects, errors, theta, strict=True)]
population = [exp(-((t - mu) ** 2) / (2 * tau**2)) / tau for t in theta]
posterior = symz.Model([tau**a, *likelihood, *population], over={(*theta, mu): symz.Reals, tau: symz.PositiveReals})

print(posterior.normalizability().claims, end="\n\n")
print("Under the prior 1/tau:", posterior.normalizability(at={a: -1}), end="\n\n")
print("Under a flat prior, ln Z =", posterior.log_partition(at={a: 0}))
