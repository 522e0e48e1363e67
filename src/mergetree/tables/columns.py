"""Choose the columns to measure, and read their numbers."""

import re
from contextlib import suppress

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.choices import choose
from mergetree.tables.cells import as_number, is_missing, mostly_quantities
from mergetree.tables.table import Table

_IDENTIFIER = re.compile(
    r"(?i:(.*[_. -])?(id|no\.?|nr\.?)|id[_. -].*|index|row|rownames?|#|unnamed: 0)|.*[a-z]I[dD]"
)
_CLASS = re.compile(r"(?i:(.*[_. -])?(label|class|cluster|mode|group|category|target)(_\d+)?)")
_RESULT = re.compile(r"(outlier_score|is_outlier|is_core)(_\d+)?")
_WHOLE = re.compile(r"\s*-?\d+\s*")
_JUDGED_CELLS = 64
_HANDFUL, _MOST_CATEGORIES, _JUDGED_ROWS = 10, 5, 2000


def find_columns(table: Table, listed: str) -> list[int]:
    """Look up names that are separated by commas."""
    names = [listed] if listed in table.names else listed.split(",")
    found = [table.names.index(choose("column", name, table.names)) for name in names]
    if len(set(found)) < len(found):
        raise InputError(f"A column is named twice in {listed!r}.")
    return found


def choose_columns(
    table: Table, columns: str | None, exclude: str | None
) -> tuple[list[int], dict[str, str]]:
    """Return the columns to use, and for each other column's name the reason against it."""
    everything = range(len(table.names))
    excluded = find_columns(table, exclude) if exclude else []
    wanted = find_columns(table, columns) if columns else everything
    reasons = {column: "not asked for" for column in everything if column not in wanted}
    if not columns:
        reasons = {column: why for column in everything if (why := _objection(table, column))}
        numeric = [column for column in everything if column not in reasons]
        reasons |= dict.fromkeys(_categories(table, numeric), "category")
    reasons |= dict.fromkeys(excluded, "excluded")
    used = [column for column in wanted if column not in reasons]
    left_out = {table.names[column]: reasons[column] for column in sorted(reasons)}
    if not used:
        found = ", ".join(f"{name} ({why})" for name, why in list(left_out.items())[:10])
        raise InputError(
            f"No column of numbers is left to measure: {found}. Name columns with --columns, or "
            "molecules with --smiles."
        )
    return used, left_out


def _objection(table: Table, column: int) -> str | None:
    cells = table.cells[table.is_record, column]
    sample = cells[:: len(cells) // _JUDGED_CELLS + 1].tolist()
    if sum(map(is_missing, sample)) > len(sample) // 2:
        sample = [cell for cell in set(cells.tolist()) if not is_missing(cell)]
    if _RESULT.fullmatch(table.names[column]):
        return "earlier result"
    if not sample:
        return "empty"
    if not mostly_quantities(sample):
        return "text"
    is_unnamed = column == 0 and table.header is not None and not table.header[0].strip()
    is_key = is_unnamed or bool(_IDENTIFIER.fullmatch(table.names[column]))
    is_key = is_key or (column == 0 and len(table.names) > 2 and _counts_up(cells))
    return "identifier" if is_key and all(map(_is_whole, sample)) else None


def _is_whole(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell.removesuffix(".0"))) or is_missing(cell)


def _counts_up(cells: Array) -> bool:
    head = np.strings.strip(cells[:_JUDGED_ROWS]).tolist()
    return len(head) > 2 * _HANDFUL and any(
        head == [*map(str, range(k, k + len(head)))] for k in (0, 1)
    )


