"""Turn a table, so that its columns are what is clustered."""

from dataclasses import replace

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.limits import Limits
from mergetree.datasets.roles import Role
from mergetree.runtime.arrays import Array
from mergetree.space.numbers import is_sparse
from mergetree.tables.assembly import distinct_names
from mergetree.tables.cells import TEXT


def transposed(dataset: Dataset, names: str | None) -> Dataset:
    """Make a row of each measured column. ``names`` is the column that names the old rows."""
    width = dataset.recipe.width
    if dataset.table is None:
        data = dataset.data.T.tocsr() if is_sparse(dataset.data) else dataset.data.T
        titles = tuple(map(str, dataset.used)) if dataset.columns else ()
        own_names = np.arange(width).astype(TEXT)
    else:
        shown = _names_of_rows(dataset, names)
        titles = distinct_names(
            [f"row {row}" for row in dataset.used] if shown is None else shown.tolist()
        )
        data = dict(zip(titles, dataset.values(), strict=True))
        own_names = np.array(dataset.columns, TEXT)
        dataset = dataset.noting(
            "The table is transposed, so from here on its columns are the rows. To group them by "
            "how they move together, and not by their size, give `metric='correlation'`."
        )
    limits = dataset.limits
    return replace(
        dataset,
        n_rows=width,
        used=np.arange(width),
        table=None,
        whole=None,
        own_names=own_names,
        noun="column",
        data=data,
        limits=limits and Limits(limits.sides.T, limits.bounds.T),
    ).recording(columns=titles, formats=(), width=len(dataset.used))


def _names_of_rows(dataset: Dataset, column: str | None) -> Array | None:
    """Tables of genes and taxa name their rows in the first column, whatever its title."""
    assert dataset.table is not None
    first = dataset.table.names[0]
    if column is None and dataset.recipe.left_out.get(first) in (Role.TEXT, Role.IDENTIFIER):
        names = np.strings.strip(dataset.row_names(first))
        if len(set(names.tolist())) >= 0.9 * len(names):
            return names
    return dataset.shown_names(column)
