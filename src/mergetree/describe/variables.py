"""The columns by which clusters are described, in the user's own units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.datasets.dataset import Dataset, Source
from mergetree.datasets.formats import NUMERIC
from mergetree.datasets.roles import NUMBERS_BESIDE
from mergetree.describe.classes import Classes, unmeasured_classes
from mergetree.describe.topics import Vocabulary, prose_column
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.space.numbers import is_sparse
from mergetree.tables.values import sample_column

_QUOTED = 3


@dataclass(frozen=True)
class Variables:
    """Numbers as they were read, with NaN where missing, and categories. Each is read once."""

    dataset: Source

    @cached_property
    def numbers(self) -> Any:
        """The measured numbers, dense or sparse. Of single cells, their genes."""
        dataset = self.dataset
        if dataset.genes:
            return dataset.genes.of_rows(dataset.used)
        if dataset.recipe.box:  # A median of a cluster that lies across a face would mislead.
            return np.empty((len(dataset.used), 0))
        if dataset.numbers is not None:
            return dataset.numbers
        is_array = dataset.metric != "precomputed" and not dataset.recipe.formats
        if is_array and isinstance(dataset, Dataset):
            return dataset.data
        return np.empty((len(dataset.used), 0))

    @cached_property
    def names(self) -> list[str]:
        """A name for each column of ``numbers``."""
        dataset, width = self.dataset, self.numbers.shape[1]
        if dataset.genes:
            return dataset.genes.names
        if dataset.has_named_columns:
            return list(dataset.columns[:width])
        return [f"column {name}" for name in dataset.columns or range(width)][:width]

    @property
    def are_telling(self) -> bool:
        """Whether the numbers mean something one by one, as those of an embedding do not."""
        if self.dataset.recipe.representation:
            return self.dataset.genes is not None
        is_unnamed = self.dataset.metric == "cosine" and not self.dataset.has_named_columns
        return not (self.dataset.recipe.holds_vectors or is_unnamed)

    @property
    def are_named(self) -> bool:
        """Whether the numbers have names of the user's, as those of a bare array have not."""
        return self.dataset.has_named_columns or self.dataset.genes is not None

    @property
    def are_markers(self) -> bool:
        """Whether they are genes, or as sparse. Then a group is known by what it has."""
        return is_sparse(self.numbers) or self.dataset.genes is not None

    @cached_property
    def categories(self) -> list[Classes]:
        """The measured categories."""
        return [
            Classes.from_cells(each.name, category_cells(self.dataset, each.name))
            for each in self.dataset.recipe.formats
            if self.dataset.metric == "gower" and each.role not in NUMERIC
        ]

    def category_named(self, column: str) -> Classes:
        """Find one of the measured categories."""
        return next(each for each in self.categories if each.column == column)

    @cached_property
    def other_categories(self) -> list[Classes]:
        """The categories that played no part."""
        return unmeasured_classes(self.dataset)

    @cached_property
    def other_numbers(self) -> dict[str, Floats]:
        """The measurements that played no part."""
        dataset = self.dataset
        found = {
            name: sample_column(dataset.column(name), dataset.used).numbers
            for name, role in dataset.recipe.left_out.items()
            if role in NUMBERS_BESIDE and dataset.table and name in dataset.table.column_of
        }
        return {name: values for name, values in found.items() if len(values)}

    @cached_property
    def text_column(self) -> str | None:
        """The column of free text, if the table has one."""
        return prose_column(self.dataset)

    @cached_property
    def texts(self) -> Array | None:
        """Each row's free text, if the table has a column of it."""
        return None if self.text_column is None else self.dataset.row_names(self.text_column)

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        """The words of those texts."""
        return None if self.texts is None else Vocabulary(self.texts.tolist())

    @cached_property
    def smiles(self) -> Array | None:
        """Each row's molecule, if the rows are molecules."""
        return self.dataset.row_names(None) if self.dataset.recipe.holds_molecules else None

    def distinct_texts(self, rows: Indices) -> list[str]:
        """Quote the first few of these rows' texts that differ."""
        distinct: dict[str, str] = {}
        for text in [] if self.texts is None else self.texts[rows[: 10 * _QUOTED]].tolist():
            distinct.setdefault(" ".join(text.casefold().split()), text.strip())
        return list(filter(None, distinct.values()))[:_QUOTED]

    def some_numbers(self, columns: Indices, rows: Indices | None = None) -> Floats:
        """Give a dense line for each of these columns."""
        chosen = (self.numbers if rows is None else self.numbers[rows])[:, columns]
        return np.asarray((chosen.toarray() if is_sparse(chosen) else chosen).T, float, order="C")


def category_cells(dataset: Source, name: str) -> list[str]:
    """Give a measured category's cells as text, which is empty where one is missing."""
    levels = next(each.levels for each in dataset.recipe.formats if each.name == name)
    cells = dataset.rows_for("A profile").data[name].tolist()
    if levels:
        return [levels[int(rank) - 1] if rank == rank else "" for rank in cells]
    return ["" if cell is None else str(cell) for cell in cells]