def _categories(table: Table, numeric: list[int]) -> list[int]:
    """Find whole numbers that stand for classes: named so, or a few among real measurements."""
    rows = np.flatnonzero(table.is_record)
    rows = rows[:: len(rows) // _JUDGED_ROWS + 1]
    levels = {}
    for column in numeric:
        values = set(table.cells[rows, column].tolist())
        if all(map(_is_whole, values)):
            levels[column] = sum(not is_missing(value) for value in values)
    named = [c for c in levels if _CLASS.fullmatch(table.names[c]) and len(numeric) > 1]
    few = [c for c, count in levels.items() if 1 < count <= min(_HANDFUL, len(rows) / 4)]
    # Many such columns are counts, as among molecular descriptors.
    is_among_reals = 3 * len(levels) <= 2 * len(numeric) and len(few) <= _MOST_CATEGORIES
    return named + few if is_among_reals else named


def read_columns(table: Table, columns: list[int], decimal: str | None) -> Floats:
    """Read the numbers, with NaN for a missing value and in rows that are no records."""
    cells = [table.cells[table.is_record, column] for column in columns]
    readings = [_readings(text, decimal) for text in cells]
    # A column such as 1,234 can be read both ways. The table's other columns may settle it.
    evident = {mark for reading in readings if len(reading) == 1 for mark in reading}
    values = np.full((len(columns), len(table)), np.nan)
    for place, (column, text, reading) in enumerate(zip(columns, cells, readings, strict=True)):
        if not reading:
            raise _not_a_number(table, column, decimal)
        marks = list(reading)
        if len(marks) > 1 and not np.array_equal(reading["."], reading[","], equal_nan=True):
            if len(evident) != 1:
                _refuse_doubt(table, column, text, reading)
            marks = list(evident) if len(evident) == 1 else ["."]
        values[place, table.is_record] = reading[marks[0]]
    return values.T


def _refuse_doubt(table: Table, column: int, text: Array, reading: dict[str, Floats]) -> None:
    """A point marks decimals, unless semicolons or whole hundreds beside it suggest thousands."""
    differs = np.abs(reading["."] - reading[","]) > 0
    has_comma, has_hundreds = np.strings.find(text, ",") >= 0, (reading["."][~differs] >= 100).any()
    if has_comma.any() or table.separator == ";" or (table.separator and has_hundreds):
        cell = text[has_comma if has_comma.any() else differs][0]
        raise InputError(
            f"In column {table.names[column]!r}, the mark in {cell!r} could stand for decimals or "
            "thousands. Give the decimal mark: --decimal , or --decimal ."
        )


def _readings(text: Array, decimal: str | None) -> dict[str, Floats]:
    """Read a column under each decimal mark that fits all of it."""
    if decimal != ",":
        with suppress(ValueError):
            plain = text.astype(float)
            sample = text[:: len(text) // _JUDGED_CELLS + 1].tolist()
            if (plain == np.round(plain)).all() and not any("." in cell for cell in sample):
                return {".": plain, ",": plain}
            if decimal or any(as_number(cell, ",") is None for cell in sample):
                return {".": plain}
    cells, readings = text.tolist(), {}
    for mark in decimal or ".,":
        numbers: dict[str, float | None] = dict.fromkeys(cells)
        for cell in numbers:
            numbers[cell] = as_number(cell, mark)
            if numbers[cell] is None:
                break
        else:
            readings[mark] = np.array([numbers[cell] for cell in cells])
    return readings


def _not_a_number(table: Table, column: int, decimal: str | None) -> InputError:
    rows = np.flatnonzero(table.is_record).tolist()
    misfits = [
        [row for row in rows if as_number(table.cells[row, column], mark) is None]
        for mark in decimal or ".,"
    ]
    row = min(misfits, key=len)[0]
    return InputError(
        f"Column {table.names[column]!r} has {table.cells[row, column]!r} in {table.place(row)}, "
        "which cannot be read as a number like the rest. Mend or empty the cell, or leave the "
        "column out with --exclude."
    )


def exact_columns(
    table: Table, columns: list[int], rows: Array, values: Floats
) -> dict[str, Array]:
    """Name the columns, and reread as integers those too long for float64, such as nanoseconds."""
    named = {table.names[column]: values[:, place] for place, column in enumerate(columns)}
    for place in np.flatnonzero(np.abs(values).max(axis=0) >= 2**53):
        with suppress(ValueError, OverflowError):
            named[table.names[columns[place]]] = table.cells[rows, columns[place]].astype(np.int64)
    return named
