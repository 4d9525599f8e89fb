"""Arrows save parameters: three finishing times of 100 buckets each, where each runner starts when the last stops."""

import numpy as np
from sympy import symbols

import symz

t0, t1, t2, k = symbols("t0 t1 t2 k")

leg = np.zeros(100)
leg[20:33] = 1 / 13
after = np.array([np.roll(leg, start) for start in range(100)])
race = symz.Directed({t0: leg, t1: symz.Table((t0, t1), after), t2: symz.Table((t1, t2), after)})

print("Z =", race.log_partition().exp().shown)
print(race.parameter_counts(), "and with k buckets", race.parameter_counts(k))

# Each table is only a shifted copy of one leg, yet the arrow stays: a slow start still means a late handover.
print("t0 and t1 separated:", race.separated(t0, t1))
print("t0 and t2 separated by t1:", race.separated(t0, t2, given=t1))
print("Five races:", race.sample(5, seed=0)[t2])
