"""The genes of an AnnData object, by which its clusters are described."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import counted
from mergetree.space.numbers import is_sparse
from mergetree.tables.assembly import distinct_names

_DEPTH = 10_000
"""Counts are scaled to this total in each cell, as scanpy's and Seurat's tutorials do."""
_JUDGED_CELLS = 200
_LARGEST_LOGARITHM = 50


@dataclass(frozen=True)
class Genes:
    """Each cell's expression, sparse or dense as it was given."""

    source: str
    """Which of the object's matrices it is."""
    symbols: list[str]
    given: Any

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each gene."""
        return list(distinct_names(self.symbols))

    @cached_property
    def are_counts(self) -> bool:
        """Whether the values grow with a cell's depth. Corrected counts are not whole."""
        sample = self._matrix[:: self._matrix.shape[0] // _JUDGED_CELLS + 1]
        values = sample.data if is_sparse(sample) else sample
        is_large = is_sparse(sample) and values.max(initial=0) > _LARGEST_LOGARITHM
        return bool(values.min(initial=0) >= 0 and (is_large or (values % 1 == 0).all()))

    @property
    def note(self) -> str:
        """Where the markers come from."""
        note = f"Markers come from {self.source}"
        if self.are_counts:
            note += f", whose counts were scaled to {_DEPTH:,} in each cell and log-transformed"
        if repeats := len(self.symbols) - len(set(self.symbols)):
            note += f"; {counted(repeats, 'gene')} with a repeated name got its position added"
        return f"{note}."

    def of_rows(self, rows: Indices) -> Any:
        """Give the values of these cells, free of their depth."""
        values = self._matrix if len(rows) == self._matrix.shape[0] else self._matrix[rows]
        if not self.are_counts:
            return values
        totals = np.asarray(values.sum(axis=1, dtype=float)).ravel()
        factors = (_DEPTH / np.where(totals > 0, totals, 1)).astype(np.float32)
        if not is_sparse(values):
            return np.log1p(values * factors[:, None])
        logs = np.log1p(values.data * factors.repeat(np.diff(values.indptr)))
        return type(values)((logs, values.indices, values.indptr), values.shape)

    @cached_property
    def _matrix(self) -> Any:
        values = in_memory(self.given)
        return values.tocsr() if is_sparse(values) else values


def genes_of(cells: Any) -> Genes | None:
    """Prefer raw, as scanpy does: where it is kept, X is scaled or holds few genes."""
    symbols = _symbols(cells.var)
    if cells.raw is not None and cells.raw.X is not None and cells.raw.n_vars:
        own = _symbols(cells.raw.var)
        is_unnamed = _are_numbers(own) and len(own) == len(symbols)
        return Genes("raw.X", symbols if is_unnamed else own, cells.raw.X)
    if not cells.n_vars:
        return None
    if cells.X is not None:
        return Genes("X", symbols, cells.X)
    layer = min(filter(None, cells.layers), key=_preference, default=None)
    return Genes(f"the layer {layer!r}", symbols, cells.layers[layer]) if layer else None


def _preference(layer: str) -> list[bool]:
    return [word not in layer.casefold() for word in ("log", "norm", "data", "count")]


def _symbols(var: Any) -> list[str]:
    """Seurat's export numbers the genes, and keeps their names in a column."""
    index = list(map(str, var.index))
    if _are_numbers(index):
        for _, column in var.select_dtypes(exclude=["number", "bool"]).items():
            if 2 * column.nunique() > len(index):
                return list(map(str, column))
    return index


def _are_numbers(names: list[str]) -> bool:
    return all(map(str.isdecimal, names))


def in_memory(values: Any) -> Any:
    """A file that was opened as backed holds its matrices on disk, and Dask has yet to make its."""
    values = values.compute() if hasattr(values, "compute") else values
    values = values.to_memory() if hasattr(values, "to_memory") else values
    return values if is_sparse(values) else np.asarray(values)
