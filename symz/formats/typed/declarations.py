from symz.typed.assumptions import assumed_domain

__all__ = ["assumed_domain"]
