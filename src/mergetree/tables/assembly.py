"""From a file's rows of text to a table: its title, header and records."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags
from mergetree.tables import layout
from mergetree.tables.cells import TEXT
from mergetree.tables.sources import MAX_CELLS, too_large
from mergetree.tables.table import Column, DoubtError, Kind, Remark, Table

JUDGED_ROWS = 100
CHUNK_CELLS = 2**11
"""So few strings reuse the memory of the last batch, which is several times as quick as fresh."""

Record = tuple[int, list[str]]
"""A row that is not a blank line, with the line that it starts on."""


def assemble(
    path: Path, records: Iterator[Record], header: bool | None, *, is_plain: bool = False
) -> Table:
    """Make the table. ``header`` overrides the guess whether its first row names the columns.

    A plain file has no title, and a header of one row at most.
    """
    head = list(islice(records, JUDGED_ROWS))
    if not any(layout.filled_width(row) for _, row in head):
        raise InputError(f"{path} is empty: there are no rows.")
    skipped = 0 if is_plain else layout.count_title_rows([row for _, row in head])
    remarks = [Remark(f"Skipped the title above line {head[skipped][0]}.")] if skipped else []
    rows = [row for _, row in head[skipped:]]
    titles, width = None, max(map(len, rows))
    if layout.has_header(rows) if header is None else header:
        count, chosen = (1, 0) if is_plain else layout.header_rows(rows)
        titles = rows[chosen]
        if layout.lacks_row_names(titles, rows[count:]):
            titles = ["", *titles]
        if count > 1:
            for other in rows[:count]:
                pairs = zip(titles, chain(other, repeat("")), strict=False)
                titles = [ours if ours.strip() else theirs for ours, theirs in pairs]
            line = head[skipped + chosen][0]
            remarks.append(Remark(f"The header has {count} rows; line {line} names the columns."))
        skipped, width = skipped + count, len(titles)
    elif header is None:
        remarks.append(Remark("The first row is read as data.", "header"))
    cells, numbers = _gather(path, chain(head[skipped:], records), width)
    is_record: Flags = np.any((cells != "") & ~np.strings.isspace(cells), axis=1)
    if not is_record.any():
        raise InputError(f"{path} has a header but no rows.")
    # Spreadsheets add empty rows at the end. Those further up hold the places of the rest.
    kept = slice(len(cells) - is_record[::-1].argmax())
    cells, numbers, is_record = cells[kept], numbers[kept], is_record[kept]
    columns = tuple(Column(Kind.TEXT, column.view) for column in cells.T)
    names, given = distinct_names(titles or [""] * width), tuple(titles) if titles else None
    return Table(names, given, columns, is_record, numbers, tuple(remarks))


def _gather(path: Path, records: Iterator[Record], width: int) -> tuple[Array, Array]:
    """Pack the rows in small batches, because Python's strings take several times the room."""
    cells: list[Array] = [np.empty((0, width), TEXT)]
    lines: list[Array] = [np.empty(0, int)]
    while batch := list(islice(records, CHUNK_CELLS // width + 1)):
        rows = [row if len(row) == width else _fitted(line, row, width) for line, row in batch]
        if len(cells) * len(batch) * width > MAX_CELLS:
            raise too_large(path)
        cells.append(np.array(rows, TEXT))
        lines.append(np.array([line for line, _ in batch]))
    return np.concatenate(cells), np.concatenate(lines)


def _fitted(line: int, row: list[str], width: int) -> list[str]:
    if layout.filled_width(row) > width:
        raise DoubtError(
            f"Line {line} has {len(row)} cells, but the table has {width} columns. "
            "Remove any note beside the table, or put quotes around cells that hold the separator.",
            "skip",
        )
    return row[:width] + [""] * (width - len(row))


def distinct_names(titles: list[str]) -> tuple[str, ...]:
    """Name the columns that have no name, and tell apart those that share one."""
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        name = title.strip() or f"column{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return tuple(names)
