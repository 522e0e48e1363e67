"""Read the numbers in a table's columns."""

from contextlib import suppress

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.tables.cells import TEXT, as_number, is_number, without_unit
from mergetree.tables.table import Table

_JUDGED_CELLS = 64


def read_columns(table: Table, columns: list[int]) -> Floats:
    """Read the numbers, with NaN for a missing value and in rows that are no records."""
    return read_with_mark(table, columns)[0]


def read_with_mark(table: Table, columns: list[int]) -> tuple[Floats, str | None]:
    """Read the numbers, and say which decimal mark they have, if that is known."""
    cells = [table.cells[table.is_record, column] for column in columns]
    readings = [_readings(text, table.decimal) for text in cells]
    for place in [place for place, reading in enumerate(readings) if not reading]:
        cells[place] = np.array(_bare(cells[place].tolist()), TEXT)
        readings[place] = _readings(cells[place], table.decimal)
    # A column such as 1,234 can be read both ways. The table's other columns may settle it.
    evident = {mark for reading in readings if len(reading) == 1 for mark in reading}
    settled = min(evident) if len(evident) == 1 else None
    values = np.full((len(columns), len(table)), np.nan)
    for place, (column, text, reading) in enumerate(zip(columns, cells, readings, strict=True)):
        if not reading:
            raise _not_a_number(table, column)
        mark = next(iter(reading))
        if len(reading) > 1 and not np.array_equal(reading["."], reading[","], equal_nan=True):
            if not settled:
                _refuse_doubt(table, column, text, reading)
            mark = settled or "."
        values[place, table.is_record] = reading[mark]
    return values.T, table.decimal or settled


def _bare(cells: list[str]) -> list[str]:
    """A number without the unit may be on another scale, as 0.45 is beside 32%."""
    return cells if any(map(is_number, cells)) else without_unit(cells)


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


def _not_a_number(table: Table, column: int) -> InputError:
    rows = np.flatnonzero(table.is_record).tolist()
    cells = _bare(table.cells[rows, column].tolist())
    misfits = [
        [row for row, cell in zip(rows, cells, strict=True) if as_number(cell, mark) is None]
        for mark in table.decimal or ".,"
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
