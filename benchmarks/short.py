"""The short tree, against the exact one."""

from functools import partial
from pathlib import Path

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row


def run(data: Path) -> None:
    """Print the table."""
    inputs = {
        "surface 200k x 384": lambda: cases.surface(200_000, 384),
        "embeddings_20k": lambda: cases.unit_length(cases.embeddings(data)),
    }
    header("Case", "Short, s", "Exact, s", "Speed-up", "Longer by", "Recall")
    for name, X in cases.available(inputs):
        jobs = partial(mt.short_spanning_tree, X), partial(mt.spanning_tree, X)
        times, (short, exact) = race(*jobs, rounds=3, enough=100)
        excess = f"{short.length / exact.length - 1:.2%}"
        row(name, *times, times[1] / times[0], excess, f"{short.recall:.1%}")
