"""Read the numbers in a table's columns."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.missing import is_missing
from mergetree.tables.answers import are_answers, may_be_answers
from mergetree.tables.cells import (
    TEXT,
    as_number,
    is_not_detected,
    is_number,
    is_word,
    mostly_quantities,
    plain_numbers,
    unit_of,
    without_unit,
)
from mergetree.tables.table import Column, DoubtError, Kind, Table

_JUDGED_CELLS, _MOST_GRADES = 256, 8
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")
_BOOLEANS = {"false": 0.0, "true": 1.0}
_VECTOR = re.compile(
    r"\s*(array\()?[\[({]\s*[-+]?\.?\d[-+\d.eE]*([,;\s]+(\.\.\.|[-+\d.eE]+|nan))+,?\s*[\])}].{0,20}"
    r"|\s*([-+]?\d*\.\d[-+\deE]*\s+){3,}[-+\d.eE]+\s*",
    re.DOTALL,
)


class ColumnSample(NamedTuple):
    """What a column holds, and roughly the numbers in some of its rows."""

    kind: Kind
    numbers: Floats


def sample_column(column: Column, rows: Indices) -> ColumnSample:
    """Look at these rows without raising an error. What cannot be read is NaN."""
    if column.kind != Kind.TEXT:
        if column.kind in (Kind.NUMBER, Kind.BOOLEAN) and column.numbers is not None:
            return ColumnSample(column.kind, column.numbers[rows].astype(float))
        return ColumnSample(column.kind, np.empty(0))
    if (plain := _plain(column, rows)) is not None:
        return ColumnSample(Kind.NUMBER, plain)
    text = column.cells(rows)
    cells = text[:: len(text) // _JUDGED_CELLS + 1].tolist()
    if sum(is_missing(cell) or is_not_detected(cell) for cell in cells) > len(cells) // 2:
        cells = list(set(column.text.tolist()))
    filled = [cell for cell in cells if not is_missing(cell)]
    if not filled:
        return ColumnSample(Kind.EMPTY, np.empty(0))
    if all(cell.strip().casefold() in _BOOLEANS for cell in filled):
        return ColumnSample(Kind.BOOLEAN, _booleans(text))
    if 2 * sum(bool(_VECTOR.fullmatch(_untyped(cell))) for cell in filled[:8]) > len(filled[:8]):
        return ColumnSample(Kind.VECTOR, np.empty(0))
    if not mostly_quantities(filled) or _are_grades(filled) or are_answers(filled):
        return ColumnSample(Kind.TEXT, np.empty(0))
    bare = without_unit(text.tolist())
    known = {cell: as_number(cell, ".") for cell in set(bare)}
    known |= {cell: as_number(cell, ",") for cell, value in known.items() if value is None}
    return ColumnSample(Kind.NUMBER, np.array([known[cell] for cell in bare], float))


def _are_grades(cells: list[str]) -> bool:
    """A few labels that repeat, as 1, 2 and 3a do, of which too many are no numbers to be slips."""
    if len(set(cells)) > min(_MOST_GRADES, len(cells) // 4):
        return False
    words = sum(is_word(cell) and not is_not_detected(cell) for cell in without_unit(cells))
    return words >= max(3, len(cells) / 8)


def read_columns(table: Table, columns: list[int]) -> Floats:
    """Read the numbers, with NaN for a missing value and in rows that are no records."""
    return read_numbers(table, columns, [None] * len(columns)).values


class TableNumbers(NamedTuple):
    """Numbers, and what their text showed."""

    values: Floats
    units: list[str]
    decimal: str | None
    was_in_doubt: bool
    """Whether some column could be read with either decimal mark."""


def read_numbers(
    table: Table, columns: list[int], units: list[str | None], usual_mark: str | None = None
) -> TableNumbers:
    """Read columns in these units, or where one is None, in the unit that the cells show."""
    values = np.full((len(columns), len(table)), np.nan)
    found = [unit or "" for unit in units]
    doubts, lists = [], []
    evident: set[str] = set()
    records = np.flatnonzero(table.is_record)
    for place, number in enumerate(columns):
        column, rows = table.columns[number], records
        if column.numbers is not None:
            values[place] = column.numbers
            if column.kind != Kind.TEXT:
                continue
            rows = rows[np.isnan(column.numbers[rows])]
        if table.decimal != "," and (plain := _plain(column, rows)) is not None:
            reading = {".": plain} if table.decimal else _plain_readings(column, rows, plain)
        else:
            text = column.cells(rows)
            if not (reading := _readings(text, table.decimal)):
                found[place] = _own_unit(text) if units[place] is None else found[place]
                text = np.array(without_unit(text.tolist(), found[place]), TEXT)
                reading = _readings(text, table.decimal)
            if not reading:
                raise _not_a_number(table, number, rows, text, units[place])
        values[place, rows] = next(iter(reading.values()))
        if list(reading) == [","] and not table.decimal and _may_hold_answers(column, rows):
            lists.append(number)
        elif len(reading) == 1:
            evident |= reading.keys()
        elif reading["."] is not reading[","] and (np.abs(reading["."] - reading[","]) > 0).any():
            doubts.append((place, rows, reading))
    # A column such as 1,234 can be read both ways. The table's other columns may settle it.
    settled = min(evident) if len(evident) == 1 else usual_mark
    if lists and "," not in (*evident, usual_mark):
        raise InputError(
            f"In column {table.names[lists[0]]!r}, a comma could mark decimals or stand between "
            "several answers. Give `decimal=','`, or leave the column out with `exclude`."
        )
    for place, rows, reading in doubts:
        if not settled:
            _refuse_doubt(table, columns[place], rows, reading)
        values[place, rows] = reading[settled or "."]
    values[:, ~table.is_record] = np.nan
    return TableNumbers(values.T, found, table.decimal or settled, bool(doubts or lists))


def _may_hold_answers(column: Column, rows: Indices) -> bool:
    cells = column.cells(rows[:: len(rows) // _JUDGED_CELLS + 1]).tolist()
    return may_be_answers([cell for cell in cells if not is_missing(cell)])


def read_vectors(table: Table, number: int) -> Floats:
    """Read a column of lists of numbers as rows, with NaN where one is missing."""
    column, name = table.columns[number], table.names[number]
    if column.kind == Kind.VECTOR and column.numbers is not None:
        return column.numbers
    rows = np.full((len(table), 0), np.nan)
    for row in np.flatnonzero(table.is_record).tolist():
        cell = column.text[row]
        if is_missing(cell) or cell.strip() == "[]":
            continue
        inside = re.search(r"[\[({](.*?)[\])}]", _untyped(cell), re.DOTALL)
        try:
            vector = np.array(re.sub("[,;]", " ", inside[1] if inside else cell).split(), float)
        except ValueError as error:
            cause = "is no list of numbers"
            if "..." in cell:
                cause = "was cut short with '...' when it was saved"
            message = f"The vector in column {name!r}, {table.place(row)} {cause}."
            raise InputError(message) from error
        if not rows.shape[1]:
            rows = np.full((len(table), len(vector)), np.nan)
        if len(vector) != rows.shape[1]:
            raise InputError(
                f"The vectors in column {name!r} differ in length: {table.place(row)} has "
                f"{len(vector):,} numbers, and those above it {rows.shape[1]:,}."
            )
        rows[row] = vector
    return rows


def _untyped(cell: str) -> str:
    """NumPy 2 prints each number of a list with its type."""
    return re.sub(r"np\.\w+\(([^()]*)\)", r"\1", cell) if "np." in cell else cell


def exact_integers(column: Column, rows: Indices) -> Array | None:
    """Read a column as integers, for those too long for float64, such as nanoseconds."""
    if column.numbers is not None and column.numbers.dtype.kind in "iu":
        return column.numbers[rows]
    with suppress(ValueError, OverflowError):
        return column.text[rows].astype(np.int64)
    return None


def _plain(column: Column, rows: Indices) -> Floats | None:
    """Rows that are no records may be all that keeps a column from being read at once."""
    whole = column.plain_numbers
    return plain_numbers(column.cells(rows)) if whole is None else whole[rows]


def _booleans(text: Array) -> Floats:
    return np.array([_BOOLEANS.get(cell.strip().casefold(), np.nan) for cell in text.tolist()])


def _own_unit(text: Array) -> str:
    """A number without the unit may be on another scale, as 0.45 is beside 32%."""
    cells = text.tolist()
    return "" if any(map(is_number, cells)) else unit_of(cells)


def _refuse_doubt(table: Table, column: int, rows: Indices, reading: dict[str, Floats]) -> None:
    """A point marks decimals, unless semicolons or whole hundreds beside it suggest thousands."""
    text = table.columns[column].cells(rows)
    differs = np.abs(reading["."] - reading[","]) > 0
    has_comma, has_hundreds = np.strings.find(text, ",") >= 0, (reading["."][~differs] >= 100).any()
    if has_comma.any() or table.separator == ";" or (table.separator and has_hundreds):
        cell = text[has_comma if has_comma.any() else differs][0]
        raise DoubtError(
            f"In column {table.names[column]!r}, the mark in {cell!r} could stand for decimals or "
            "thousands.",
            "decimal",
        )


def _readings(text: Array, decimal: str | None) -> dict[str, Floats]:
    """Read a column under each decimal mark that fits all of it."""
    cells, readings = text.tolist(), {}
    if all(is_missing(cell) or cell.strip().casefold() in _BOOLEANS for cell in set(cells)):
        return dict.fromkeys(".,", _booleans(text))
    for mark in decimal or ".,":
        numbers: dict[str, float | None] = dict.fromkeys(cells)
        for cell in numbers:
            numbers[cell] = as_number(cell, mark)
            if numbers[cell] is None:
                break
        else:
            readings[mark] = np.array([numbers[cell] for cell in cells])
    return readings


def _plain_readings(column: Column, rows: Indices, plain: Floats) -> dict[str, Floats]:
    """A point could mark thousands only if three digits follow it in every cell that has one."""
    first = column.cells(rows[:16]).tolist()
    if any("." in cell and not _THOUSANDS.fullmatch(cell) for cell in first):
        return {".": plain}
    if not column.contains(".")[rows].any():
        return dict.fromkeys(".,", plain)
    text = column.cells(rows)
    points = np.strings.find(text, ".")
    digits, sizes = np.strings.str_len(np.strings.rstrip(text)) - points - 1, np.abs(plain)
    if ((digits != 3) | (sizes < 1) | (sizes >= 1000))[points >= 0].any():
        return {".": plain}
    return {".": plain, ",": np.where(points >= 0, (1000 * plain).round(), plain)}


def _not_a_number(
    table: Table, column: int, rows: Indices, bare: Array, unit: str | None
) -> InputError:
    text = table.columns[column].text
    cells = list(zip(rows.tolist(), bare.tolist(), strict=True))
    misfits = [
        [row for row, cell in cells if as_number(cell, mark) is None]
        for mark in table.decimal or ".,"
    ]
    row = min(misfits, key=len)[0]
    where = f"Column {table.names[column]!r} has {text[row]!r} in {table.place(row)}"
    if unit is not None and is_number(without_unit([text[row]], _own_unit(bare) or None)[0]):
        fitted = f"values in {unit}" if unit else "numbers without a unit"
        return InputError(f"{where}, but the model was fitted on {fitted}. Convert the values.")
    return DoubtError(
        f"{where}, which cannot be read as a number like the rest. Mend or empty the cell. Write a "
        "value below a limit of detection as <0.5 or n.d.",
        "column",
    )
