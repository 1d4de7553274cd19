"""Losses for gradient boosting. Subclass `Loss` to define a custom loss."""

from ._base import Loss

__all__ = ["Loss"]
