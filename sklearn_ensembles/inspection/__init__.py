"""Tools that show what a fitted ensemble does."""

from ._member_report import member_report
from ._report import Report
from ._stage_report import stage_report

__all__ = ["Report", "member_report", "stage_report"]
