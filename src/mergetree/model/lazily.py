"""Apply a model to a Dask array or frame, a part at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Array


def is_on_dask(table: Any) -> bool:
    """Recognise a Dask collection, without importing Dask."""
    return hasattr(type(table), "to_delayed")


def for_each_part(table: Any, apply: Callable[[Any], Array], blank: Any) -> Any:
    """Give a lazy Dask array of the answers, each of which is shaped as the blank one is."""
    import dask.array as da  # Dask is an extra.
    from dask.delayed import delayed

    if isinstance(table, da.Array):
        table = table.rechunk(dict.fromkeys(range(1, table.ndim), -1))
        parts, lengths = table.to_delayed().ravel(), table.chunks[0]
    else:
        parts, lengths = table.to_delayed(), [np.nan] * table.npartitions
    shared, none = delayed(apply), np.full((0, *np.shape(blank)), blank)
    answers = [
        da.from_delayed(delayed(_answer)(shared, part, none), (n, *none.shape[1:]), none.dtype)
        for part, n in zip(parts, lengths, strict=True)
    ]
    return da.concatenate(answers, allow_unknown_chunksizes=True)


def _answer(apply: Callable[[Any], Array], part: Any, none: Array) -> Array:
    return apply(part) if len(part) else none
