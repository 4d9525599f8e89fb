"""Ready-made models.

On a graph, the variable of node 3 is `s_3` and that of node (0, 1) is `s_0_1`; a node that is a name or a symbol is
its own variable. `model.variables` lists them in the order of the graph's nodes. A coupling or a field is one
number or formula for all, a mapping by edge or node, a list in their order, or the name of an attribute.
"""

from symz.models.classics import chain, gaussian_field, hard_core, ising, potts, rbm, ring

__all__ = ["chain", "gaussian_field", "hard_core", "ising", "potts", "rbm", "ring"]
