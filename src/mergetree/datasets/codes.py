"""Numbers that measure nothing: identifiers, class codes, dates, and marks of a missing value."""

import re

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats

_IDENTIFIER = re.compile(
    r"(?i:(.*[_. -]|sample|subject|patient|user|customer|record|row)?id|id[_. -].*|rownames?|#"
    r"|unnamed: 0)|.*[a-z]I[dD]"
)
_NUMBERING = re.compile(r"(?i:(.*[_. -])?(no|nr)\.?|index|row)")
"""Names that measurements have too: NO is a gas, and an index may be one of air quality."""
_ASSIGNED = re.compile(
    r"(?i:(.* )?((tele|cell|mobile)?phone|tele?f\w+|tel|téléphone|mobile?|cell|handy|fax|msisdn"
    r"|whatsapp|ssn|iban|imei|isbn|ean|upc|gtin|sku|barcode|mrn|npi|passport"
    r"|(?P<postal>zip|zipcode|postcode|post(al)? code|plz)"
    r"|(account|acct|card|contact|invoice|order|serial|policy|ticket|tracking|customer|member)"
    r" ?(number|num|no|nr))( ?(number|nummer|num|no|nr|home|work|\d))?)"
)
_DIALLED = re.compile(r"\s*[0+]\d{8,}\s*")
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


def has_few_levels(values: Floats, most: float) -> bool:
    """Say whether there are from two to so many distinct values. The first few may rule it out."""
    return len(np.unique(values[:1000])) <= most and 1 < len(np.unique(values)) <= most


def is_identifier(name: str, values: Floats, *, is_alone: bool = True) -> bool:
    """Say whether whole numbers name the rows. Beside one other column, a count may be a time."""
    if _IDENTIFIER.fullmatch(name) or _is_assigned_number(name, values):
        return True
    may_count = len(values) > 20 and values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    if not (_NUMBERING.fullmatch(name) or (may_count and not is_alone)):
        return False
    levels, counts = np.unique(values, return_counts=True)
    is_distinct = len(levels) == len(values)
    if not _NUMBERING.fullmatch(name):
        return is_distinct
    has_no_holes = np.ptp(levels) < 1.5 * len(levels)
    if has_no_holes and (is_distinct or (name != "NO" and _are_even(counts))):
        return True
    if not is_distinct or name == "NO":
        return False
    if len(values) < 20:
        return True
    if len(name) > len("index"):
        return True
    raise InputError(
        f"The column {name!r} could number the rows or be a measurement: its values are whole and "
        "all differ, but skip many numbers. Leave it out with `exclude`, or name it among the "
        "`columns`."
    )


def _is_assigned_number(name: str, values: Floats) -> bool:
    """Telephone and account numbers are long, as a count of phone calls is not."""
    match = _ASSIGNED.fullmatch(words_of(name))
    return bool(match and np.median(values) >= (1000 if match["postal"] else 100_000))


def is_written_as_code(cells: list[str]) -> bool:
    """Say whether long numbers start with 0 or +, as nobody writes an amount."""
    return 2 * sum(bool(_DIALLED.fullmatch(cell)) for cell in cells) > len(cells)


def _are_even(counts: Array) -> bool:
    """Say whether the levels are more alike in their counts than chance would make them."""
    spread = ((counts - counts.mean()) ** 2).sum() / counts.mean()
    freedom = len(counts) - 1
    return bool(np.ptp(counts) <= 1 or spread < freedom - 2.6 * np.sqrt(2 * freedom))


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
    if not (match := _CODE.fullmatch(words_of(name))):
        return False
    word = match[2].casefold()
    if words_of(name).casefold().endswith(("of year", "of month", "of week")):
        return bool(values.min() >= 0 and values.max() <= 366)
    if words_of(name)[-1].isdigit() and word != "batch":
        return False  # day1 and rep2 hold what was measured on those occasions.
    if word not in _CALENDAR:
        levels = np.unique(values)
        is_numbering = word in _ALWAYS_NUMBERED and np.ptp(levels) < 1.5 * len(levels)
        return bool(
            2 * len(levels) <= len(values) or is_numbering or len(levels) == len(values) > 20
        )
    low, high = _CALENDAR[word]
    return not match[1] or bool(low <= values.min() and values.max() <= high)


def follows_a_design(values: Floats) -> bool:
    """Recognise the codes of a planned experiment: 1, 2, ... in blocks of like size."""
    if len(values) < 12 or values.min() not in (0, 1) or 3 * values.max() > len(values):
        return False
    counts = np.bincount(values.astype(np.intp))[int(values.min()) :]
    return len(counts) > 2 and bool(counts.all()) and _are_even(counts)


def is_date(name: str, values: Floats) -> bool:
    """Recognise a spreadsheet's serial days, or dates like 20240131, by name or by their steps."""
    for low, high in (_SERIAL_DAYS, _WRITTEN_DAYS):
        if low <= values[0] <= high and low <= values.min() and values.max() <= high:
            words = words_of(name)
            return bool(
                _DATE.fullmatch(words) or _TIME.fullmatch(words) or _step_like_dates(values)
            )
    return False


def _step_like_dates(values: Floats) -> bool:
    """Whole numbers in even steps of up to a week, within ten years of this century."""
    steps = np.diff(np.unique(values))
    if len(steps) < 19 or not are_whole(values):
        return False
    is_regular = steps.min() <= 7 and (steps == steps.min()).mean() > 0.7
    return bool(is_regular and np.ptp(values) < 3660 and values.min() >= _YEAR_2000)


def is_nines(value: float) -> bool:
    """Say whether a number is one of those that people use for a missing value."""
    return bool(_NINES.fullmatch(f"{value:.10g}"))


def missing_codes(values: Floats) -> tuple[float, ...]:
    """Find values like -999 or 9999 that lie far outside a column's others."""
    if not (is_nines(float(np.nanmin(values))) or is_nines(float(np.nanmax(values)))):
        return ()
    levels = np.unique(values[np.isfinite(values)])
    # A column may have several codes, of which none must count as a value while another is judged.
    ends = np.union1d(levels[:3], levels[-3:]).tolist()
    codes = list(filter(is_nines, ends))
    rest = values[np.isfinite(values) & ~np.isin(values, codes)]
    if len(rest) < 3:
        return ()
    return tuple(
        c for c in codes if np.abs(rest - c).min() > 3 * np.ptp(rest) or c < 0 <= rest.min()
    )


def words_of(name: str) -> str:
    """Part a column's name into words, however it joins them."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
