"""The back end for finite models, which works on arrays."""
