from symz.formats.typed import model_of
from symz.typed import drafts, read_formula
from symz.typed.drafts import ASSUMPTIONS, Conditional, texts

__all__ = ["ASSUMPTIONS", "Conditional", "Draft", "read_formula", "texts"]


class Draft(drafts.Draft):
    model = model_of
