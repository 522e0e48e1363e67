"""Write tables whole or not at all."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, count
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


def write_with_columns(path: Path, table: Table, added: dict[str, list[object]]) -> list[str]:
    """Write the table's cells as they were, and more columns. Return the names that they got."""
    names = [_unused(name, table.names) for name in added]
    step = _CHUNK_CELLS // len(table.names) + 1
    chunks = (table.cells[start : start + step].tolist() for start in range(0, len(table), step))
    pairs = zip(chain.from_iterable(chunks), zip(*added.values(), strict=True), strict=True)
    # Those who save with semicolons have spreadsheets that expect them.
    separator = ";" if table.separator == ";" else ","
    header, body = [*(table.header or table.names), *names], ([*row, *new] for row, new in pairs)
    write_rows(path, chain([header], body), separator, table.encoding)
    return names


def _unused(name: str, taken: Sequence[str]) -> str:
    folded = {other.casefold() for other in taken}
    return next(
        new for new in chain([name], (f"{name}_{k}" for k in count(2))) if new not in folded
    )
