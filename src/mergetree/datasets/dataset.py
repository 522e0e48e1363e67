"""The usable rows of an input, ready for the library."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mergetree.datasets.genes import Genes
from mergetree.datasets.limits import Limits
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.rows import Rows
from mergetree.errors import InputError, needs_rows
from mergetree.hierarchy.tree import ClusterTree, tree_of
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.given import distances_among
from mergetree.space.metrics import Space, check_scalable, make_space
from mergetree.space.numbers import is_sparse, read_numbers
from mergetree.space.origin import Origin
from mergetree.space.scaling import Scaling, scale_columns
from mergetree.spanning.exact import Spanner, exact_span, weighted_span
from mergetree.spanning.short import quick_span, short_span
from mergetree.spanning.tree import SpanningTree


@dataclass(frozen=True, kw_only=True)
class Source(Rows):
    """What is known of an input, whether it holds its rows or only their tree."""

    recipe: Recipe
    notes: tuple[str, ...] = ()
    missing: Flags | None = None
    """Whether each cell was missing. None if none was."""
    numbers: Any = None
    """The numbers as they were read, before any filling or transform. Bits have none."""
    limits: Limits | None = None
    """The cells that lie beyond a limit of detection, if any do."""
    weights: Floats | None = None
    genes: Genes | None = None
    """What describes single cells in place of their representation, with a row for each."""
    min_samples: int | None = None
    spanner: Spanner = exact_span
    """What builds the tree: the exact or the short search, here or on Dask."""
    quick_spanner: Spanner = quick_span

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the measured columns."""
        return self.recipe.columns

    @property
    def metric(self) -> str:
        """The rule for the distance between two rows."""
        return self.recipe.metric

    @property
    def short(self) -> bool:
        """Whether the tree may miss some edges."""
        return self.spanner is short_span

    @property
    def is_partial(self) -> Flags:
        """Whether each used row holds a value that was not measured."""
        flags = np.zeros(len(self.used), np.bool_)
        for cells in (self.missing, self.limits.sides if self.limits else None):
            if cells is not None:
                flags |= cells.any(axis=1)
        return flags

    @property
    def guessed(self) -> Flags | None:
        """The cells whose size is made up: missing ones, and substitutes that many cells share."""
        if self.limits is None:
            return self.missing
        cells = np.zeros((len(self.used), len(self.columns)), np.bool_)
        is_limit = self.limits.sides != 0
        cells[:, : is_limit.shape[1]] = is_limit & (is_limit.sum(axis=0) > 2)
        return cells if self.missing is None else cells | self.missing

    def noting(self, *notes: str) -> Self:
        """Add notes."""
        return replace(self, notes=(*self.notes, *notes))

    def recording(self, **choices: Any) -> Self:
        """Enter choices in the recipe."""
        return replace(self, recipe=replace(self.recipe, **choices))

    def shown_names(self, column: str | None) -> Array | None:
        """Name the used rows for a reader: as asked, by a column of names, or as the input does."""
        if column is None and (self.own_names is None or self.own_names[self.used[0]].isdecimal()):
            column = self._column_of_names(self.columns)
        return self.row_names(column) if column or self.own_names is not None else None

    @property
    def has_dense_rows(self) -> bool:
        """Whether the data are columns of numbers that can be pooled, or lose a row."""
        return False

    @property
    def has_named_columns(self) -> bool:
        """Whether the rows came as a table, and not as an array."""
        return False

    def rows_for(self, purpose: str) -> "Dataset":
        """Give the data set, which a saved tree is not."""
        raise needs_rows(purpose)

    def coordinates(self, purpose: str) -> "Dataset":
        """Give the data set, if it is columns of numbers."""
        dataset = self.rows_for(purpose)
        if self.metric == "precomputed":
            raise InputError(
                f"{purpose} needs columns of numbers, and {self.source} holds distances."
            )
        return dataset

    def hierarchy(self, pool: Pool, space: Space | None = None) -> SpanningTree | ClusterTree:
        """Build the spanning tree, of this space if it is made already."""
        raise NotImplementedError

    def cluster_tree(self, pool: Pool) -> ClusterTree:
        """Build the hierarchy, unless the input is one."""
        return tree_of(self.hierarchy(pool))


@dataclass(frozen=True, kw_only=True)
class SavedTree(Source):
    """A tree that stands for rows which are not at hand."""

    tree: SpanningTree | ClusterTree

    def hierarchy(self, pool: Pool, space: Space | None = None) -> SpanningTree | ClusterTree:
        return self.tree


