"""A 40x40 magnet is too wide to eliminate. Without a field it is still exact; with one, ln Z can be bracketed."""

import networkx as nx
from sympy import symbols

import symz

grid = nx.grid_2d_graph(40, 40)

planar = symz.models.ising(grid, coupling=0.4).log_partition()
print(planar, planar.derivation, sep="\n", end="\n\n")

magnet = symz.models.ising(grid, coupling=0.4, field=0.1)
try:
    magnet.log_partition()
except symz.TooLarge as refusal:
    print(refusal, end="\n\n")

print(*magnet.log_partition_bounds(), magnet.log_partition(method="bethe"), sep="\n", end="\n\n")

# What mean field solves, on a graph small enough to read.
print(symz.models.ising(nx.cycle_graph("abc"), *symbols("J h")).mean_field_equations().derivation)
