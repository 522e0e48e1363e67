"""From an input to rows that can be measured: whole, and in the units that were asked for."""

from dataclasses import replace
from typing import Any

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.gaps import worst_columns
from mergetree.datasets.options import UNLABELLED, Labelling, Reading
from mergetree.datasets.reading import read_dataset
from mergetree.datasets.units import with_given_units
from mergetree.runtime.wording import counted
from mergetree.space.gaps import filled


def prepare(
    given: Any,
    reading: Reading,
    labelling: Labelling = UNLABELLED,
    *,
    missing: str = "fill",
    for_density: bool = False,
) -> Dataset:
    """Read the input. ``missing`` is the command's own default for that option."""
    dataset = read_dataset(given, replace(reading, missing=reading.missing or missing), labelling)
    dataset = replace(dataset, raw=dataset)
    if for_density and dataset.limits:
        names = dataset.columns[: dataset.limits.sides.shape[1]]
        spread = dataset.limits.spread(np.array([dataset.data[name] for name in names], float).T)
        data = dataset.data | dict(zip(names, spread.T, strict=True))
        dataset = replace(dataset, data=data).noting(
            "Those substitutes are spread out from their limit, or their heap would be a cluster."
        )
    return with_given_units(_with_gaps_filled(dataset), reading)


def _with_gaps_filled(dataset: Dataset) -> Dataset:
    if dataset.gaps is None:
        return dataset
    partial = counted(int(dataset.gaps.any(axis=1).sum()), "row")
    how = "compared by the columns that they share"
    if dataset.metric != "gower":
        with dataset.naming_rows():
            dataset, how = dataset.with_values(filled(dataset.values())), "filled from like rows"
    assert dataset.gaps is not None
    return dataset.noting(
        f"Placed {partial} with missing values, in {worst_columns(dataset.gaps, dataset.columns)}: "
        f"{how}. `missing='drop'` leaves such rows out."
    )
