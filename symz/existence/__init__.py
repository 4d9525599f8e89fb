"""Proofs that a total weight is finite or infinite, without computing it."""
