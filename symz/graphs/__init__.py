"""Elimination orders, cliques and separation."""
