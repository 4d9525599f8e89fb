"""The three ways to total a weight: in formulas, in finite tables, and as a Gaussian field.

`protocol` says what each must offer, and `choice` picks one for a model.
"""
