"""Run the suites, and print their tables in Markdown."""

import argparse
from importlib import import_module
from pathlib import Path

SUITES = [
    "references",
    "few",
    "many",
    "engines",
    "growth",
    "given",
    "linkage",
    "dbscan",
    "short",
    "startup",
    "tables",
    "compare",
    "density",
    "calibration",
    "quality",
    "rows",
    "steadiness",
    "stability",
    "clusters",
    "descriptions",
    "gaps",
    "models",
    "large",
    "cores",
    "cliffs",
    "sweep",
    "topics",
    "cells",
    "dask",
    "gpu",
    "rivals",
]


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the data folder; a case without its file is skipped"
    )
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; the default is all")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()}")
    for name in arguments.suites or SUITES:
        suite = import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n\n{suite.__doc__}")
        suite.run(arguments.data)


if __name__ == "__main__":
    main()
