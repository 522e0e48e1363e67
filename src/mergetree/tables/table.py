"""A table: named columns that keep the types which their file gave them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags, Indices
from mergetree.tables.cells import plain_numbers


class Kind(StrEnum):
    """What a column holds. In a text file every column is text, until its cells are read."""

    TEXT = "text"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    VECTOR = "vector"
    CATEGORY = "category"
    """Values other than text that a frame marks as categories."""
    EMPTY = "empty"
    FORMULA = "formula"
    """Formulas that no spreadsheet has calculated."""
    OTHER = "other"


@dataclass(frozen=True)
class Column:
    """A column's kind, its numbers, and a way to show its cells."""

    kind: Kind
    show: Callable[[], Array]
    numbers: Array | None = None
    """NaN where a value is missing, and a row for each vector. Among text, the typed cells only."""
    levels: tuple[str, ...] = ()
    """The categories that the column's type declares."""
    is_ordered: bool = False

    @cached_property
    def text(self) -> Array:
        """The cells as text."""
        return self.show()

    @cached_property
    def plain_numbers(self) -> Array | None:
        """The text as numbers, if all of it can be read at once."""
        return plain_numbers(self.text)

    def cells(self, rows: Indices) -> Array:
        """Give the text of a few rows."""
        return self.text[rows]

    def matching(self, pattern: str) -> Flags:
        """Flag the cells in which this regular expression is found, in any letter case."""
        search = re.compile(pattern, re.IGNORECASE).search
        return np.array([search(cell) is not None for cell in self.text.tolist()], np.bool_)

    def contains(self, part: str) -> Flags:
        """Flag the cells that hold this text."""
        return np.strings.find(self.text, part) >= 0


class Remark(NamedTuple):
    """Something that the reader decided, and the subject in which it could be told otherwise."""

    text: str
    subject: str = ""


class DoubtError(InputError):
    """The file can be read in more than one way, unless the reader is told about a subject."""

    def __init__(self, message: str, subject: str) -> None:
        super().__init__(message)
        self.subject = subject


@dataclass(frozen=True)
class Table:
    """The columns under the header, and what is needed to write them back."""

    names: tuple[str, ...]
    """A distinct name for each column."""
    header: tuple[str, ...] | None
    """The header's cells as they were, if there was one."""
    columns: tuple[Column, ...]
    is_record: Flags
    """False for an empty row and for a row of totals."""
    lines: Indices | None = None
    """The line of the file on which each row starts."""
    remarks: tuple[Remark, ...] = ()
    keys: tuple[str, ...] = ()
    """Columns that the file marks as an index, or as the folders that it is divided into."""
    row_names: Column | None = None
    """A frame's index, unless that only counts the rows."""
    separator: str | None = None
    """None unless the file was text."""
    encoding: str = "utf-8"
    is_bulk: bool = False
    """Whether Arrow read the text."""
    decimal: str | None = None
    """The decimal mark, if the user gave it or the measured columns showed it."""
    originals: list[Sequence[object]] | None = None
    """A spreadsheet's rows, with their numbers and dates."""
    arrow: Any = None
    """The Arrow table of a Parquet file or a frame."""
    frame_keys: tuple[object, ...] | None = None
    """What a frame calls its columns, which need not be text."""

    def __len__(self) -> int:
        return len(self.is_record)

    @cached_property
    def column_of(self) -> dict[str, int]:
        """Each name's column. A search of the names for each of thousands would be slow."""
        return {name: column for column, name in enumerate(self.names)}

    def place(self, row: int) -> str:
        """Name a row both as the output counts it and as an editor shows it."""
        return f"row {row}" + ("" if self.lines is None else f" (line {self.lines[row]})")
