"""Read delimited text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from charset_normalizer import from_bytes

from mergetree.errors import InputError
from mergetree.tables.assembly import JUDGED_ROWS, Record, assemble
from mergetree.tables.comments import is_table_row, names_in_comment, split_comments
from mergetree.tables.layout import find_separator
from mergetree.tables.phylip import read_phylip
from mergetree.tables.table import DoubtError, Remark, Table

# Among numbers, a few letters are too little to tell one old code page from another.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BULK_LETTERS = 2**21  # Below this, importing Arrow takes longer than reading without it.
_SMILES_LINE = re.compile(r"\s*(\S+(?: \|\S[^|]*\|)?)\s*(.*?)\s*")
"""A SMILES with the extensions of CXSMILES, which stand between bars, and what follows it."""


def read_text(
    path: Path, content: bytes, header: bool | None, encoding: str | None, *, is_smi: bool = False
) -> Table:
    """Read the table. ``header`` overrides the guess whether its first row names the columns."""
    text, encoding = decoded(path, content, encoding)
    if is_smi:
        table = _read_smi(path, text, header)
    else:
        table = read_phylip(text) or _read_delimited(path, text, header)
    remarks = [Remark("Read as Windows-1252.", "encoding")] if encoding == "cp1252" else []
    return replace(table, encoding=encoding, remarks=(*remarks, *table.remarks))


def decoded(path: Path, content: bytes, encoding: str | None) -> tuple[str, str]:
    """Give the text, and the encoding in which to write it back."""
    if not content.strip():
        raise InputError(f"{path} is empty: there are no rows.")
    tried = [encoding.lower().removesuffix("-sig")] if encoding else _ENCODINGS
    # The library's judgement of which text looks likelier takes symbols in UTF-8 for noise.
    matches = from_bytes(content, threshold=math.inf, cp_isolation=tried)
    match = min(matches, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise DoubtError(
            f"{path} is not a text file in {encoding or 'UTF-8 or Windows-1252'}. Save the table "
            "as UTF-8 CSV, xlsx or Parquet.",
            "encoding",
        )
    return str(match), "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _read_delimited(path: Path, text: str, header: bool | None) -> Table:
    content = text.encode()
    comments, lines = split_comments(_lines(content))
    head = list(islice(lines, JUDGED_ROWS))
    separator = find_separator(head)
    records = _records(chain(head, lines), separator, len(comments) + 1)
    first = list(islice(records, JUDGED_ROWS))
    marked = [(k, _cells(line, separator)) for k, line in enumerate(comments, 1) if line.strip()]
    if marked and first:
        body = [row for _, row in first]
        while marked and is_table_row(marked[-1][1], body):
            first.insert(0, marked.pop())
        if marked and header is not False:
            names = names_in_comment(marked[-1][1], [row for _, row in first])
            if names:
                first.insert(0, (marked.pop()[0], names))
                header = True
    # Programs that start with comments also put them between their rows.
    rest = (each for each in chain(first[1:], records) if not (comments and _is_comment(each[1])))
    table = None
    is_large = len(text) > _BULK_LETTERS and len(first) >= JUDGED_ROWS
    # Arrow is slow for each column, so it takes only tables that are longer than wide.
    is_long = is_large and content.count(b"\n") > len(first[-1][1])
    if is_long and separator != " " and not comments:
        from mergetree.tables.bulk import with_all_rows  # Slow to import.

        table = with_all_rows(assemble(path, iter(first), header), content, separator)
    table = table or assemble(path, chain(first[:1], rest), header)
    remarks = [Remark(f"Skipped the comments above line {first[0][0]}.")] if marked else []
    return replace(table, separator=separator, remarks=(*remarks, *table.remarks))


def _is_comment(row: list[str]) -> bool:
    return row[0] == "#" or row[0].startswith("# ")


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=separator == " "))


def _records(lines: Iterable[str], separator: str, start: int) -> Iterator[Record]:
    spaced = separator == " "
    source = (line.strip() for line in lines) if spaced else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
    line = start
    try:
        for row in reader:
            if len(row) > 1 or (row and not row[0].isspace()):
                yield line, row
            line = reader.line_num + start
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from error


def _read_smi(path: Path, text: str, header: bool | None) -> Table:
    """Each line holds a molecule, and perhaps its name and more. Only "SMILES" starts a header."""
    records = [
        (number, [match[1], *match[2].split("\t")])
        for number, line in enumerate(_lines(text.encode()), 1)
        if not line.startswith("#") and (match := _SMILES_LINE.fullmatch(line))
    ]
    if header is None:
        header = bool(records) and "smiles" in records[0][1][0].casefold()
    width = max((len(row) for _, row in records), default=0)
    padded = ((number, row + [""] * (width - len(row))) for number, row in records)
    return replace(assemble(path, padded, header, is_plain=True), separator="\t")
