"""Let some columns count more than others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mergetree.datasets.codes import are_whole
from mergetree.datasets.dataset import Dataset
from mergetree.errors import InputError
from mergetree.runtime.choices import choose, positive
from mergetree.runtime.wording import listed
from mergetree.space.points import FOLDS
from mergetree.tables.cells import as_number

_MOST_UNDER_GOWER = 100


def with_column_weights(dataset: Dataset, given: Any) -> Dataset:
    """Record a mapping, or text such as ``age=2,income=0.5``. Other columns have the weight 1."""
    is_gower = dataset.metric == "gower"
    if not (is_gower or (dataset.has_dense_rows and dataset.metric in FOLDS)):
        raise InputError(
            "`column_weights` needs dense columns, under the metric euclidean, manhattan, "
            "chebyshev or gower."
        )
    weights = dict.fromkeys(dataset.columns, 1.0)
    for name, weight in _pairs(given):
        column = choose("measured column", name, dataset.columns)
        weights[column] = positive(f"The weight of {column!r}", weight)
    values = np.array(list(weights.values()))
    if is_gower and not (are_whole(values) and values.max() <= _MOST_UNDER_GOWER):
        raise InputError(
            f"Under Gower's distance, `column_weights` are whole numbers up to {_MOST_UNDER_GOWER}."
        )
    stated = listed([f"{name} {weight:g}" for name, weight in weights.items() if weight != 1])
    if not stated:
        return dataset
    dataset = dataset.recording(column_weights=tuple(weights.values()))
    return dataset.noting(f"Weights of the columns, where not 1: {stated}.")


def _pairs(given: Any) -> list[tuple[str, object]]:
    if isinstance(given, Mapping):
        return [(str(name), weight) for name, weight in given.items()]
    parts = [item.rpartition("=") for item in str(given).split(",")]
    if not all(name for name, _, _ in parts):
        raise InputError(f"`column_weights` takes pairs such as age=2,income=0.5, not {given!r}.")
    numbers = [(name, text, as_number(text, ".")) for name, _, text in parts]
    return [(name, text if number is None else number) for name, text, number in numbers]
