"""What a command has read from its file, and how it says so."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.cli.terminal import counted, listed
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, make_space
from mergetree.space.origin import Origin
from mergetree.spanning.exact import Spanner, exact_span
from mergetree.spanning.short import short_span
from mergetree.spanning.tree import SpanningTree
from mergetree.tables.columns import find_columns
from mergetree.tables.table import Table

_LONGEST_NAME = 90


@dataclass(frozen=True)
class Dataset:
    """The usable rows of a file, ready for the library, and what became of the others."""

    path: Path
    data: Any
    """What the library takes, or the ``ClusterTree`` of a saved tree."""
    n_rows: int
    used: Indices
    """The file's row for each row of the data."""
    metric: str = "euclidean"
    scale: str | None = None
    min_samples: int | None = None
    table: Table | None = None
    columns: tuple[str, ...] = ()
    columns_left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    labels: Array | None = None
    """What the file itself calls each of its rows, as a distance matrix does."""
    span: SpanningTree | None = None
    """The spanning tree, where Dask has built it."""
    short: bool = False
    log_floors: tuple[float, ...] = ()

    def place(self, row: int) -> str:
        """Name a row of the file."""
        if self.labels is not None and not self.table:
            return f"node {self.labels[row]!r}"
        return self.table.place(row) if self.table else f"row {row}"

    def row_names(self, column: str | None) -> Array:
        """Name the used rows by a column of the table, or else by their labels or numbers."""
        if column is None:
            return self.used if self.labels is None else self.labels[self.used]
        if self.table is None:
            raise InputError(
                f"The column {column!r} needs the rows of a table, and {self.path} has none."
            )
        return self.table.cells[:, find_columns(self.table, column)[0]][self.used]

    def given_names(self, column: str | None) -> Array | None:
        """Name the used rows, if a column is given or the file names them itself."""
        return self.row_names(column) if column or self.labels is not None else None

    def title(self, row: int, names: Array | None) -> str:
        """Name a used row by its number in the file, and by its name."""
        if names is not None and not self.table:  # The nodes of a graph have no rows in the file.
            return f"node {names[row]}"
        name = "" if names is None else f": {names[row]}"
        return (
            "row "
            f"{self.used[row]}{name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + '…'}"
        )

    @property
    def has_rows(self) -> bool:
        """Whether the rows themselves are at hand."""
        return not isinstance(self.data, ClusterTree)

    def rows_for(self, purpose: str) -> Any:
        """Return the data, which a saved tree does not have."""
        if not self.has_rows:
            raise InputError(
                f"{purpose} needs the rows, which neither a saved tree nor a run on Dask holds. "
                "Give the original file, on one machine."
            )
        return self.data

    def coordinates(self, purpose: str) -> Any:
        """Return the data, if they are columns of numbers."""
        data = self.rows_for(purpose)
        if self.metric == "precomputed":
            raise InputError(
                f"{purpose} needs columns of numbers, and {self.path} holds distances."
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
            return make_space(self.data, self.metric, self.scale, pool)

    @property
    def spanner(self) -> Spanner:
        """The exact tree's builder, or the short tree's."""
        return short_span if self.short else exact_span

    def trees(
        self, space: Space | None, pool: Pool, min_samples: int = 1
    ) -> tuple[SpanningTree | None, ClusterTree]:
        """Build the spanning tree and the hierarchy. A saved tree has only the latter."""
        if isinstance(self.data, ClusterTree):
            return self.span, self.data
        min_samples = min_samples if self.min_samples is None else self.min_samples
        space = self.space(pool) if space is None else space
        span = self.stamped(self.spanner(space, min_samples, pool, None))
        return span, cluster_tree(span)

    def stamped(self, span: SpanningTree) -> SpanningTree:
        """Note in a tree's origin what was done to the rows before the library saw them."""
        skipped = tuple(np.delete(np.arange(self.n_rows), self.used).tolist())
        return replace(
            span, origin=replace(span.origin, skipped_rows=skipped, log_floors=self.log_floors)
        )

    def cluster_tree(self, jobs: int | None) -> ClusterTree:
        """Build the hierarchy, unless the file is one."""
        with Pool(jobs) as pool:
            return self.trees(None, pool)[1]

    def for_each_row(self, values: Array) -> list[object]:
        """Spread one value for each used row over the file's rows, leaving the others empty."""
        spread = np.full(self.n_rows, None)
        spread[self.used] = values.tolist()
        return list(spread)

    def describe(self, origin: Origin | None = None) -> list[str]:
        """Say what was read, left out and scaled."""
        unused = self.n_rows - len(self.used)
        rows = counted(self.n_rows, "row")
        lines = [f"Read {rows} from {self.path}: {len(self.used):,} used, {unused:,} left out."]
        lines += self.notes
        if self.columns:
            lines.append(f"Columns used ({len(self.columns):,}): {listed(self.columns)}")
        if self.columns_left_out:
            reasons = [f"{name} ({why})" for name, why in self.columns_left_out.items()]
            lines.append(f"Columns left out: {listed(reasons)}")
        if origin is None:
            return lines
        scaling = origin.scaling.method if origin.scaling else "none"
        lines.append(
            f"Metric: {origin.metric}. Scaling: {scaling}. Min samples: {origin.min_samples}."
        )
        if origin.recall is not None:
            lines.append(
                "This is a short tree, not the exact one: groups may be split, never wrongly "
                f"joined. It found the nearest neighbour of {origin.recall:.1%} of sampled rows."
            )
        return lines

    def facts(self, origin: Origin | None = None) -> dict[str, object]:
        """Say the same for a program."""
        facts: dict[str, object] = {
            "rows": self.n_rows,
            "rows_used": len(self.used),
            "columns": self.columns,
            "columns_left_out": self.columns_left_out,
            "notes": self.notes,
        }
        if origin is None:
            return facts
        return facts | {
            "metric": origin.metric,
            "scale": origin.scaling.method if origin.scaling else "none",
            "min_samples": origin.min_samples,
            "tree": origin.kind,
            "recall": origin.recall,
        }
