"""Rows that stand for several observations."""

from dataclasses import replace

import numpy as np

from mergetree.datasets.columns import find_column
from mergetree.datasets.dataset import Dataset
from mergetree.runtime.wording import counted
from mergetree.space.weights import check_weights
from mergetree.tables.values import read_columns


def weighted(dataset: Dataset, column: str | None) -> Dataset:
    """Take the weights from a column, and leave out the rows that have none."""
    if column is None or dataset.table is None:
        return dataset
    given = read_columns(dataset.table, [find_column(dataset.table, column)])[dataset.used, 0]
    with dataset.naming_rows():
        dataset = replace(dataset, weights=check_weights(given, len(given)))
    note = f"Each row counts as often as {column!r} says: {given.sum():,.10g} in all."
    if not given.all():
        note += f" Left out {counted(int((given == 0).sum()), 'row')} of weight 0."
    return dataset.take(np.flatnonzero(given)).noting(note)
