"""Questions whose answer is a number."""

from symz.model.base import ModelBase


class NumericQuestions(ModelBase):
    pass
