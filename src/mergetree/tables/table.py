"""A table as its file had it: every cell is still text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mergetree.runtime.arrays import Array, Flags, Indices


@dataclass(frozen=True)
class Table:
    """The cells under the header, and what is needed to write them back."""

    names: tuple[str, ...]
    """A distinct name for each column."""
    header: tuple[str, ...] | None
    """The header's cells as they were, if there was one."""
    cells: Array
    lines: Indices | None
    """The line of the file on which each row starts."""
    is_record: Flags
    """False for an empty row and for a row of totals."""
    notes: tuple[str, ...] = ()
    separator: str | None = None
    """None unless the file was text."""
    encoding: str = "utf-8"
    decimal: str | None = None
    """The decimal mark, if the user gave it or the measured columns showed it."""
    originals: list[Sequence[object]] | None = None
    """A spreadsheet's rows, with their numbers and dates."""
    arrow: Any = None
    """A Parquet file's own table."""

    def __len__(self) -> int:
        return len(self.cells)

    def place(self, row: int) -> str:
        """Name a row both as the output counts it and as an editor shows it."""
        return f"row {row}" + ("" if self.lines is None else f" (line {self.lines[row]})")
