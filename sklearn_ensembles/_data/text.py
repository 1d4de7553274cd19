"""Notices text that would make useless categories or wrong classes."""

import re
import warnings
from collections.abc import Sequence

from .cells import ISO_DATE, Level

# With fewer distinct values, categories serve well enough, whatever they spell.
MANY_LEVELS = 20
NEARLY_ALL = 0.9
DECLARE = "If these really are categories, use a category dtype or categorical_features."
USE_FREE_TEXT = (
    "For free text, use AutoEnsembleClassifier or AutoEnsembleRegressor, or vectorise the column. "
    "If it is an identifier, drop it."
)
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|[ety]|ust|[a-z]*ber)?"
NUMBER = r"\.?\d+(,\d\d)*([.,'\s]\d{3})*([.,]\d+)?(e[-+]?\d+)?"
UNIT = r"[)%$€£]|\s[^\d\s]{1,6}|(?-i:[a-z]{2,3})"
DATE = r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d{4}([-/.]\d\d?){2}|\d\d?/\d{4}"
NUMBER_OR_DATE = re.compile(
    rf"([-+($€£\s]*|USD |EUR ){NUMBER}({UNIT})?"  # 1,376.98 or $3 or 12 kg
    rf"|({DATE}|\d\d?:\d\d)([T :].*)?"  # 31/01/2024 or 9:30
    rf"|[\d\s./-]*{MONTH}[\s.,/-]*\d[\d\s.,:/-]*([AP]M)?",  # 3 Jan 2024
    re.IGNORECASE,
)
# Two words, or a few letters of a script that is written without spaces.
PHRASE = re.compile(r"\S\s+\S|[\u0e00-\u0eff\u3040-\u9fff]{3}")
LEAST_PHRASES = 0.3  # of the distinct values of free text
# What people and spreadsheets write for a missing value. "NA" and "None" are often real values.
MISSING_MARKER = re.compile(r"n/a|nan|null|#.*[!?]|#n/a", re.IGNORECASE)


def is_free_text(levels: Sequence[Level | None]) -> bool:
    """Whether a column's distinct values are made of words, unlike codes, numbers and dates."""
    texts = [level for level in levels if isinstance(level, str)]
    if len(texts) < MANY_LEVELS:
        return False
    n_phrases = sum(
        1 for text in texts if PHRASE.search(text) and not NUMBER_OR_DATE.fullmatch(text[:60])
    )
    return n_phrases >= LEAST_PHRASES * len(texts)


def check_text(levels: list[str], n_filled: int, name: str) -> None:
    """`levels` are the distinct values of the column's `n_filled` cells that are not missing."""
    others = [
        level for level in levels if not ((date := ISO_DATE.fullmatch(level)) and date["day"])
    ]
    if len(others) < len(levels) / 2:  # a sample without the others would be read as dates
        invalid = "that are invalid, or of which only some have a time zone"
        problem = f"and also {_some(others)}" if others else invalid
        raise ValueError(
            f"Column {name} is text that holds dates {problem}. Convert it, for example with "
            f"pandas.to_datetime(column, errors='coerce'). {DECLARE}"
        )
    if len(levels) < MANY_LEVELS:
        return
    # The start of a text is enough to tell.
    other_texts = [level for level in levels if not NUMBER_OR_DATE.fullmatch(level[:60])]
    if len(levels) - len(other_texts) >= NEARLY_ALL * len(levels):
        example = min(set(levels).difference(other_texts))
        exceptions = f", except for {_some(other_texts)}" if other_texts else ""
        raise ValueError(
            f"Column {name} is text, but its values are numbers or dates such as "
            f"{example[:40]!r}{exceptions}. Convert it, for example with pandas.to_numeric or "
            "pandas.to_datetime, or set the number and date formats when you read the file. "
            f"{DECLARE}"
        )
    if len(levels) >= NEARLY_ALL * n_filled:
        # The automatic ensemble reads free text without this check, so it never recommends itself.
        advice = USE_FREE_TEXT if is_free_text(levels) else "If it is an identifier, drop it."
        warnings.warn(
            f"Column {name} is text that differs in nearly every row ({_some(other_texts)}), so "
            f"trees learn little from it. {advice} {DECLARE}",
            UserWarning,
            stacklevel=2,
        )


def check_text_labels(labels: list[str], name: str) -> None:
    """Labels are returned as they were given, so they cannot be cleaned up like a column."""
    first_spelling: dict[str, str] = {}
    for label in labels:
        if not label.strip():
            raise ValueError(
                f"Input {name} contains missing labels: empty text. Drop those rows, or give "
                "their class a name."
            )
        if (other := first_spelling.setdefault(label.strip(), label)) != label:
            raise ValueError(
                f"{name} has the labels {other!r} and {label!r}, which differ only in spaces. "
                "Strip them, for example with y.str.strip()."
            )
    if found := [label for label in labels if MISSING_MARKER.fullmatch(label.strip())]:
        warnings.warn(
            f"{name} has the label {found[0]!r}, which looks like a missing value but counts as a "
            "class. Drop those rows, or rename the class.",
            UserWarning,
            stacklevel=2,
        )


def _some(levels: list[str]) -> str:
    shown = ", ".join(repr(level[:40]) for level in levels[:5])
    return shown + (", ..." if len(levels) > 5 else "")
