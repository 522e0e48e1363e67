"""Known classes in a table's other columns, and how the clusters are made up of them."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mergetree.datasets.codes import is_class_name
from mergetree.datasets.columns import find_column
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.roles import Role
from mergetree.hierarchy.cuts import number_groups
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.missing import is_missing
from mergetree.tables.cells import mostly_quantities
from mergetree.tables.values import read_columns

_COLOURED, _COLUMNS, _MANY_ROWS = 10, 3, 10_000
_LEVEL, _EMPTY = 0.05, "(empty)"


class Enrichment(NamedTuple):
    """A class, its share in a cluster and among all rows, and the corrected p-value."""

    value: str
    share: float
    usual: float
    p: float


class Classes(NamedTuple):
    """A column's values by descending count, or its ranges, and each used row's place there."""

    column: str
    values: list[str]
    codes: Indices

    @classmethod
    def of(cls, dataset: Dataset, column: str) -> "Classes":
        """Read a column."""
        if dataset.table:
            column = dataset.table.names[find_column(dataset.table, column)]
        cells, number = np.strings.strip(dataset.row_names(column)).tolist(), dict[str, int]()
        first_seen = np.array([number.setdefault(cell, len(number)) for cell in cells])
        codes = number_groups(first_seen)
        values = [cells[row] or _EMPTY for row in np.unique(codes, return_index=True)[1]]
        return cls(column, [value[:40] for value in values], codes)

    @classmethod
    def for_colours(cls, dataset: Dataset, column: str) -> "Classes":
        """Read a column, and part a measurement into five ranges of about equal count."""
        classes, table = cls.of(dataset, column), dataset.table
        assert table is not None
        place = find_column(table, column)
        is_class = dataset.recipe.left_out.get(table.names[place]) in (Role.CATEGORY, Role.TEXT)
        if is_class or len(classes.values) <= _COLOURED or not mostly_quantities(classes.values):
            return classes
        numbers = read_columns(table, [place])[dataset.used, 0]
        bounds = np.unique(np.nanquantile(numbers, np.linspace(0, 1, 6), method="nearest"))
        bounds = bounds.repeat(2) if len(bounds) == 1 else bounds
        ranges = [f"[{low:.10g}, {high:.10g}]" for low, high in pairwise(bounds)]
        codes = np.searchsorted(bounds[1:-1], numbers, "right")
        is_empty = np.isnan(numbers)
        if is_empty.any():
            ranges.append(_EMPTY)
        return cls(column, ranges, codes + is_empty)

    def make_up(self, members: Flags) -> list[tuple[str, float]]:
        """Give each value's share among some rows, the commonest first."""
        counts = np.bincount(self.codes[members])
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(self.values[k], counts[k] / counts.sum()) for k in order]

    def enrichment(self, labels: Indices) -> list[Enrichment | None]:
        """Give each cluster's most enriched class, if Fisher's one-sided exact test confirms it.

        Bonferroni's correction allows for every pair of a cluster and a class.
        """
        is_class = np.array([_is_class(value) for value in self.values])
        known, count, width = is_class[self.codes], int(labels.max()) + 1, len(self.values)
        groups, codes = labels[known] + 1, self.codes[known]
        pairs, hits = np.unique(groups * width + codes, return_counts=True)
        sizes, totals = np.bincount(groups)[pairs // width], np.bincount(codes)[pairs % width]
        logs = _log_tails(hits, sizes, totals, len(codes)) + np.log(count * max(is_class.sum(), 1))
        found: list[Enrichment | None] = [None] * count
        for k in np.argsort(-logs, kind="stable"):  # A cluster's least p is written last.
            if logs[k] <= np.log(_LEVEL) and pairs[k] >= width:
                shares = float(hits[k] / sizes[k]), float(totals[k] / len(codes))
                value, p = self.values[pairs[k] % width], float(np.exp(logs[k]))
                found[pairs[k] // width - 1] = Enrichment(value, *shares, p)
        return found


def _is_class(value: str) -> bool:
    return value != _EMPTY and (value.casefold() == "none" or not is_missing(value))


def _log_tails(hits: Indices, sizes: Indices, totals: Indices, n: int) -> Floats:
    """Sum the hypergeometric chances of so many hits or more. SciPy's is slow to import."""
    factorials = np.append(0, np.log(np.arange(1, n + 1)).cumsum())

    def log_choices(among: Any, taken: Any) -> Floats:
        return factorials[among] - factorials[taken] - factorials[among - taken]

    logs = np.zeros(len(hits))
    for k in np.flatnonzero(hits * n > sizes * totals):
        more = np.arange(hits[k], min(sizes[k], totals[k]) + 1)
        terms = log_choices(totals[k], more) + log_choices(n - totals[k], sizes[k] - more)
        logs[k] = np.logaddexp.reduce(terms) - log_choices(n, sizes[k])
    return logs


def _are_names(dataset: Dataset, column: str) -> bool:
    """Spare a large table the reading of a column in which a sample shows no value twice."""
    n = len(dataset.used)
    if n < _MANY_ROWS:
        return False
    # Were each value there three times, a sample of this size would hold about 100 equal pairs.
    rows = np.random.default_rng(0).choice(dataset.used, 10 * math.isqrt(n), replace=False)
    return len(set(dataset.column(column).cells(rows).tolist())) == len(rows)


def known_classes(dataset: Dataset, first: Classes | None) -> list[Classes]:
    """Take a few of the columns that were not measured, and whose values repeat."""
    found = [first] if first else []
    columns = dataset.recipe.left_out if dataset.table else {}
    for column, reason in sorted(columns.items(), key=lambda item: not is_class_name(item[0])):
        is_new = not (first and first.column == column)
        may_hold_classes = reason in (Role.TEXT, Role.CATEGORY)
        if (
            is_new
            and may_hold_classes
            and len(found) < _COLUMNS
            and not _are_names(dataset, column)
        ):
            classes = Classes.of(dataset, column)
            is_numeric = all(value.replace(".", "").isdecimal() for value in classes.values[:5])
            if 1 < len(classes.values) <= (20 if is_numeric else len(dataset.used) / 3):
                found.append(classes)
    return found
