"""With factors of 0 and 1, Z is a count: of a formula's solutions, or of the ways to place non-attacking pieces."""

import networkx as nx
from sympy import symbols

import symz

a, b, c, d, z = symbols("a b c d z")

print("Solutions:", symz.Model([a | b, ~a | c, ~b | ~c | d], over={(a, b, c, d): {0, 1}}).partition().expr)
print("Independent sets of the 8x8 grid:", symz.models.hard_core(nx.grid_2d_graph(8, 8)).partition().expr)
print("Those of the Petersen graph, by size:", symz.models.hard_core(nx.petersen_graph(), z).partition().expr)
