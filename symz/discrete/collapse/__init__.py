"""Structures whose whole sum collapses to one determinant: planar Ising models and Gaussian fields."""
