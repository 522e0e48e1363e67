"""The whole command `mergetree tree` on a table, against the same numbers as `.npy`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import header, race, row
from mergetree.analysis.cluster import Findings
from mergetree.options.table import Options
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import read_dataset
from mergetree.report.rows import write_rows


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
    with tempfile.TemporaryDirectory() as folder:
        _labelled_csv(Path(folder, "in.csv"), Path(folder, "out.csv"))


def _labelled_csv(source: Path, target: Path) -> None:
    n, random = 10**6, np.random.default_rng(0)
    X = random.normal(size=(n, 3)) + 8 * random.integers(3, size=(n, 1))
    table = pd.DataFrame(X.round(5), columns=[*"abc"]).assign(name=[f"n{k}" for k in range(n)])
    table.to_csv(source, index=False)
    found = Findings.of(source, Options(resamples=0))
    added = found.columns()

    def ours() -> None:
        write_rows(target, read_dataset(source, Options(), Purpose(chooses_units=False)), added)

    def arrow() -> None:
        read = csv.read_csv(source)
        csv.write_csv(
            pa.table([*read.columns, *added.values()], [*read.column_names, *added]), target
        )

    command = [
        sys.executable,
        "-m",
        "mergetree",
        "cluster",
        source,
        "--resamples",
        "0",
        "-o",
        target,
    ]
    whole = partial(subprocess.run, command, check=True, capture_output=True)
    times, _ = race(whole, ours, arrow, rounds=3, enough=30)
    header("CSV to labelled CSV", "Whole command, s", "Reading and writing, s", "Over Arrow's own")
    row("1,000,000 x 4", *times[:2], times[1] / times[2])
