"""What profiles and rules add to the time of the whole command `mergetree cluster`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mergetree as mt
from benchmarks.measure import header, race, row


def run(data: Path) -> None:
    """Print the table. The command always describes its clusters, so that part is timed alone."""
    header("Rows of 12 columns", "Command, s", "Profiles and rules, s", "Share added")
    for n in (1000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "table.csv")
            _table(n).to_csv(source, index=False)
            command = [sys.executable, "-m", "mergetree", "cluster", source]
            command += ["--profiles", Path(folder, "profiles.csv")]
            job = partial(subprocess.run, command, check=True, capture_output=True)
            (whole,), _ = race(job, rounds=2, enough=30)
            result = mt.analyze(source, resamples=0)
            (part,), _ = race(partial(_describe, result), rounds=1)
        row(f"{n:,}", whole, part, f"{part / (whole - part):.0%}")


def _table(n: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    X = random.normal(0, 2, (6, 12))[random.integers(6, size=n)] + random.normal(size=(n, 12))
    table = pd.DataFrame(X.round(3), columns=[*"abcdefghijkl"])
    return table.assign(town=random.choice([*"ABCD"], n))


def _describe(result: mt.Analysis) -> None:
    assert len(result.profiles()) and len(result.rules)
