"""Write tables whole or not at all, in the format that the name asks for."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from mergetree.runtime.arrays import Array
from mergetree.runtime.files import replacing
from mergetree.runtime.missing import is_missing
from mergetree.tables.assembly import CHUNK_CELLS
from mergetree.tables.cells import as_number, is_number
from mergetree.tables.table import Table

Columns = dict[str, Sequence[object]]
"""Each column's values by its name. None is an empty cell."""

_FORMULA = re.compile(r"[=+\-@\t\r]")
_CODE = re.compile(r"\s*(\+|0\d)")


@contextmanager
def text_file(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Yield a stream that replaces the file, gzipped if its name ends in ``.gz``."""
    zipped = path.suffix.lower() == ".gz"
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 6, file, 0) if zipped else nullcontext(file) as stream,
        io.TextIOWrapper(stream, encoding, newline="") as text,
    ):
        yield text


def write_columns(path: Path, columns: Columns) -> None:
    """Write a new table."""
    if not _write_typed(path, columns):
        rows = chain([list(columns)], zip(*columns.values(), strict=True))
        _write_text(path, map(_defused, rows))


def write_beside(path: Path, table: Table, found: dict[str, Array]) -> list[str]:
    """Write the table's cells as they were, and more columns. Return the names that they got.

    The new columns are numbers or texts. A masked one is an empty cell.
    """
    found = {unused_name(name, table.names): values for name, values in found.items()}
    header, suffix = [*(table.header or table.names), *found], path.suffix.lower()
    if table.separator and suffix not in (".xlsx", ".parquet"):
        found = {name: _defused_texts(values) for name, values in found.items()}
    # Those who save with semicolons have spreadsheets that expect them.
    separator = ";" if table.separator == ";" else ","
    if table.is_bulk and separator == "," and suffix not in (".xlsx", ".parquet"):
        _write_bulk(path, header, table, list(found.values()))
        return list(found)
    added: Columns = {name: values.tolist() for name, values in found.items()}
    if suffix == ".parquet" and table.arrow is not None:
        _write_typed(path, added, table.arrow)
    elif suffix in (".xlsx", ".parquet"):
        _write_typed(path, typed_columns(table) | added)
    else:
        rows: Iterable[Sequence[object]] = chain([header], _text_rows(table, added))
        # A text file's cells mean what they always did. Others must not turn into formulas.
        if not table.separator:
            rows = map(_defused, rows)
        _write_text(path, rows, separator, table.encoding)
    return list(added)


def _write_bulk(path: Path, header: list[str], table: Table, added: list[Array]) -> None:
    from mergetree.tables.bulk import lines_of  # Slow to import.

    separator = _separator_for(path, ",")
    with text_file(path, table.encoding) as text:
        csv.writer(text, delimiter=separator).writerow(header)
        for lines in lines_of(table, added, separator):
            text.write(str(lines, "utf-8"))


def _separator_for(path: Path, usual: str) -> str:
    return "\t" if ".tsv" in map(str.lower, path.suffixes) else usual


def _text_rows(table: Table, added: Columns) -> Iterator[Sequence[object]]:
    texts, new = [column.text for column in table.columns], list(added.values())
    if table.separator == ";" and any(re.search(r"\d,\d", " ".join(text[:100])) for text in texts):
        new = [
            [str(v).replace(".", ",") if isinstance(v, float) else v for v in each] for each in new
        ]
    step = max(CHUNK_CELLS // len(texts), 64)
    for start in range(0, len(table), step):
        part = slice(start, start + step)
        yield from zip(
            *(text[part].tolist() for text in texts), *(each[part] for each in new), strict=True
        )


def _write_text(
    path: Path, rows: Iterable[Sequence[object]], separator: str = ",", encoding: str = "utf-8"
) -> None:
    with text_file(path, encoding) as text:
        csv.writer(text, delimiter=_separator_for(path, separator)).writerows(rows)


def _write_typed(path: Path, columns: Columns, arrow: object = None) -> bool:
    """Write xlsx or Parquet, if the name asks for that. Their libraries are slow to import."""
    if path.suffix.lower() == ".xlsx":
        from mergetree.tables.workbooks import write_workbook

        with replacing(path) as stream:
            length = len(next(iter(columns.values())))
            write_workbook(stream, list(columns), zip(*columns.values(), strict=True), length)
    elif path.suffix.lower() == ".parquet":
        from mergetree.tables.parquet import write_parquet

        with replacing(path) as stream:
            write_parquet(stream, columns, arrow)
    return path.suffix.lower() in (".xlsx", ".parquet")


def _defused_texts(values: Array) -> Array:
    """A cluster's name is made of the user's words, and must not start a formula."""
    if values.dtype != object:
        return values
    distinct = list(set(values.tolist()))
    safe = dict(zip(distinct, _defused(distinct), strict=True))
    return np.array([*map(safe.get, values.tolist())], object)


def _defused(row: Sequence[object]) -> list[object]:
    return [
        f"'{cell}"
        if isinstance(cell, str)
        and _FORMULA.match(cell)
        and not (is_number(cell) or is_missing(cell))
        else cell
        for cell in row
    ]


def typed_columns(table: Table) -> Columns:
    """Give each column's cells as numbers, dates or text, with None for an empty one."""
    return dict(zip(table.names, _typed_cells(table), strict=True))


def _typed_cells(table: Table) -> Iterator[Sequence[object]]:
    if table.originals is not None:
        yield from (column[1:] for column in zip_longest(table.names, *table.originals))
        return
    if table.arrow is not None:
        from mergetree.tables.arrow import python_values  # Slow to import.

        yield from map(python_values, table.arrow.columns, table.columns)
        return
    for column in table.columns:
        cells = column.text.tolist()
        reading = _lossless_readings(set(cells))
        if len(reading) == 2 and reading["."] != reading[","]:  # As 1.624 is, in some countries.
            is_plain = table.separator != ";" and not any("," in cell for cell in cells)
            mark = table.decimal or ("." if is_plain else "")
        elif "." in reading:
            mark = "."
        else:  # Among decimal points, 1,4 is a list.
            mark = "," if table.decimal == "," or table.separator == ";" else ""
        yield list(map(reading[mark].get, cells)) if mark in reading else [c or None for c in cells]


def _lossless_readings(cells: set[str]) -> dict[str, dict[str, float | None]]:
    """Read cells under each decimal mark that fits, unless that would spoil one, such as 007."""
    filled = {cell for cell in cells if not is_missing(cell)}
    if not filled or any(map(_CODE.match, filled)):
        return {}
    if all(re.fullmatch(r"\s*-?[0-9]{1,18}\s*", cell) for cell in filled):
        return {".": {cell: int(cell) for cell in filled}}
    if any(cell.strip().isdecimal() and len(cell) > 15 for cell in filled):
        return {}
    readings = {mark: {cell: as_number(cell, mark) for cell in filled} for mark in ".,"}
    return {mark: reading for mark, reading in readings.items() if None not in reading.values()}


def unused_name(name: str, taken: Sequence[str]) -> str:
    """Number the name if a column has it already."""
    folded = {other.casefold() for other in taken}
    candidates = chain([name], (f"{name}_{k}" for k in count(2)))
    return next(new for new in candidates if new not in folded)
