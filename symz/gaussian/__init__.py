"""Gaussian integrals with a large sparse matrix of numbers."""
