"""The back end that integrates and sums formulas. It takes any model."""
