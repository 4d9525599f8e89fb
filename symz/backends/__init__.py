"""The three ways to total a weight: in formulas, in finite tables, and as a Gaussian field."""
