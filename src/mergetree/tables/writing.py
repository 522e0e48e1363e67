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

from mergetree.runtime.files import replacing
from mergetree.tables.assembly import CHUNK_CELLS
from mergetree.tables.cells import as_number, is_missing, is_number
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
        _write_text(
            path, map(_defused, chain([list(columns)], zip(*columns.values(), strict=True)))
        )


def write_beside(path: Path, table: Table, added: Columns) -> list[str]:
    """Write the table's cells as they were, and more columns. Return the names that they got."""
    added = {_unused(name, table.names): values for name, values in added.items()}
    if path.suffix.lower() == ".parquet" and table.arrow is not None:
        _write_typed(path, added, table.arrow)
    elif path.suffix.lower() in (".xlsx", ".parquet"):
        _write_typed(path, dict(zip(table.names, _typed_columns(table), strict=True)) | added)
    else:
        if table.separator == ";" and any(
            re.search(r"\d,\d", cell) for cell in table.cells[:100].flat
        ):
            added = {
                name: [str(v).replace(".", ",") if isinstance(v, float) else v for v in values]
                for name, values in added.items()
            }
        step = CHUNK_CELLS // len(table.names) + 1
        chunks = (
            table.cells[start : start + step].tolist() for start in range(0, len(table), step)
        )
        pairs = zip(chain.from_iterable(chunks), zip(*added.values(), strict=True), strict=True)
        rows = chain(
            [[*(table.header or table.names), *added]], ([*row, *new] for row, new in pairs)
        )
        # Those who save with semicolons have spreadsheets that expect them.
        separator = ";" if table.separator == ";" else ","
        # A text file's cells mean what they always did. Others must not turn into formulas.
        _write_text(
            path, rows if table.separator else map(_defused, rows), separator, table.encoding
        )
    return list(added)


def _write_text(
    path: Path, rows: Iterable[Sequence[object]], separator: str = ",", encoding: str = "utf-8"
) -> None:
    separator = "\t" if ".tsv" in map(str.lower, path.suffixes) else separator
    with text_file(path, encoding) as text:
        csv.writer(text, delimiter=separator).writerows(rows)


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


def _defused(row: Sequence[object]) -> list[object]:
    return [
        f"'{cell}"
        if isinstance(cell, str)
        and _FORMULA.match(cell)
        and not (is_number(cell) or is_missing(cell))
        else cell
        for cell in row
    ]


def _typed_columns(table: Table) -> Iterator[Sequence[object]]:
    if table.originals is not None:
        yield from (column[1:] for column in zip_longest(table.names, *table.originals))
        return
    for column in table.cells.T:
        cells = column.tolist()
        reading = _numbers(set(cells))
        if len(reading) == 2 and reading["."] != reading[","]:  # As 1.624 is, in some countries.
            is_plain = table.separator != ";" and not any("," in cell for cell in cells)
            mark = table.decimal or "." * is_plain
        else:  # Among decimal points, 1,4 is a list.
            has_commas = table.decimal == "," or table.separator == ";"
            mark = "." if "." in reading else "," * has_commas
        yield list(map(reading[mark].get, cells)) if mark in reading else [c or None for c in cells]


def _numbers(cells: set[str]) -> dict[str, dict[str, float | None]]:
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


def _unused(name: str, taken: Sequence[str]) -> str:
    folded = {other.casefold() for other in taken}
    return next(
        new for new in chain([name], (f"{name}_{k}" for k in count(2))) if new not in folded
    )
