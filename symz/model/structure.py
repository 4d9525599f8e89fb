"""Questions about a model's graph."""

from symz.model.base import ModelBase


class StructureQuestions(ModelBase):
    pass
