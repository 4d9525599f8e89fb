"""Typed maths and model files."""
