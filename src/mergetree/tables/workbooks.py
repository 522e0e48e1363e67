"""Read and write xlsx."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import WriteOnlyCell

from mergetree.errors import InputError
from mergetree.runtime.choices import choose
from mergetree.runtime.memory import require_memory
from mergetree.runtime.wording import counted, listed
from mergetree.tables.arrow import column_of_objects
from mergetree.tables.assembly import JUDGED_ROWS, Record, assemble
from mergetree.tables.layout import filled_width
from mergetree.tables.sheets import SheetSurvey, survey_sheet
from mergetree.tables.sources import MAX_CELLS, too_large, unpacked_limit
from mergetree.tables.table import Kind, Remark, Table

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_BYTES_PER_CELL = 120
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
"""All that XML 1.0 does not count as a character. openpyxl knows only the control codes."""


def read_workbook(
    path: Path, content: bytes, sheet: str | None, header: bool | None, skip: int | None
) -> Table:
    """Read a sheet, by name or by number from 1, or else the first that holds a table."""
    try:
        archive = ZipFile(BytesIO(content))
        if sum(entry.file_size for entry in archive.infolist()) > unpacked_limit(content):
            raise too_large(path)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            book = load_workbook(BytesIO(content), read_only=True, data_only=True)
            sheets = {each.title: each for each in book.worksheets}
            for each in sheets.values():
                each.reset_dimensions()  # Some programs state them wrongly, which cuts rows off.
            name, originals = _sheet_name(sheets, sheet), dict[int, Sequence[object]]()
            survey = survey_sheet(archive, name)
            if survey.cells > MAX_CELLS:
                raise too_large(path)
            require_memory(_BYTES_PER_CELL * survey.cells, f"Reading {path}")
            table = assemble(path, _records(sheets[name], originals, skip or 0), header)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged archive or its XML can raise nearly anything.
        raise InputError(f"{path} is not an xlsx file, or is damaged: {error}") from error
    assert table.lines is not None
    rows = [originals[line] for line in table.lines.tolist()]
    typed = (values[1:] for values in zip_longest(table.names, *rows))
    columns = [
        column_of_objects(values, text.text)
        for values, text in zip(typed, table.columns, strict=True)
    ]
    for line, place in survey.uncalculated:
        if line >= table.lines[0] and place < len(columns):
            columns[place] = replace(columns[place], kind=Kind.FORMULA)
    remarks = (*_remarks(sheets, name, survey), *table.remarks)
    return replace(table, columns=tuple(columns), remarks=remarks, originals=rows)


def _remarks(sheets: dict[str, Any], name: str, survey: SheetSurvey) -> Iterator[Remark]:
    def title(name: str) -> str:
        return repr(name) + ("" if sheets[name].sheet_state == "visible" else " (hidden)")

    if others := [title(other) for other in sheets if other != name]:
        yield Remark(f"Read the sheet {title(name)}. The others are {listed(others)}.", "sheet")
    if hidden := survey.hidden_lines:
        yield Remark(f"Read {counted(len(hidden), 'hidden row')} too: line {listed(hidden)}.")
    if survey.has_hidden_columns:
        yield Remark("The sheet has hidden columns, which were read too.")


def _sheet_name(sheets: dict[str, Any], wanted: str | None) -> str:
    numbered = {str(number): name for number, name in enumerate(sheets, 1)}
    if wanted in numbered and wanted not in sheets:
        return numbered[wanted]
    if wanted is not None:
        return choose("sheet", wanted, sheets)

    def holds_table(name: str) -> bool:
        rows = islice(sheets[name].iter_rows(values_only=True), JUDGED_ROWS)
        full = [any(isinstance(v, int | float) for v in row) for row in rows]
        return sum(full) > 1

    visible = [name for name in sheets if sheets[name].sheet_state == "visible"]
    return next(filter(holds_table, visible), (visible or list(sheets))[0])


def _records(sheet: Any, originals: dict[int, Sequence[object]], skip: int) -> Iterator[Record]:
    for line, values in enumerate(islice(sheet.iter_rows(values_only=True), _MOST_ROWS), 1):
        row = ["" if value is None else str(value) for value in values]
        if line > skip and (width := filled_width(row)):
            originals[line] = values[:width]
            yield line, row[:width]


def write_workbook(
    stream: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[object]], count: int
) -> None:
    """Write one sheet, in which text stays text."""
    if count >= _MOST_ROWS or len(header) > _MOST_COLUMNS:
        raise InputError("The table is too large for a spreadsheet. Write CSV or Parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("mergetree")

    def cell(value: object) -> object:
        limit = 10**15 if isinstance(value, int) else float("inf")
        if isinstance(value, float | int) and not abs(value) < limit:
            value = str(value)  # A spreadsheet would round it, or has no such number.
        if not isinstance(value, str):
            return value
        if len(value) > _LONGEST_TEXT:
            raise InputError("A cell is too long for a spreadsheet. Write CSV or Parquet.")
        text = WriteOnlyCell(sheet, _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", value))
        text.data_type = "s"  # Otherwise what starts with = would become a formula.
        return text if value else None

    try:
        sheet.append(list(map(cell, header)))
        for row in rows:
            sheet.append(list(map(cell, row)))
    finally:
        book.save(stream)  # Only that removes its temporary file.
