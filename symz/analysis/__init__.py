"""What follows from totals: densities, moments, families, thermodynamics, structure and fits, on any back end."""
