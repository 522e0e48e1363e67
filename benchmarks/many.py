"""The spanning tree in many dimensions, against quitefastmst and against the floor.

The floor is half the time of the float32 product X Xᵀ.
"""

from functools import partial
from pathlib import Path

import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import confirm_equal, header, megabytes, race, row, summarise
from benchmarks.peers import quitefastmst_weights
from mergetree.runtime.arrays import Floats

_BAND = 2000
_PEER_LIMIT = 20_000


def run(data: Path) -> None:
    """Print the table."""
    inputs = {
        "embeddings_20k": lambda: cases.embeddings(data),
        "mnist_5k": lambda: cases.table(data / "mnist_5k.csv.gz", "digit"),
        "Gaussian 20k x 64": lambda: cases.gaussian(20_000, 64),
        "50 blobs, 20k x 64": lambda: cases.blobs(20_000, 64),
        "surface 100k x 384": lambda: cases.surface(100_000, 384),
    }
    header("Case", "min_samples", "Ours, s", "Peer, s", "Speed-up", "Ours / floor", "Ours, MB")
    speedups = []
    for name, X in cases.available(inputs):
        metric = "cosine" if name == "embeddings_20k" else "euclidean"
        product = partial(_multiply, X.astype(np.float32), np.ones((_BAND, len(X)), np.float32))
        for min_samples in (1, 10):
            ours = partial(mt.spanning_tree, X, metric, min_samples)
            (our_time, product_time), (span, _) = race(ours, product)
            against: list[object] = ["", ""]
            if len(X) <= _PEER_LIMIT:
                rows = cases.unit_length(X) if metric == "cosine" else X
                (peer_time,), (weights,) = race(partial(quitefastmst_weights, rows, min_samples))
                confirm_equal(span.weights, weights**2 / 2 if metric == "cosine" else weights)
                speedups.append(peer_time / our_time)
                against = [peer_time, speedups[-1]]
            row(name, min_samples, our_time, *against, 2 * our_time / product_time, megabytes(ours))
    summarise(speedups)


def _multiply(singles: Floats, band: Floats) -> None:
    for start in range(0, len(singles), _BAND):
        rows = singles[start : start + _BAND]
        np.matmul(rows, singles.T, out=band[: len(rows)])
