"""Ways to reduce one total to others."""
