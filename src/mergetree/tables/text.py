"""Read delimited text."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from mergetree.errors import InputError
from mergetree.tables.assembly import JUDGED_ROWS, Record, assemble
from mergetree.tables.layout import find_separator
from mergetree.tables.table import Table

# Among numbers, a few letters are too little to tell one old code page from another.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, content: bytes, header: bool | None, encoding: str | None) -> Table:
    """Read the table. ``header`` overrides the guess whether its first row names the columns."""
    if not content.strip():
        raise InputError(f"{path} is empty: there are no rows.")
    match = from_bytes(
        content,
        threshold=1 if encoding else 0.2,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
    ).best()
    if match is None:
        raise InputError(
            f"{path} is not a text file in {encoding or 'Unicode or Windows-1252'}. Save the table "
            "as UTF-8 CSV, xlsx or Parquet, or name its --encoding, such as cp1251."
        )
    encoding = "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding
    lines = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    try:
        separator = find_separator(list(islice(lines, JUDGED_ROWS)))
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    lines.seek(0)
    table = assemble(path, _records(lines, separator), header)
    notes = ("Read as Windows-1252; --encoding overrides that.",) * (encoding == "cp1252")
    return replace(table, separator=separator, encoding=encoding, notes=(*notes, *table.notes))


def _records(lines: io.TextIOWrapper, separator: str) -> Iterator[Record]:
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
