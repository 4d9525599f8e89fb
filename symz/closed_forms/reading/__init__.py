"""Read a weight: its terms, normal form, signs, limits, waves, exponentials, partial fractions and term ratio."""
