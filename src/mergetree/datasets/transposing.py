"""Turn a table, so that its columns are what is clustered."""

from dataclasses import replace

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.limits import Limits
from mergetree.tables.assembly import distinct_names
from mergetree.tables.cells import TEXT


def transposed(dataset: Dataset, names: str | None) -> Dataset:
    """Make a row of each measured column. ``names`` is the column that names the old rows."""
    shown, values, limits = dataset.shown_names(names), dataset.values(), dataset.limits
    titles = distinct_names(
        [f"row {row}" for row in dataset.used] if shown is None else shown.tolist()
    )
    return replace(
        dataset,
        data=dict(zip(titles, values, strict=True)),
        n_rows=len(dataset.columns),
        used=np.arange(len(dataset.columns)),
        table=None,
        columns=titles,
        labels=np.array(dataset.columns, TEXT),
        noun="column",
        limits=limits and Limits(limits.sides.T, limits.bounds.T),
    ).noting(
        "The table is transposed, so from here on its columns are the rows. To group them by how "
        "they move together, and not by their size, give `metric='correlation'`."
    )
