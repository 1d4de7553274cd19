"""Losses for gradient boosting. Subclass `Loss` to bring your own."""

from ._base import Loss

__all__ = ["Loss"]
