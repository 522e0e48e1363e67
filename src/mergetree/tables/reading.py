"""Read a delimited text file, gzipped or not, into a table."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags
from mergetree.tables import layout
from mergetree.tables.cells import TEXT
from mergetree.tables.table import Table

MAX_BYTES = 2**31
_JUDGED_ROWS, _CHUNK_CELLS = 100, 2**14
_TOTALS = re.compile(r"\s*((grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)

Record = tuple[int, list[str]]


def read_table(path: Path, header: bool | None = None) -> Table:
    """Read the file. ``header`` overrides the guess whether its first row names the columns."""
    lines, encoding = _open_text(path)
    try:
        separator = layout.find_separator(list(islice(lines, _JUDGED_ROWS)))
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    lines.seek(0)
    records = _records(lines, separator)
    head = list(islice(records, _JUDGED_ROWS))
    if not any(layout.filled_width(row) for _, row in head):
        raise InputError(f"{path} is empty: there are no rows.")
    skipped = layout.count_title_rows([row for _, row in head])
    notes = [f"Skipped the title above line {head[skipped][0]}."] if skipped else []
    rows = [row for _, row in head[skipped:]]
    titles = None
    if layout.has_header(rows) if header is None else header:
        titles = [""] * layout.lacks_row_names(rows[0], rows[1:]) + rows[0]
        skipped += 1
    elif header is None:
        notes.append("The first row is read as data; --header reads it as column names.")
    width = len(titles or rows[0])
    cells, numbers = _gather(chain(head[skipped:], records), width)
    filled = np.strings.str_len(np.strings.strip(cells)) > 0
    if not filled.any():
        raise InputError(f"{path} has a header but no rows.")
    is_record = filled.sum(axis=1) > 0
    kept = slice(is_record.argmax(), len(cells) - is_record[::-1].argmax())
    cells, numbers, is_record = cells[kept], numbers[kept], is_record[kept]
    notes += _mark_totals(cells, numbers, is_record)
    names, given = _distinct_names(titles or [""] * width), titles and tuple(titles)
    return Table(names, given or None, cells, numbers, is_record, separator, encoding, (*notes,))


def _open_text(path: Path) -> tuple[io.TextIOWrapper, str]:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            content = stream.read(MAX_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES >> 30} GiB of text. Save it as .npy.")
    if not content.strip():
        raise InputError(f"{path} is empty: there are no rows.")
    match = from_bytes(content).best()
    if match is None:
        raise InputError(f"{path} is not a text file. Save the table as CSV.")
    encoding = "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding
    return io.TextIOWrapper(io.BytesIO(content), encoding, newline=""), encoding


def _records(lines: io.TextIOWrapper, separator: str) -> Iterator[Record]:
    """Yield each row that is not a blank line, with the line that it starts on."""
    spaced = separator == " "
    source = (line.strip() for line in lines) if spaced else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
    line = 1
    try:
        for row in reader:
            if len(row) > 1 or (row and not row[0].isspace()):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from error


def _gather(records: Iterator[Record], width: int) -> tuple[Array, Array]:
    """Pack the rows in small batches, because Python's strings take several times the room."""
    cells: list[Array] = [np.empty((0, width), TEXT)]
    lines: list[Array] = [np.empty(0, int)]
    while batch := list(islice(records, _CHUNK_CELLS // width + 1)):
        rows = [row if len(row) == width else _fitted(line, row, width) for line, row in batch]
        cells.append(np.array(rows, TEXT))
        lines.append(np.array([line for line, _ in batch]))
    return np.concatenate(cells), np.concatenate(lines)


def _fitted(line: int, row: list[str], width: int) -> list[str]:
    if layout.filled_width(row) > width:
        raise InputError(
            f"Line {line} has {len(row)} cells, but the table has {width} columns. "
            "Put quotes around cells that hold the separator."
        )
    return row[:width] + [""] * (width - len(row))


def _mark_totals(cells: Array, lines: Array, is_record: Flags) -> list[str]:
    notes = []
    for row in np.flatnonzero(is_record)[:1:-1]:
        words = [(column, c) for column, c in enumerate(cells[row]) if _TOTALS.fullmatch(c)]
        # A word that other rows share is a category, not the label of a summary.
        if all((cells[:row, column] == word).any() for column, word in words):
            break
        is_record[row] = False
        notes.append(f"Line {lines[row]} sums up the others, and is left out.")
    return notes


def _distinct_names(titles: list[str]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        name = title.strip() or f"column{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return tuple(names)
