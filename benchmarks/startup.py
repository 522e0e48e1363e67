"""Whole processes, starting from an empty compile cache."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import header, race, row

_CALL = "import numpy as np, mergetree as mt; mt.spanning_tree(np.random.rand(10_000, {}))"


def run(data: Path) -> None:
    """Print the table."""
    olive = ["-m", "mergetree", "cluster", data / "olive.csv"]
    cities = ["-m", "mergetree", "cluster", data / "world_cities.csv.gz", "--height", "10"]
    cities += ["--metric", "haversine", "-o", os.devnull]
    header("Process", "Seconds")
    with TemporaryDirectory() as cache:
        _time("first call ever", cache, ["-c", _CALL.format(3)], 1)
        _time("a new number of columns", cache, ["-c", _CALL.format(4)], 1)
        _time("a later call", cache, ["-c", _CALL.format(3)])
        _time("first call in many dimensions", cache, ["-c", _CALL.format(64)], 1)
        _time("`--help`", cache, ["-m", "mergetree", "--help"])
    if data.is_dir():
        with TemporaryDirectory() as cache:
            _time("`cluster` on olive, first ever", cache, olive, 1)
            _time("`cluster` on olive", cache, olive)
            _time("`cluster` on the cities, with `-o`", cache, cities)


def _time(name: str, cache: str, words: list[object], rounds: int = 3) -> None:
    command, variables = [sys.executable, *map(str, words)], os.environ | {"NUMBA_CACHE_DIR": cache}
    job = partial(subprocess.run, command, env=variables, check=True, capture_output=True)
    row(name, race(job, rounds=rounds, enough=60)[0][0])
