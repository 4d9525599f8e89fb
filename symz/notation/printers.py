"""SymPy's printers, set to write what a person would."""

import sympy as sp


def text(value: object) -> str:
    return sp.sstr(value)


def latex(value: object) -> str:
    return sp.latex(value)
