"""Notices text that would make useless categories or wrong classes."""

import re
import warnings
from collections.abc import Sequence

from .cells import ISO_DATE, Level

# With fewer distinct values, categories serve well enough, whatever they spell.
MANY_LEVELS = 20
NEARLY_ALL = 0.9
DECLARE = "If these really are categories, use a category dtype or categorical_features."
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
# What people and spreadsheets write for a gap. "NA" and "None" are often real values.
GAP = re.compile(r"n/a|nan|null|#.*[!?]|#n/a", re.IGNORECASE)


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
        problem = f"and also {_some(others)}" if others else "that are invalid or only partly zoned"
        raise ValueError(
            f"Column {name} is text that holds dates {problem}. Convert it, for example with "
            f"pandas.to_datetime(column, errors='coerce'). {DECLARE}"
        )
    if len(levels) < MANY_LEVELS:
        return
    # The start of a text is enough to tell.
    strays = [level for level in levels if not NUMBER_OR_DATE.fullmatch(level[:60])]
    if len(levels) - len(strays) >= NEARLY_ALL * len(levels):
        example = min(set(levels).difference(strays))
        exceptions = f", except for {_some(strays)}" if strays else ""
        raise ValueError(
            f"Column {name} is text, but its values are numbers or dates such as {example[:40]!r}"
            f"{exceptions}. Convert it, for example with pandas.to_numeric or pandas.to_datetime, "
            f"or tell the reader of the file how they are written. {DECLARE}"
        )
    if len(levels) >= NEARLY_ALL * n_filled:
        warnings.warn(
            f"Column {name} is text that differs in nearly every row ({_some(strays)}), so trees "
            "learn little from it. Drop identifiers. For free text, use AutoEnsembleClassifier or "
            f"AutoEnsembleRegressor, or vectorise it. {DECLARE}",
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
    if gaps := [label for label in labels if GAP.fullmatch(label.strip())]:
        warnings.warn(
            f"{name} has the label {gaps[0]!r}, which looks like a missing value but counts as a "
            "class. Drop those rows, or rename the class.",
            UserWarning,
            stacklevel=2,
        )


def _some(levels: list[str]) -> str:
    shown = ", ".join(repr(level[:40]) for level in levels[:5])
    return shown + (", ..." if len(levels) > 5 else "")
