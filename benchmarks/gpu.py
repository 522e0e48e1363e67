"""A GPU against all cores of the same machine. Without one, the suite is skipped."""

from functools import partial
from pathlib import Path

import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row


def run(data: Path) -> None:
    """Print the table."""
    import torch

    if not torch.accelerator.is_available():
        print("\nSkipped: PyTorch finds no GPU.")
        return
    devices, random = (torch.accelerator.current_accelerator(), None), np.random.default_rng(0)
    far = 1e4 * random.normal(size=(20, 64)).repeat(5000, axis=0)
    inputs = {
        "200,000 x 384": lambda: cases.surface(200_000, 384),
        "60,000 x 40, many ties": lambda: random.integers(3, size=(60_000, 40)),
        "100,000 x 64, far tight groups": lambda: far + random.normal(size=far.shape),
        "100,000 x 100, one far row": lambda: np.vstack(
            [cases.surface(99_999, 100), [[1e7] * 100]]
        ),
        "1M x 384": lambda: cases.surface(1_000_000, 384).astype(np.float32),
    }
    header(f"On {devices[0]}", "GPU, s", "Cores, s", "Speed-up")
    for name, make in inputs.items():
        X = make()
        times, spans = race(*(partial(mt.spanning_tree, X, device=each) for each in devices))
        np.testing.assert_array_equal(spans[0].weights, spans[1].weights)
        row(f"The tree of {name}", *times, times[1] / times[0])
    times, _ = race(*(partial(mt.find_clusters, X, device=each) for each in devices))
    row(f"The clusters of {name}", *times, times[1] / times[0])
