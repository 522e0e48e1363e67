"""Known classes in a table's other columns, and how the clusters are made up of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.roles import Role, find_columns
from mergetree.hierarchy.cuts import number_groups
from mergetree.runtime.arrays import Flags, Indices
from mergetree.tables.cells import mostly_quantities
from mergetree.tables.values import read_columns

COLOURED, _COLUMNS = 10, 3


class Classes(NamedTuple):
    """A column's values by descending count, or its ranges, and each used row's place there."""

    column: str
    values: list[str]
    codes: Indices

    @classmethod
    def of(cls, dataset: Dataset, column: str) -> "Classes":
        """Read a column."""
        cells, number = np.strings.strip(dataset.row_names(column)).tolist(), dict[str, int]()
        first_seen = np.array([number.setdefault(cell, len(number)) for cell in cells])
        codes = number_groups(first_seen)
        values = [cells[row] or "(empty)" for row in np.unique(codes, return_index=True)[1]]
        return cls(column, [value[:40] for value in values], codes)

    @classmethod
    def for_colours(cls, dataset: Dataset, column: str) -> "Classes":
        """Read a column, and part a measurement into five ranges of about equal count."""
        classes, table = cls.of(dataset, column), dataset.table
        assert table is not None
        place = find_columns(table, [column])[0]
        is_class = dataset.columns_left_out.get(table.names[place]) in (Role.CATEGORY, Role.TEXT)
        if is_class or len(classes.values) <= COLOURED or not mostly_quantities(classes.values):
            return classes
        numbers = read_columns(table, [place])[dataset.used, 0]
        bounds = np.unique(np.nanquantile(numbers, np.linspace(0, 1, 6), method="nearest"))
        ranges = [f"[{low:.10g}, {high:.10g}]" for low, high in pairwise(bounds)]
        codes = np.searchsorted(bounds[1:-1], numbers, "right")
        is_empty = np.isnan(numbers)
        return cls(column, ranges + ["(empty)"] * int(is_empty.any()), codes + is_empty)

    def make_up(self, members: Flags) -> list[tuple[str, float]]:
        """Give each value's share among some rows, the commonest first."""
        counts = np.bincount(self.codes[members])
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(self.values[k], counts[k] / counts.sum()) for k in order]

    def togetherness(self, edges: Indices) -> list[tuple[str, float, float]]:
        """Give for the commonest values how often an edge keeps to one, and would by chance."""
        ours, theirs = self.codes[edges].ravel(), self.codes[edges[:, ::-1]].ravel()
        return [
            (value, (theirs[ours == k] == k).mean(), (self.codes == k).mean())
            for k, value in enumerate(self.values[:COLOURED])
            if (ours == k).any()
        ]


def known_classes(dataset: Dataset, first: Classes | None) -> list[Classes]:
    """Take a few of the columns that were not measured, and whose values repeat."""
    found = [first] if first else []
    for column, reason in dataset.columns_left_out.items():
        is_new = reason in (Role.TEXT, Role.CATEGORY, Role.EXCLUDED, Role.NOT_ASKED) and not (
            first and first.column == column
        )
        if is_new and len(found) < _COLUMNS:
            classes = Classes.of(dataset, column)
            is_numeric = all(value.replace(".", "").isdecimal() for value in classes.values[:5])
            if 1 < len(classes.values) <= (20 if is_numeric else len(dataset.used) / 3):
                found.append(classes)
    return found
