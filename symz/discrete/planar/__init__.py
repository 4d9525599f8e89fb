"""Ising models on planar graphs, whose whole sum is one Pfaffian."""
