"""Known classes in a table's other columns, and how the clusters are made up of them."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mergetree.clusters.agreement import information_shares
from mergetree.datasets.codes import is_class_name, words_of
from mergetree.datasets.columns import find_column
from mergetree.datasets.dataset import Source
from mergetree.datasets.roles import NUMBERS_BESIDE, Role
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.space.categories import categories_of
from mergetree.tables.cells import mostly_quantities
from mergetree.tables.values import read_columns

_COLOURED, _COLUMNS, _MANY_ROWS = 10, 3, 10_000
_LEVEL = 0.05
_GAIN, _FOLD = 0.15, 3
"""An enrichment matters if the share is so much higher than among all rows. A rare class's also
matters if it is so many times as high, and higher by a third of that."""
BATCH = re.compile(
    r"(?i:(.* )?(batch|plate|site|run|lane|chip|slide|lot|lab|laboratory|instrument|operator|"
    r"session|centre|center|flowcell|experiment|expt)( (id|no|nr|num|number|code|name))?( ?\d)?)"
)
SUBJECT = re.compile(
    r"(?i:((.* )?(subject|subj|patient|donor|sample|participant|individual|person|animal|mouse|rat|"
    r"specimen|user|customer|speaker)( ?(id|no|nr|num|number|code|name))?|orig ident|id|pid))"
)
_CLUSTERING = re.compile(
    r"(?i:(.*[_.])?(leiden|louvain|seurat_clusters|snn_res|k_?means)([_.].*)?)"
)
EMPTY = "(empty)"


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
    def of(cls, dataset: Source, column: str) -> "Classes":
        """Read a column."""
        if dataset.table:
            column = dataset.table.names[find_column(dataset.table, column)]
        return cls.from_cells(
            column, dataset.row_names(column).tolist(), dataset.column(column).levels
        )

    @classmethod
    def from_cells(cls, column: str, cells: list[str], declared: Sequence[str] = ()) -> "Classes":
        """Count the categories of some texts."""
        category = categories_of(dict.fromkeys(cells), declared)
        values = sorted({value or EMPTY for value in category.values()})
        place = {value: k for k, value in enumerate(values)}
        code = {cell: place[value or EMPTY] for cell, value in category.items()}
        codes = np.fromiter(map(code.__getitem__, cells), np.intp, len(cells))
        order = np.argsort(-np.bincount(codes), kind="stable")
        return cls(column, [values[k] for k in order], order.argsort()[codes])

    @property
    def is_value(self) -> Flags:
        """For each of ``values``, whether it is a class, and not the lack of one."""
        return np.array([value != EMPTY for value in self.values])

    def shares(
        self, labels: Indices, weights: Floats | None, clusters: Indices, codes: Indices
    ) -> tuple[Floats, Floats]:
        """For pairs of a cluster and a class, give the class's share there and among the rest."""
        return _shares_in(self._counts(labels, weights), clusters + 1, codes)

    def _counts(self, labels: Indices, weights: Floats | None) -> Any:
        """Total each class in each cluster, after a line for noise. Empty cells do not count."""
        counted = self.is_value[self.codes] * (1.0 if weights is None else weights)
        return csr_array((counted, (labels + 1, self.codes)), (labels.max() + 2, len(self.values)))

    def most_telling(
        self, labels: Indices, weights: Floats | None
    ) -> tuple[Indices, Floats, Floats]:
        """Give each cluster's class whose share most exceeds the rest's, and those two shares."""
        count, counts = int(labels.max()) + 1, self._counts(labels, weights)
        table = counts.tocoo()
        shares, rests = _shares_in(counts, table.row, table.col)
        gains = np.where(table.data > 0, shares - np.nan_to_num(rests), -2)
        order = np.lexsort((-gains.round(12), table.row))
        best = order[np.searchsorted(table.row[order], np.arange(1, count + 1))]
        return table.col[best], shares[best], rests[best]

    @classmethod
    def for_colours(cls, dataset: Source, column: str) -> "Classes":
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
            ranges.append(EMPTY)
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
        is_class = self.is_value
        known, count, width = is_class[self.codes], int(labels.max()) + 1, len(self.values)
        groups, codes = labels[known] + 1, self.codes[known]
        pairs, hits = np.unique(groups * width + codes, return_counts=True)
        sizes, totals = np.bincount(groups)[pairs // width], np.bincount(codes)[pairs % width]
        logs = _log_tails(hits, sizes, totals, len(codes)) + np.log(count * max(is_class.sum(), 1))
        found: list[Enrichment | None] = [None] * count
        shares, usual = hits / sizes, totals / max(len(codes), 1)
        matters = shares - usual >= np.where(shares >= _FOLD * usual, _GAIN / _FOLD, _GAIN)
        is_told = matters & (logs <= np.log(_LEVEL)) & (pairs >= width)
        order = np.argsort(-logs, kind="stable")  # A cluster's least p is written last.
        for k in order[is_told[order]]:
            figures = float(shares[k]), float(usual[k]), float(np.exp(logs[k]))
            found[pairs[k] // width - 1] = Enrichment(self.values[pairs[k] % width], *figures)
        return found


def _shares_in(counts: Any, lines: Indices, codes: Indices) -> tuple[Floats, Floats]:
    hits, sizes = counts[lines, codes] if len(lines) else np.zeros(0), counts.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return hits / sizes[lines], (counts.sum(axis=0)[codes] - hits) / (
            sizes.sum() - sizes[lines]
        )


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


def _are_names(dataset: Source, column: str) -> bool:
    """Spare a large table the reading of a column in which a sample shows no value twice."""
    n = len(dataset.used)
    if n < _MANY_ROWS:
        return False
    # Were each value there three times, a sample of this size would hold about 100 equal pairs.
    rows = np.random.default_rng(0).choice(dataset.used, 10 * math.isqrt(n), replace=False)
    return len(set(dataset.column(column).cells(rows).tolist())) == len(rows)


def unmeasured_classes(dataset: Source) -> list[Classes]:
    """Read the columns that were not measured, and whose values repeat, but no old clusters."""
    found = []
    for column, role in dataset.recipe.left_out.items() if dataset.table else ():
        words = words_of(column)
        may_repeat = role == Role.IDENTIFIER or role in NUMBERS_BESIDE
        is_unit = may_repeat and (BATCH.fullmatch(words) or SUBJECT.fullmatch(words))
        is_class = role in (Role.TEXT, Role.CATEGORY) and not _CLUSTERING.fullmatch(column)
        if (is_class or is_unit) and not _are_names(dataset, column):
            classes = Classes.of(dataset, column)
            if 1 < len(classes.values) <= len(dataset.used) / 3:
                found.append(classes)
    return found


def known_classes(columns: list[Classes], first: Classes | None, labels: Indices) -> list[Classes]:
    """Take a few columns. Those named as classes lead, and then those that the clusters follow."""

    def rank(classes: Classes) -> tuple[bool, float]:
        shares = shared_information(labels, classes)
        return not is_class_name(classes.column), -round(sum(shares), 2)

    others = [
        each
        for each in columns
        if not (first and first.column == each.column)
        and not SUBJECT.fullmatch(words_of(each.column))
        and not (len(each.values) > 20 and each.values[0].replace(".", "").isdecimal())
    ]
    return ([first] if first else []) + sorted(others, key=rank)[: _COLUMNS - bool(first)]


def shared_information(labels: Indices, classes: Classes) -> tuple[float, float]:
    """Give the share of the clusters that the classes explain, and the reverse."""
    return information_shares(*_sampled(labels, classes.codes))


def _sampled(labels: Indices, codes: Indices) -> tuple[Indices, Indices]:
    """Thin out many rows, in an order that does not hang on the input's."""
    width = int(codes.max()) + 1
    pairs = np.sort((labels.astype(np.intp) + 1) * width + codes)[
        :: len(labels) // (2 * _MANY_ROWS) + 1
    ]
    return pairs // width, pairs % width
