"""Read delimited text."""

import csv
import io
import math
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
    tried = [encoding.lower().removesuffix("-sig")] if encoding else _ENCODINGS
    # The library's judgement of which text looks likelier takes symbols in UTF-8 for noise.
    matches = from_bytes(content, threshold=math.inf, cp_isolation=tried)
    match = min(matches, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not a text file in {encoding or 'UTF-8 or Windows-1252'}. Save the table "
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
