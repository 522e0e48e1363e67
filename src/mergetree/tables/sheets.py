"""What openpyxl's quick reader does not tell of a sheet: its size, hidden parts and formulas."""

import posixpath
import re
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.utils import column_index_from_string

_PREFIX = re.compile(rb"<(\w+:)worksheet\b")
_HIDDEN_ROW = re.compile(rb'<row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_HIDDEN_COLUMN = re.compile(rb'<col [^>]*\bhidden="(?:1|true)"')
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>)?'
)


class SheetSurvey(NamedTuple):
    """A sheet's number of cells, its hidden parts, and its formulas without a value."""

    cells: int
    hidden_lines: list[int]
    has_hidden_columns: bool
    uncalculated: list[tuple[int, int]]
    """For each column with formulas that have no value, the last such line, and the column."""


def survey_sheet(archive: ZipFile, name: str) -> SheetSurvey:
    """Search the sheet's XML, which is far quicker than parsing it."""
    book = archive.read("xl/workbook.xml")
    xml = archive.read(_part_of(archive, book, name))
    if prefix := _PREFIX.search(xml, 0, 4096):  # <x:c> means the same as <c>.
        xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
    formulas = _FORMULA.findall(xml)
    # Programs that write formulas leave out the values, or put 0 and ask for a calculation.
    are_stand_ins = b'fullCalcOnLoad="1"' in book and all(value == b"0" for *_, value in formulas)
    last = {
        letters: int(line)
        for letters, line, attributes, value in formulas
        if are_stand_ins or not (value or b't="str"' in attributes)
    }
    return SheetSurvey(
        xml.count(b"<c "),
        list(map(int, _HIDDEN_ROW.findall(xml))),
        bool(_HIDDEN_COLUMN.search(xml)),
        [(line, column_index_from_string(letters.decode()) - 1) for letters, line in last.items()],
    )


def _part_of(archive: ZipFile, book: bytes, name: str) -> str:
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
