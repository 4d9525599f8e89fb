"""What every group of questions needs of a model."""

from __future__ import annotations

from symz.weight.spec import Spec


class ModelBase:
    """Holds the checked factors and domains. Each subclass in this folder adds one group of questions."""

    spec: Spec
