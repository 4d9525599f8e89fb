"""Questions about models whose variables all have finitely many states."""

from symz.model.base import ModelBase


class FiniteQuestions(ModelBase):
    pass
