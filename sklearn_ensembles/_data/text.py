"""Notices text that was meant as numbers or dates."""

import re
import warnings
from collections.abc import Sequence

from .cells import Level

# With fewer distinct values than this, digits and dashes may well be codes or bands.
MANY_LEVELS = 20
NEARLY_ALL = 0.9
DECLARE = "If these really are categories, list the column in categorical_features."
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
FORMATTED_NUMBER = re.compile(
    r"(?=.*\d)(?=.*\d[.,:/ -]\d|.*[%$€£])[\d\s.,:/+%$€£TZ-]+"  # 1,5 or $3 or 2024-01-03
    r"|-?\d[\d.,]* \D{1,3}"  # 12 kg
    rf"|(?=.*\d)[\d\s.,/-]*{MONTH}[\d\s.,:/-]*",  # 3 Jan 2024
    re.IGNORECASE,
)
PLAIN_NUMBER_OR_DATE = re.compile(r"[-+$€£]?\d[\d.,]*%?|\d+([./-])\d+\1\d+([ T][\d:.]+)?")
# What people and spreadsheets write for a gap. "NA" and "None" are often real values.
GAP = re.compile(r"|n/a|nan|null|#.*[!?]|#n/a", re.IGNORECASE)


def check_text(levels: list[Level], n_filled: int, name: str, is_mixed: bool) -> None:
    """`levels` are the distinct values of the column's `n_filled` cells that are not missing.

    A mixed column has real numbers among its text, so it was not misread as a whole.
    """
    if len(levels) < MANY_LEVELS:
        filled = [v for v in map(str, levels) if not GAP.fullmatch(v) and v not in ("NA", "-", "?")]
        gaps = [level for level in levels if level not in filled]
        are_numbers = len(filled) > 2 and all(map(PLAIN_NUMBER_OR_DATE.fullmatch, filled))
        if are_numbers and (gaps or not is_mixed):
            _warn(name, "looks like numbers or dates", [*gaps, *filled])
        return
    strays = [level for level in levels if not _is_number(level)]
    if len(strays) <= (1 - NEARLY_ALL) * len(levels):
        exceptions = f", except for {_some(strays)}" if strays else ""
        raise ValueError(
            f"Column {name} is text, but its values are numbers{exceptions}. Convert it, for "
            f"example with pandas.to_numeric(column, errors='coerce'). {DECLARE}"
        )
    n_formatted = sum(FORMATTED_NUMBER.fullmatch(str(stray)) is not None for stray in strays)
    if len(strays) - n_formatted < len(levels) / 2:
        _warn(name, "looks like numbers or dates", strays)
    elif len(levels) >= NEARLY_ALL * n_filled:
        _warn(name, "differs in nearly every row", strays)


def check_text_labels(labels: list[str], name: str) -> None:
    """Labels are returned as they were given, so they cannot be cleaned up like a column."""
    first_spelling: dict[str, str] = {}
    for label in labels:
        if (other := first_spelling.setdefault(label.strip(), label)) != label:
            raise ValueError(
                f"{name} has the labels {other!r} and {label!r}, which differ only in spaces. "
                "Strip them, for example with y.str.strip()."
            )
    if gaps := [label for label in labels if GAP.fullmatch(label.strip())]:
        warnings.warn(
            f"{name} has the label {gaps[0]!r}, which looks like a missing value but counts as a "
            "class. Drop those rows, or rename the class.",
            UserWarning,
            stacklevel=2,
        )


def _warn(name: str, problem: str, examples: Sequence[Level]) -> None:
    warnings.warn(
        f"Column {name} is text that {problem} ({_some(examples)}). It is treated as categories "
        "without an order. Convert numbers and dates, drop identifiers and vectorise free text. "
        + DECLARE,
        UserWarning,
        stacklevel=2,
    )


def _is_number(level: Level) -> bool:
    try:
        float(level)
    except ValueError:
        return False
    return True


def _some(levels: Sequence[Level]) -> str:
    shown = ", ".join(repr(str(level)[:40]) for level in levels[:5])
    return shown + (", ..." if len(levels) > 5 else "")
