"""The whole command `mergetree tree` on a table, against the same numbers as `.npy`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import header, race, row


def run(data: Path) -> None:
    """Print the table. The rows lie in a plane, so that a quick tree does not hide the reading."""
    header("Table", "Seconds", "`.npy`, s", "Ratio")
    random = np.random.default_rng(0)
    for suffix, shape in (("parquet", (10**6, 10)), ("csv", (100, 20_000))):
        X = (random.normal(size=(shape[0], 2)) @ random.normal(size=(2, shape[1]))).round(6)
        with tempfile.TemporaryDirectory() as folder:
            table, array = Path(folder, f"table.{suffix}"), Path(folder, "table.npy")
            getattr(pd.DataFrame(X).add_prefix("c"), f"to_{suffix}")(table, index=False)
            np.save(array, X)
            commands = (
                [sys.executable, "-m", "mergetree", "tree", each] for each in (table, array)
            )
            jobs = [
                partial(subprocess.run, each, check=True, capture_output=True) for each in commands
            ]
            (ours, plain), _ = race(*jobs, rounds=3, enough=30)
        row(f"{suffix}, {shape[0]:,} x {shape[1]:,}", ours, plain, ours / plain)
