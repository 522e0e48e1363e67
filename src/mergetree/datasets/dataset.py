"""What was read from an input, ready for the library."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from mergetree.datasets.columns import find_column
from mergetree.datasets.limits import Limits
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, check_scalable, make_space
from mergetree.space.numbers import is_sparse, read_numbers
from mergetree.space.scaling import scale_columns
from mergetree.spanning.exact import Spanner, exact_span, span_space
from mergetree.spanning.short import short_span
from mergetree.spanning.tree import SpanningTree
from mergetree.tables.table import Column, Kind, Table

Tree = TypeVar("Tree", SpanningTree, ClusterTree)


@dataclass(frozen=True)
class Dataset:
    """The usable rows of a file, ready for the library, and what became of the others."""

    source: str
    """The file's path, or words for a frame or an array."""
    data: Any
    """What the library takes, or the ``ClusterTree`` of a saved tree."""
    n_rows: int
    used: Indices
    """The file's row for each row of the data."""
    metric: str = "euclidean"
    scale: str | None = None
    min_samples: int | None = None
    table: Table | None = None
    """The input, in which the columns that the user left out are empty."""
    whole: Table | None = None
    """All of the input, which is only for writing it back."""
    columns: tuple[str, ...] = ()
    columns_left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    labels: Array | None = None
    """What the file itself calls each of its rows, as R and a distance matrix do."""
    span: SpanningTree | None = None
    """The spanning tree, where Dask has built it."""
    spanner: Spanner = exact_span
    """What builds the tree: the exact or the short search, here or on Dask."""
    log_floors: tuple[float, ...] = ()
    """Each column's least value if its logarithm was taken, and 0 if not. Empty if none was."""
    holds_vectors: bool = False
    gaps: Flags | None = None
    """Whether each cell of the data was missing. None if none was."""
    limits: Limits | None = None
    """The cells that lie beyond a limit of detection, if any do."""
    weights: Floats | None = None
    transform: str | None = None
    noun: str = "node"
    """What the rows are called where they have labels and no table."""
    roles: dict[str, str] = field(default_factory=dict)
    """What each measured column of a table was read as: see ``Recipe``."""
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The levels of each ordered category."""
    codes: dict[str, list[float]] = field(default_factory=dict)
    """The numbers that mark a missing value, by column."""
    raw: "Dataset | None" = None
    """The same rows as they were read, before gaps were filled and values transformed."""

    @property
    def short(self) -> bool:
        """Whether the tree may miss some edges."""
        return self.spanner is short_span

    @property
    def is_partial(self) -> Flags:
        """Whether each used row holds a value that was not measured."""
        flags = np.zeros(len(self.used), np.bool_)
        for cells in (self.gaps, self.limits.sides if self.limits else None):
            if cells is not None:
                flags |= cells.any(axis=1)
        return flags

    @property
    def guessed(self) -> Flags | None:
        """The cells whose size is made up: gaps, and the members of a heap of substitutes."""
        if self.limits is None:
            return self.gaps
        cells = np.zeros((len(self.used), len(self.columns)), np.bool_)
        is_limit = self.limits.sides != 0
        cells[:, : is_limit.shape[1]] = is_limit & (is_limit.sum(axis=0) > 2)
        return cells if self.gaps is None else cells | self.gaps

    def values(self) -> Floats:
        """Give columns of numbers as rows, with NaN for a gap that is not filled yet."""
        is_table = isinstance(self.data, dict)
        return np.array([*self.data.values()], float).T if is_table else np.array(self.data, float)

    def with_values(self, values: Floats) -> "Dataset":
        """Put other numbers in the same columns."""
        is_table = isinstance(self.data, dict)
        data = dict(zip(self.columns, values.T, strict=True)) if is_table else values
        return replace(self, data=data)

    def noting(self, note: str) -> "Dataset":
        """Add a note."""
        return replace(self, notes=(*self.notes, note))

    def place(self, row: int) -> str:
        """Name a row of the file."""
        if self.labels is not None and not self.table:
            return f"{self.noun} {self.labels[row]!r}"
        return self.table.place(row) if self.table else f"row {row}"

    def row_names(self, column: str | None) -> Array:
        """Name the used rows by a column of the table, or else by their labels or numbers."""
        if column is None:
            return self.used if self.labels is None else self.labels[self.used]
        text = self.column(column).text
        return text if len(text) == len(self.used) else text[self.used]

    def column(self, column: str) -> Column:
        """Find a column of the table by its name."""
        if self.table is None:
            raise InputError(
                f"The column {column!r} needs the rows of a table, and {self.source} has none."
            )
        return self.table.columns[find_column(self.table, column)]

    def shown_names(self, column: str | None) -> Array | None:
        """Name the used rows for a reader: as asked, by a column of names, or as the file does."""
        is_unnamed = self.labels is None or self.labels[self.used[0]].isdecimal()
        if column is None and self.table and is_unnamed:
            for name, each in zip(self.table.names, self.table.columns, strict=True):
                if (
                    each.kind == Kind.TEXT
                    and name.casefold() == "name"
                    and name not in self.columns
                ):
                    return self.row_names(name)
        return self.row_names(column) if column or self.labels is not None else None

    @property
    def has_rows(self) -> bool:
        """Whether the rows themselves are at hand."""
        return not isinstance(self.data, ClusterTree)

    @property
    def has_dense_rows(self) -> bool:
        """Whether the data are columns of numbers that can be pooled, or lose a row."""
        return (
            self.has_rows
            and self.metric not in ("precomputed", "gower")
            and not is_sparse(self.data)
        )

    def rows_for(self, purpose: str) -> Any:
        """Return the data, which a saved tree does not have."""
        if not self.has_rows:
            raise InputError(
                f"{purpose} needs the rows, which a tree does not hold. Give the original file, "
                "on a machine that it fits."
            )
        return self.data

    def coordinates(self, purpose: str) -> Any:
        """Return the data, if they are columns of numbers."""
        data = self.rows_for(purpose)
        if self.metric == "precomputed":
            raise InputError(
                f"{purpose} needs columns of numbers, and {self.source} holds distances."
            )
        return data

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

    def space(self, pool: Pool) -> Space:
        """Check and scale the usable rows."""
        with self.naming_rows():
            if self.weights is None or self.scale is None:
                return make_space(self.data, self.metric, self.scale, pool)
            check_scalable(self.metric)
            numbers = read_numbers(self.data, may_shift=True)
            rows, scaling = scale_columns(numbers, self.scale, self.weights)
            space = make_space(self.with_values(rows).data, self.metric, None, pool)
        return replace(space, origin=replace(space.origin, scaling=scaling))

    def trees(
        self, space: Space | None, pool: Pool, min_samples: int = 1
    ) -> tuple[SpanningTree | None, ClusterTree]:
        """Build the spanning tree and the hierarchy. A saved tree has only the latter."""
        if isinstance(self.data, ClusterTree):
            return self.span, self.data
        min_samples = min_samples if self.min_samples is None else self.min_samples
        space = self.space(pool) if space is None else space
        if self.weights is None:
            span = self.spanner(space, min_samples, pool, None)
        else:
            span = span_space(space, min_samples, pool, weights=self.weights)
        span = self.stamped(span)
        return span, cluster_tree(span)

    def stamped(self, tree: Tree) -> Tree:
        """Note in a tree's origin what was done to the rows before the library saw them."""
        origin = replace(
            tree.origin,
            skipped_rows=tuple(np.delete(np.arange(self.n_rows), self.used).tolist()),
            log_floors=self.log_floors,
            transform=self.transform,
            is_weighted=self.weights is not None,
            partial_rows=int(self.is_partial.sum()),
        )
        return replace(tree, origin=origin)

    def cluster_tree(self, jobs: int | None) -> ClusterTree:
        """Build the hierarchy, unless the file is one."""
        with Pool(jobs) as pool:
            return self.trees(None, pool)[1]

    def for_each_row(self, values: Array) -> Array:
        """Spread one value for each used row over the file's rows, and mask the others."""
        spread: Array = np.ma.MaskedArray(np.zeros(self.n_rows, values.dtype), mask=True)
        spread[self.used] = values
        return spread
