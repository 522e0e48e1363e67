"""Read delimited text."""

import codecs
import csv
import io
import logging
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
from mergetree.tables.simulations import refuse_simulation
from mergetree.tables.sources import MAX_BYTES
from mergetree.tables.table import DoubtError, Remark, Table

_WRITTEN_BACK = {"utf-8": "utf-8", "utf-16le": "utf-16", "utf-16be": "utf-16", "cp1252": "cp1252"}
"""Among numbers, a few letters are too little to tell one old code page from another."""
_BULK_LETTERS = 2**21  # Below this, importing Arrow takes longer than reading without it.
_SMILES_LINE = re.compile(r"\s*(\S+(?: \|\S[^|]*\|)?)\s*(.*?)\s*")
"""A SMILES with the extensions of CXSMILES, which stand between bars, and what follows it."""


# Its warning of replaced characters would contradict our refusal of such a file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class Text(NamedTuple):
    """A file's letters, and the encoding in which to write them back."""

    letters: str
    encoding: str


def decoded(path: Path, content: bytes, encoding: str | None, skip: int | None = None) -> Text:
    """Decode a file. Skipped lines become blank, so the others keep their numbers."""
    is_known = encoding or not content
    text = _in_encoding(content, encoding or "utf-8") if is_known else _in_usual_encoding(content)
    if text is None or "\0" in text.letters:
        raise DoubtError(
            f"{path} is not a text file in {encoding or 'UTF-8 or Windows-1252'}. Save the table "
            "as UTF-8 CSV, xlsx or Parquet.",
            "encoding",
        )
    letters = text.letters.removeprefix("\N{BYTE ORDER MARK}")
    refuse_simulation(path, letters, skip or 0)
    skipped = list(islice(lines_of(letters), skip)) if skip else []
    letters = "\n" * len(skipped) + letters[sum(map(len, skipped)) :]
    if not letters or letters.isspace():
        raise InputError(f"{path} is empty: there are no rows.")
    has_mark = content.startswith(codecs.BOM_UTF8)
    return Text(letters, "utf-8-sig" if has_mark else text.encoding)


def _in_encoding(content: bytes, encoding: str) -> Text | None:
    try:
        return Text(content.decode(encoding), encoding)
    except LookupError as error:
        raise InputError(f"There is no `encoding` called {encoding!r}.") from error
    except UnicodeError:
        return None


def _in_usual_encoding(content: bytes) -> Text | None:
    found = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    used = found.original_encoding or ""
    if found.unicode_markup is None or found.contains_replacement_characters:
        return None
    return Text(found.unicode_markup, _WRITTEN_BACK[used]) if used in _WRITTEN_BACK else None


def read_text(path: Path, text: Text, header: bool | None, *, is_smi: bool = False) -> Table:
    """Read the table. ``header`` overrides the guess whether its first row names the columns."""
    csv.field_size_limit(MAX_BYTES - 1)  # Its default refuses a long document.
    if is_smi:
        table = _read_smi(path, text.letters, header)
    else:
        table = read_phylip(text.letters) or _read_delimited(path, text.letters, header)
    return _with_encoding(table, text)


def read_documents(path: Path, text: Text, column: str, header: bool | None) -> Table:
    """Read a file with a column of free text. If that is its only one, each line is a document."""
    csv.field_size_limit(MAX_BYTES - 1)
    has_header = header is not False  # Words above words show no header.
    head = list(islice((line for line in lines_of(text.letters) if line.strip()), JUDGED_ROWS))
    if has_header:
        is_alone = head[0].strip().strip('"').casefold() == column.strip().casefold()
    else:
        is_alone = column.casefold() == "column1" and not _are_records(head)
    if not is_alone:
        return read_text(path, text, has_header)
    records = _single_cells(text.letters) or [
        (number, [line.rstrip("\r\n")])
        for number, line in enumerate(lines_of(text.letters), 1)
        if line.strip()
    ]
    table = assemble(path, iter(records), has_header, is_plain=True)
    remark = Remark("Read each whole line as one text.")
    return _with_encoding(replace(table, separator=",", remarks=(remark,)), text)


def _are_records(lines: list[str]) -> bool:
    """Sentences hold any number of commas, and put a space after each."""
    separator = find_separator(lines)
    if separator in "\t ":
        return separator == "\t"
    rows = list(csv.reader(lines, delimiter=separator))
    rows = rows[:-1] or rows  # The last may be cut short.
    is_spaced = all(cell.startswith(" ") for row in rows for cell in row[1:])
    return len(set(map(len, rows))) == 1 and not is_spaced


def _single_cells(letters: str) -> list[Record] | None:
    """Read one column that is quoted as a CSV file's would be."""
    try:
        records = list(_records(lines_of(letters), ",", 1))
    except InputError:
        return None
    return records if all(len(row) == 1 for _, row in records) else None


def _with_encoding(table: Table, text: Text) -> Table:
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
