"""How models and results show themselves: as text, and as typeset maths in a notebook."""

from __future__ import annotations


class ModelDisplay:
    pass


class ResultDisplay:
    pass
