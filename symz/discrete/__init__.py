"""Inference on finite models, held as arrays."""
