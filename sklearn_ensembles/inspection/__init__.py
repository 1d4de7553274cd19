"""Tools that show what a fitted ensemble does."""

from ._member_report import member_report
from ._report import Report

__all__ = ["Report", "member_report"]
