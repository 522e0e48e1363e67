"""Write tables whole or not at all."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TextIO

from mergetree.runtime.files import replacing
from mergetree.tables.table import Table

_CHUNK_CELLS = 2**14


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


def write_rows(
    path: Path, rows: Iterable[Sequence[object]], separator: str = ",", encoding: str = "utf-8"
) -> None:
    """Write CSV, or TSV if the name says so."""
    separator = "\t" if ".tsv" in map(str.lower, path.suffixes) else separator
    with text_file(path, encoding) as text:
        csv.writer(text, delimiter=separator).writerows(rows)


def write_with_column(path: Path, table: Table, name: str, values: list[object]) -> str:
    """Write the table's cells as they were, and one more column. Return the name that it got."""
    taken, new_name, number = {n.casefold() for n in table.names}, name, 1
    while new_name in taken:
        number += 1
        new_name = f"{name}_{number}"
    step = _CHUNK_CELLS // len(table.names) + 1
    chunks = (table.cells[start : start + step].tolist() for start in range(0, len(table), step))
    body = ([*row, value] for row, value in zip(chain.from_iterable(chunks), values, strict=True))
    # Those who save with semicolons have spreadsheets that expect them.
    separator = ";" if table.separator == ";" else ","
    header = [*(table.header or table.names), new_name]
    write_rows(path, chain([header], body), separator, table.encoding)
    return new_name
