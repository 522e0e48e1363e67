"""Known classes in a table's other columns, and how the clusters are made up of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.terminal import printable
from mergetree.hierarchy.cuts import number_groups
from mergetree.runtime.arrays import Flags, Indices
from mergetree.tables.cells import mostly_quantities
from mergetree.tables.columns import find_columns
from mergetree.tables.values import read_columns

_COLUMNS, _MOST_NAMED, _COLOURED = 3, 3, 10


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
        return cls(column, [printable(value)[:40] for value in values], codes)

    @classmethod
    def for_colours(cls, dataset: Dataset, column: str) -> "Classes":
        """Read a column, and part a measurement into five ranges of about equal count."""
        classes, table = cls.of(dataset, column), dataset.table
        assert table is not None
        place = find_columns(table, column)[0]
        is_class = dataset.columns_left_out.get(table.names[place]) in ("category", "text")
        if is_class or len(classes.values) <= _COLOURED or not mostly_quantities(classes.values):
            return classes
        numbers = read_columns(table, [place])[dataset.used, 0]
        bounds = np.unique(np.nanquantile(numbers, np.linspace(0, 1, 6), method="nearest"))
        ranges = [f"[{low:.10g}, {high:.10g}]" for low, high in pairwise(bounds)]
        codes = np.searchsorted(bounds[1:-1], numbers, "right")
        is_empty = np.isnan(numbers)
        return cls(column, ranges + ["(empty)"] * int(is_empty.any()), codes + is_empty)

    def make_up(self, members: Flags) -> str:
        """Give the shares of the commonest values among some rows."""
        counts = np.bincount(self.codes[members])
        commonest = [k for k in np.argsort(-counts, kind="stable")[:_MOST_NAMED] if counts[k]]
        shares = [f"{self.values[k]} {_percent(counts[k] / counts.sum())}" for k in commonest]
        return ", ".join(shares) + (", …" if counts[commonest].sum() < counts.sum() else "")

    def legend(self) -> list[str]:
        """Name the colours."""
        return self.values[:_COLOURED] + ["all others"] * (len(self.values) > _COLOURED)

    def togetherness(self, edges: Indices) -> str:
        """Say whether each of the commonest classes keeps to itself in the tree."""
        ours, theirs = self.codes[edges].ravel(), self.codes[edges[:, ::-1]].ravel()
        parts = [
            f"{value} {_percent((theirs[ours == k] == k).mean())} (by chance "
            f"{_percent((self.codes == k).mean())})"
            for k, value in enumerate(self.values[:_COLOURED])
            if (ours == k).any()
        ]
        return (
            f"How often a row's neighbour in the tree has the same {self.column}: "
            f"{', '.join(parts)}."
        )


def known_classes(dataset: Dataset, first: Classes | None) -> list[Classes]:
    """Take a few of the columns that were not measured, and whose values repeat."""
    found = [first] if first else []
    for column, reason in dataset.columns_left_out.items():
        is_new = reason not in ("identifier", "empty", "earlier result") and not (
            first and first.column == column
        )
        if is_new and len(found) < _COLUMNS:
            classes = Classes.of(dataset, column)
            is_numeric = all(value.replace(".", "").isdecimal() for value in classes.values[:5])
            if 1 < len(classes.values) <= (20 if is_numeric else len(dataset.used) / 3):
                found.append(classes)
    return found


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
