"""Numbers that measure nothing: identifiers, class codes, dates, and marks of a missing value."""

import re

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats

_IDENTIFIER = re.compile(r"(?i:(.*[_. -])?id|id[_. -].*|rownames?|#|unnamed: 0)|.*[a-z]I[dD]")
_NUMBERING = re.compile(r"(?i:(.*[_. -])?(no|nr)\.?|index|row)")
"""Names that measurements have too: NO is a gas, and an index may be one of air quality."""
_CLASS = re.compile(r"(?i:(.*[_. -])?(label|class|cluster|mode|group|category|target)(_\d+)?)")
_CODE = re.compile(
    r"(?i:(?!.*\bper\b)(.* )?(batch|plate|site|run|plot|block|station|lane|well|lot|subject"
    r"|rep|replicate|expt|experiment|treatment|digit|species|type|code|zip|sex|gender"
    r"|year|month|week|day|weekday)"
    r"( (no|nr|num|number|code))?)"
)
_CALENDAR = {
    "year": (1000, 2200),
    "month": (1, 12),
    "week": (0, 53),
    "day": (0, 31),
    "weekday": (0, 7),
}
_DATE = re.compile(
    r"(?i:.*\b(date|datum|fecha|day|time|timestamp|datetime|sampled|collected|dob)\b.*)"
)
_SERIAL_DAYS, _WRITTEN_DAYS = (18_264, 54_789), (19_000_101, 21_001_231)
"""1950 to 2050 as spreadsheets count days, and two centuries as yyyymmdd."""
_NINES = re.compile(r"-?9{3,}(\.9*)?|-99(\.9*)?|-999\.25")


def are_whole(values: Floats) -> bool:
    """Say whether all the values, of which there are some, are whole numbers."""
    return float(values[0]).is_integer() and bool((values == np.rint(values)).all())


def is_identifier(name: str, values: Floats, *, is_first: bool) -> bool:
    """Say whether whole numbers name the rows. The values may be every so many of the column's."""
    if _IDENTIFIER.fullmatch(name):
        return True
    steps = np.diff(values)
    if (
        is_first
        and len(values) > 20
        and values[0] in (0, 1)
        and steps[0] > 0
        and _counts_rows(steps, len(values))
    ):
        return True
    if not _NUMBERING.fullmatch(name):
        return False
    is_distinct = len(np.unique(values)) == len(values)
    if (steps >= 0).all() or (is_distinct and np.ptp(values) < 1.5 * len(values)):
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


def is_named_code(name: str, values: Floats) -> bool:
    """Say whether whole numbers are classes, by a name that their values do not contradict."""
    if _CLASS.fullmatch(name):
        return True
    if not (match := _CODE.fullmatch(_words(name))):
        return False
    word = match[2].casefold()
    if word not in _CALENDAR:
        return 2 * len(np.unique(values)) <= len(values) or bool((np.diff(values) > 0).all())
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
            is_diary = len(values) >= 20 and are_whole(values) and 0 <= np.diff(values).min() <= 7
            return bool(_DATE.fullmatch(_words(name)) or (is_diary and np.ptp(values) < 3660))
    return False


def missing_codes(values: Floats) -> list[float]:
    """Find values like -999 or 9999 that lie far outside all the others of a column."""
    found: list[float] = []
    for code in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if abs(code) >= 99 and _NINES.fullmatch(f"{code:.10g}"):
            rest = values[np.isfinite(values) & (values != code) & ~np.isin(values, found)]
            gap = np.abs(rest - code).min(initial=np.inf)
            if len(rest) > 2 and (gap > 3 * np.ptp(rest) or code < 0 <= rest.min()):
                found.append(float(code))
    return found


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