@dataclass(frozen=True, kw_only=True)
class Dataset(Source):
    """The rows' values, and the recipe that made them."""

    data: Any
    """Columns by name, an array, or given distances."""

    @property
    def has_dense_rows(self) -> bool:
        """Whether the data are columns of numbers that can be pooled, or lose a row."""
        is_numeric = self.metric not in ("precomputed", "gower")
        return is_numeric and not is_sparse(self.data)

    @property
    def has_named_columns(self) -> bool:
        return isinstance(self.data, dict)

    def values(self) -> Floats:
        """Give the columns of numbers as rows. Categories, which come after them, are left out."""
        if not isinstance(self.data, dict):
            return np.asarray(self.data, float)
        numbers = [*self.data.values()][: self.recipe.n_numbers]
        return np.array(numbers, float).reshape(-1, len(self.used)).T

    def with_values(self, values: Floats) -> "Dataset":
        """Put other numbers in the same columns."""
        if not isinstance(self.data, dict):
            return replace(self, data=values)
        return replace(self, data=self.data | dict(zip(self.columns, values.T, strict=False)))

    def take(self, rows: Indices) -> "Dataset":
        """Keep only these rows."""
        if isinstance(self.data, dict):
            data = {name: column[rows] for name, column in self.data.items()}
        else:
            data = self.data[rows]
        missing = None if self.missing is None else self.missing[rows]
        return replace(
            self,
            data=data,
            used=self.used[rows],
            missing=missing if missing is not None and missing.any() else None,
            limits=self.limits and self.limits.take(rows, slice(None)),
            weights=None if self.weights is None else self.weights[rows],
        )

    def measured(self) -> Any:
        """Give the data. Gower's distance weighs a column by holding it several times."""
        if self.metric != "gower" or not self.recipe.column_weights:
            return self.data
        data = (
            self.data
            if isinstance(self.data, dict)
            else dict(zip(self.columns, self.data.T, strict=True))
        )
        return data | {
            f"{name} ({copy + 1})": data[name]
            for name, weight in zip(self.columns, self.recipe.column_weights, strict=True)
            for copy in range(1, int(weight))
        }

    def within(self, rows: Indices) -> "Dataset":
        """Keep only these rows, as if no others had been fitted."""
        if self.metric == "precomputed":
            return replace(self, data=distances_among(self.data, rows), used=self.used[rows])
        return replace(
            self.take(rows), numbers=None if self.numbers is None else self.numbers[rows]
        )

    def space(self, pool: Pool) -> Space:
        """Check and scale the rows. Its origin, and so each tree's, says what was done to them."""
        scale, column_weights = self.recipe.scale, self.recipe.column_weights
        box = self.recipe.box or None
        with self.naming_rows():
            is_weighed = column_weights or (scale and self.weights is not None)
            if box or self.metric == "gower" or not is_weighed:
                space = make_space(self.measured(), self.metric, scale, pool, box)
                scaling = space.origin.scaling
            else:
                check_scalable(self.metric)
                numbers = read_numbers(self.data, may_shift=True)
                rows, scaling = scale_columns(numbers, scale or "none", self.weights)
                if column_weights:
                    rows *= column_weights
                    divisors = np.divide(scaling.divisor, column_weights)
                    scaling = replace(scaling, divisor=tuple(divisors.tolist()))
                space = make_space(self.with_values(rows).data, self.metric, None, pool)
        return replace(space, origin=self.origin_of(space, scaling))

    def origin_of(self, space: Space, scaling: Scaling | None) -> Origin:
        """Add to a space's origin what was done to the rows before."""
        return replace(
            space.origin,
            scaling=scaling,
            skipped_rows=tuple(np.delete(np.arange(self.n_rows), self.used).tolist()),
            log_floors=self.recipe.log_floors,
            transform=self.recipe.transform,
            is_weighted=self.weights is not None,
            partial_rows=int(self.is_partial.sum()),
        )

    def rows_for(self, purpose: str) -> "Dataset":
        return self

    def hierarchy(self, pool: Pool, space: Space | None = None) -> SpanningTree:
        space, count = (
            space or self.space(pool),
            1 if self.min_samples is None else self.min_samples,
        )
        return weighted_span(self.spanner, space, count, self.weights, pool)
