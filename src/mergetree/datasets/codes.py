"""Numbers that measure nothing: identifiers, class codes, dates, and marks of a missing value."""

import re

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats

_IDENTIFIER = re.compile(
    r"(?i:(.*[_. -]|sample|subject|patient|user|customer|record|row)?id|id[_. -].*|rownames?|#"
    r"|unnamed: 0)|.*[a-z]I[dD]"
)
_NUMBERING = re.compile(r"(?i:(.*[_. -])?(no|nr)\.?|index|row)")
"""Names that measurements have too: NO is a gas, and an index may be one of air quality."""
_CLASS = re.compile(r"(?i:(.*[_. -])?(label|class|cluster|mode|group|category|target)(_\d+)?)")
_CODE = re.compile(
    r"(?i:(?!.*\bper\b)(.* )?(batch|plate|site|run|plot|block|station|lane|well|lot|subject"
    r"|rep|replicate|expt|experiment|treatment|digit|species|type|code|zip|sex|gender"
    r"|year|month|week|day|weekday)"
    r"( (no|nr|num|number|code|order|of (year|month|week))| ?\d)?)"
)
_ALWAYS_NUMBERED = ("batch", "plate", "site", "subject")
_CALENDAR = {
    "year": (1000, 2200),
    "month": (1, 12),
    "week": (0, 53),
    "day": (0, 31),
    "weekday": (0, 7),
}
_DATE = re.compile(r"(?i:.*\b(date|datum|fecha|timestamp|datetime|dob)\b.*)")
_TIME = re.compile(r"(?i:(sampl\w+ |collect\w+ )?(day|time)|(sampled|collected)( on| at)?)")
"""Whole names only: a reaction time is a measurement."""
_SERIAL_DAYS, _WRITTEN_DAYS = (18_264, 54_789), (19_000_101, 21_001_231)
"""1950 to 2050 as spreadsheets count days, and two centuries as yyyymmdd."""
_YEAR_2000 = 36_526
_NINES = re.compile(r"-?9{3,}8?(\.9*)?|-99(\.9*)?|-999\.25")


def are_whole(values: Floats) -> bool:
    """Say whether all the values, of which there are some, are whole numbers."""
    return float(values[0]).is_integer() and bool((values == np.rint(values)).all())


def is_identifier(name: str, values: Floats, *, is_first: bool) -> bool:
    """Say whether whole numbers name the rows. The values may be every so many of the column's."""
    if _IDENTIFIER.fullmatch(name):
        return True
    steps = np.diff(values)
    may_count = is_first and len(values) > 20 and values[0] in (0, 1)
    if may_count and steps[0] > 0 and _counts_rows(steps, len(values)):
        return True
    if not _NUMBERING.fullmatch(name):
        return False
    is_distinct = len(np.unique(values)) == len(values)
    is_sorted = (steps >= 0).all() and (is_distinct or name != "NO")
    if is_sorted or (is_distinct and np.ptp(values) < 1.5 * len(values)):
        return True
    if not is_distinct or name == "NO" or len(values) < 20:
        return False
    if len(name) > len("index"):
        return True
    raise InputError(
        f"The column {name!r} could number the rows or be a measurement: its values are whole and "
        "all differ, but in no order. Leave it out with `exclude`, or name it among the `columns`."
    )


def _counts_rows(steps: Floats, count: int) -> bool:
    # Of a long column, only a thousand or more evenly spaced rows are seen.
    return bool((steps == steps[0]).all() and (steps[0] == 1 or count >= 1000))


def is_result(name: str) -> bool:
    """Say whether this is what our own output calls its labels."""
    return bool(re.fullmatch(r"cluster(_\d+)?", name))


def is_class_name(name: str) -> bool:
    """Say whether this is what people call a column of known classes."""
    return bool(_CLASS.fullmatch(name))


def is_named_code(name: str, values: Floats) -> bool:
    """Say whether whole numbers are classes, by a name that their values do not contradict."""
    if _CLASS.fullmatch(name):
        return True
    if not (match := _CODE.fullmatch(_words(name))):
        return False
    word = match[2].casefold()
    if _words(name).casefold().endswith(("of year", "of month", "of week")):
        return bool(values.min() >= 0 and values.max() <= 366)
    if _words(name)[-1].isdigit() and word != "batch":
        return False  # day1 and rep2 hold what was measured on those occasions.
    if word not in _CALENDAR:
        levels = np.unique(values)
        is_numbering = word in _ALWAYS_NUMBERED and np.ptp(levels) < 1.5 * len(levels)
        return bool(2 * len(levels) <= len(values) or is_numbering or (np.diff(values) > 0).all())
    low, high = _CALENDAR[word]
    return not match[1] or bool(low <= values.min() and values.max() <= high)


def follows_a_design(values: Floats) -> bool:
    """Recognise the codes of a planned experiment: 1, 2, ... in blocks of like size."""
    if np.isnan(values).any() or len(values) < 12:
        return False
    (levels, counts), steps = np.unique(values, return_counts=True), np.diff(values)
    is_numbering = levels[0] in (0, 1) and 2 < len(levels) == levels[-1] - levels[0] + 1
    is_regular = (steps >= 0).all()
    return bool(
        is_numbering and is_regular and counts.mean() >= 3 and counts.std() < 0.35 * counts.mean()
    )


def is_date(name: str, values: Floats) -> bool:
    """Recognise a spreadsheet's serial days, or dates like 20240131, by name or by order."""
    for low, high in (_SERIAL_DAYS, _WRITTEN_DAYS):
        if low <= values[0] <= high and low <= values.min() and values.max() <= high:
            words = _words(name)
            return bool(
                _DATE.fullmatch(words) or _TIME.fullmatch(words) or _rise_like_dates(values)
            )
    return False


def _rise_like_dates(values: Floats) -> bool:
    """Whole numbers that rise in even steps of up to a week, within ten years of this century."""
    steps = np.diff(np.unique(values))
    is_rising = len(steps) >= 19 and are_whole(values) and (np.diff(values) >= 0).all()
    is_regular = is_rising and steps.min() <= 7 and (steps == steps.min()).mean() > 0.7
    return bool(is_regular and np.ptp(values) < 3660 and values[0] >= _YEAR_2000)


def missing_codes(values: Floats, known: Floats | None = None) -> list[float]:
    """Find values like -999 or 9999 that lie far outside a column's others, and any known ones."""
    levels = np.unique(values[np.isfinite(values)])
    # A column may have several codes, of which none must count as a value while another is judged.
    ends = np.union1d(levels[:3], levels[-3:]).tolist()
    codes = [code for code in ends if _NINES.fullmatch(f"{code:.10g}")]
    if not codes:
        return []
    rest = values[np.isfinite(values) & ~np.isin(values, codes)]
    rest = rest if known is None else np.concatenate([rest, known[np.isfinite(known)]])
    if len(rest) < 3:
        return []
    return [c for c in codes if np.abs(rest - c).min() > 3 * np.ptp(rest) or c < 0 <= rest.min()]


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
