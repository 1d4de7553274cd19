"""Catches text columns that are unlikely to be meant as categories."""

import re
import warnings

from .cells import Level

# With fewer distinct values than this, categories serve well whatever the text means.
MANY_LEVELS = 20
NEARLY_ALL = 0.9
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
FORMATTED_NUMBER = re.compile(
    r"(?=.*\d)(?=.*\d[.,:/ -]\d|.*[%$€£])[\d\s.,:/+%$€£TZ-]+"  # 1,5 or $3 or 2024-01-03
    r"|-?\d[\d.,]* \D{1,3}"  # 12 kg
    rf"|(?=.*\d)[\d\s.,/-]*{MONTH}[\d\s.,:/-]*",  # 3 Jan 2024
    re.IGNORECASE,
)


def check_text(levels: list[Level], n_filled: int, name: str) -> None:
    """`levels` are the distinct values of the column's `n_filled` cells that are not missing."""
    if len(levels) < MANY_LEVELS:
        return
    strays = [level for level in levels if not _is_number(level)]
    declare = "If these really are categories, list the column in categorical_features."
    if len(strays) <= (1 - NEARLY_ALL) * len(levels):
        exceptions = f", except for {_some(strays)}" if strays else ""
        raise ValueError(
            f"Column {name} is text, but its values are numbers{exceptions}. Convert it, for "
            f"example with pandas.to_numeric(column, errors='coerce'). {declare}"
        )
    n_formatted = sum(FORMATTED_NUMBER.fullmatch(str(stray)) is not None for stray in strays)
    if len(strays) - n_formatted < len(levels) / 2:
        problem = "looks like numbers or dates"
    elif len(levels) >= NEARLY_ALL * n_filled:
        problem = "differs in nearly every row"
    else:
        return
    warnings.warn(
        f"Column {name} is text that {problem} ({_some(strays)}). It is treated as unordered "
        "categories, from which little can be learnt. Convert numbers and dates, drop "
        f"identifiers and vectorise free text. {declare}",
        UserWarning,
        stacklevel=2,
    )


def _is_number(level: Level) -> bool:
    try:
        float(level)
    except ValueError:
        return False
    return True


def _some(levels: list[Level]) -> str:
    shown = ", ".join(repr(str(level)[:40]) for level in levels[:5])
    return shown + (", ..." if len(levels) > 5 else "")
