"""Cut the rows into bands, and keep them on the workers."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client

from mergetree.distributed.tasks import band_of, origin_of, prepare
from mergetree.errors import InputError
from mergetree.runtime.arrays import Indices
from mergetree.space.bits import Bits
from mergetree.space.metrics import Metric
from mergetree.space.origin import Origin
from mergetree.space.points import Points

_MOST_CELLS, _MOST_ROWS = 2**24, 2**16
_BYTES_PER_CELL = 160
"""A task holds about 40 bytes for each cell of a band, and may use a quarter of its memory."""
_PAIRS_PER_THREAD = 4


@dataclass(frozen=True)
class Bands:
    """Band k holds the rows from ``starts[k]`` to ``starts[k + 1]``."""

    futures: list[Any]
    starts: Indices
    origin: Origin


def thread_count(client: Client) -> int:
    """Count the threads that the cluster has now."""
    return max(sum(client.nthreads().values()), 1)


def cells_per_task(client: Client, bytes_per_cell: int) -> float:
    """Say how many numbers fit the memory of the poorest worker's thread."""
    workers = client.scheduler_info()["workers"].values()
    limits = [
        worker["memory_limit"] / worker["nthreads"] for worker in workers if worker["memory_limit"]
    ]
    return float(min(limits, default=math.inf)) / bytes_per_cell


def band_rows(client: Client, n: int, columns: int) -> int:
    """Choose bands that fit a worker's memory, and whose pairs keep all threads busy."""
    cells = min(_MOST_CELLS, cells_per_task(client, _BYTES_PER_CELL))
    count = math.isqrt(2 * _PAIRS_PER_THREAD * thread_count(client))
    return max(1, min(int(cells / columns), _MOST_ROWS, -(-n // count)))


def _starts(client: Client, n: int, columns: int) -> Indices:
    count = -(-n // band_rows(client, n, columns))
    return np.arange(count + 1) * n // count


def sent(client: Client, work: Any, *job: Any) -> Any:
    """As part of a task, unlike scattered data, a band can be made again when its worker dies."""
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return client.submit(work, *job, pure=False)


def spread_space(space: Points | Bits, client: Client) -> Bands:
    """Send the workers rows that were checked and scaled here."""
    starts = _starts(client, *space.rows.shape)
    parts = (space.take(np.arange(*ends)) for ends in pairwise(starts))
    return Bands([sent(client, band_of, part) for part in parts], starts, space.origin)


def spread_bands(X: Any, client: Client, metric: Metric) -> Bands:
    """Have the workers read and check the bands. The error of the first bad row is raised."""
    starts = _starts(client, *X.shape)
    if isinstance(X, da.Array):
        pieces = X.rechunk((tuple(np.diff(starts).tolist()), -1)).to_delayed()[:, 0]
        jobs = [
            dask.delayed(prepare, pure=False)(piece, int(start), metric)
            for piece, start in zip(pieces, starts, strict=False)
        ]
        futures = client.compute(jobs)
    else:
        futures = [
            sent(client, prepare, np.asarray(X[start:stop]), start, metric)
            for start, stop in pairwise(starts.tolist())
        ]
    try:
        origins = client.gather(client.map(origin_of, futures))
        if error := next((each for each in origins if isinstance(each, InputError)), None):
            raise error
    except BaseException:
        client.cancel(futures)
        raise
    smallest, largest = min(o.smallest_row for o in origins), max(o.largest_value for o in origins)
    return Bands(futures, starts, replace(origins[0], smallest_row=smallest, largest_value=largest))
