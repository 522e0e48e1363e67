"""Read delimited text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from mergetree.errors import InputError
from mergetree.tables.assembly import JUDGED_ROWS, Record, assemble
from mergetree.tables.comments import is_table_row, names_in_comment, split_comments
from mergetree.tables.layout import find_separator
from mergetree.tables.phylip import read_phylip
from mergetree.tables.sources import MAX_BYTES
from mergetree.tables.table import DoubtError, Remark, Table

_WRITTEN_BACK = {"utf-8": "utf-8", "utf-16le": "utf-16", "utf-16be": "utf-16", "cp1252": "cp1252"}
"""Among numbers, a few letters are too little to tell one old code page from another."""
_BULK_LETTERS = 2**21  # Below this, importing Arrow takes longer than reading without it.
_SMILES_LINE = re.compile(r"\s*(\S+(?: \|\S[^|]*\|)?)\s*(.*?)\s*")
"""A SMILES with the extensions of CXSMILES, which stand between bars, and what follows it."""


class Text(NamedTuple):
    """A file's letters, and the encoding in which to write them back."""

    letters: str
    encoding: str


def decoded(path: Path, content: bytes, encoding: str | None, skip: int | None = None) -> Text:
    """Decode a file. Skipped lines become blank, so the others keep their numbers."""
    found = UnicodeDammit(
        content, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"]
    )
    letters, used = found.unicode_markup, found.original_encoding or ""
    is_as_asked = used == encoding.lower() if encoding else used in _WRITTEN_BACK
    if letters is None or "\0" in letters or (content and not is_as_asked):
        raise DoubtError(
            f"{path} is not a text file in {encoding or 'UTF-8 or Windows-1252'}. Save the table "
            "as UTF-8 CSV, xlsx or Parquet.",
            "encoding",
        )
    skipped = list(islice(lines_of(letters), skip)) if skip else []
    letters = "\n" * len(skipped) + letters[sum(map(len, skipped)) :]
    if not letters or letters.isspace():
        raise InputError(f"{path} is empty: there are no rows.")
    has_mark = content.startswith(codecs.BOM_UTF8)
    return Text(letters, "utf-8-sig" if has_mark else _WRITTEN_BACK.get(used, used))


def read_text(path: Path, text: Text, header: bool | None, *, is_smi: bool = False) -> Table:
    """Read the table. ``header`` overrides the guess whether its first row names the columns."""
    csv.field_size_limit(MAX_BYTES - 1)  # Its default refuses a long document.
    if is_smi:
        table = _read_smi(path, text.letters, header)
    else:
        table = read_phylip(text.letters) or _read_delimited(path, text.letters, header)
    remarks = [Remark("Read as Windows-1252.", "encoding")] if text.encoding == "cp1252" else []
    return replace(table, encoding=text.encoding, remarks=(*remarks, *table.remarks))


def first_cells(text: Text) -> list[str]:
    """Split the first line that is no comment, without reading the rest."""
    head = list(islice(split_comments(lines_of(text.letters))[1], JUDGED_ROWS))
    return [cell.strip() for cell in _cells(head[0], find_separator(head))]


def lines_of(letters: str) -> Iterator[str]:
    """Go through the lines, whichever way they end."""
    return _lines(letters.encode())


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
    marks = {line.lstrip('" ')[0] for line in comments if line.strip()}
    # Programs that start with comments also put them between their rows.
    rest = (
        each for each in chain(first[1:], records) if not (marks and _is_comment(each[1], marks))
    )
    table = None
    is_large = len(text) > _BULK_LETTERS and len(first) >= JUDGED_ROWS
    # Arrow is slow for each column, so it takes only tables that are longer than wide.
    is_long = is_large and content.count(b"\n") > len(first[-1][1])
    if is_long and separator != " " and not marks:
        from mergetree.tables.bulk import with_all_rows  # Slow to import.

        table = with_all_rows(assemble(path, iter(first), header), content, separator)
    table = table or assemble(path, chain(first[:1], rest), header)
    remarks = [Remark(f"Skipped the comments above line {first[0][0]}.")] if marked else []
    return replace(table, separator=separator, remarks=(*remarks, *table.remarks))


def _is_comment(row: list[str], marks: set[str]) -> bool:
    return row[0][:1] in marks and (len(row) == 1 or row[0][1:2] in ("", " "))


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
