"""Which rows of an input are used, and what they are called."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from mergetree.datasets.columns import find_column, has_row_names
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Indices
from mergetree.tables.cells import is_number
from mergetree.tables.table import Column, Kind, Table


@dataclass(frozen=True)
class Rows:
    """The way from a row that was measured back to its place in the input."""

    source: str
    """The file's path, or words for a frame or an array."""
    n_rows: int
    used: Indices
    """The input's row for each row that is measured."""
    table: Table | None = None
    """The input, in which the columns that the user left out are empty."""
    whole: Table | None = None
    """All of the input, which is only for writing it back."""
    own_names: Array | None = None
    """What the input itself calls each of its rows, as R and a distance matrix do."""
    noun: str = "node"
    """What the rows are called where they have names and no table."""

    def place(self, row: int) -> str:
        """Name a row of the input."""
        if self.own_names is not None and not self.table:
            return f"{self.noun} {self.own_names[row]!r}"
        return self.table.place(row) if self.table else f"row {row}"

    def row_names(self, column: str | None) -> Array:
        """Name the used rows by a column of the table, or else by their own names or numbers."""
        if column is None:
            return self.used if self.own_names is None else self.own_names[self.used]
        text = self.column(column).text
        return text if len(text) == len(self.used) else text[self.used]

    def column(self, column: str) -> Column:
        """Find a column of the table by its name."""
        if self.table is None:
            raise InputError(
                f"The column {column!r} needs the rows of a table, and {self.source} has none."
            )
        return self.table.columns[find_column(self.table, column)]

    def for_each_row(self, values: Array) -> Array:
        """Spread one value for each used row over the input's rows, and mask the others."""
        spread: Array = np.ma.MaskedArray(np.zeros(self.n_rows, values.dtype), mask=True)
        spread[self.used] = values
        return spread

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Reword the library's errors, which count only the rows that it was given."""
        try:
            yield
        except InputError as error:
            if error.row is None:
                raise
            row = int(self.used[error.row])
            raise error.renumbered(row, self.place(row)) from error

    def _column_of_names(self, measured: tuple[str, ...]) -> str | None:
        columns = zip(self.table.names, self.table.columns, strict=True) if self.table else ()
        for name, column in columns:
            if column.kind == Kind.TEXT and name.casefold() == "name" and name not in measured:
                return name
        return None


def own_names(table: Table) -> Array | None:
    """Give the names that the table has for its rows, unless they only count them from 0."""
    if table.row_names is not None:
        return table.row_names.text
    if not has_row_names(table) or table.columns[0].kind == Kind.EMPTY:
        return None
    names = np.strings.strip(table.columns[0].text)
    records = names[table.is_record].tolist()
    is_counting = all(name == str(row) for row, name in enumerate(records))
    is_measured = is_number(records[0]) and "." in records[0]
    return None if is_counting or is_measured or len(set(records)) < 0.9 * len(records) else names
