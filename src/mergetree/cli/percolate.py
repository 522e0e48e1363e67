"""``mergetree percolate``."""

import math
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.inputs import read_dataset
from mergetree.cli.options import Reading, Running
from mergetree.cli.outputs import check_outputs
from mergetree.cli.terminal import aligned, finite, show
from mergetree.cli.waiting import showing_progress
from mergetree.clusters.percolation import Percolation, percolate_tree
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.tables.writing import write_columns

_SHARES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1)


def run_percolate(
    file: Path, reading: Reading, along: str | None, output: Path | None, running: Running
) -> None:
    """Sweep the file's tree, print the threshold and write the curve."""
    check_outputs([file], output)
    with showing_progress(is_exact=not reading.short), Pool(running.jobs) as pool:
        dataset = read_dataset(file, reading)
        axis = dataset.columns.index(choose("column", along, dataset.columns)) if along else 0
        space = dataset.space(pool) if dataset.has_rows else None
        tree = dataset.trees(space, pool)[1]
        found = percolate_tree(tree, space, axis)
    lines = [
        *dataset.describe(tree.origin),
        "",
        *_verdict(dataset, found, axis),
        "",
        *_table(found, tree.n_points),
    ]
    if output:
        curve = {
            "height": found.heights,
            "largest": found.largest,
            "susceptibility": found.susceptibility,
        }
        write_columns(output, {name: values.tolist() for name, values in curve.items()})
        lines += ["", f"Wrote {output}: the largest cluster and the susceptibility at each height."]
    facts = {
        "threshold": finite(found.threshold),
        "filling": finite(found.filling),
        "peak": found.peak,
    }
    show(lines, dataset.facts(tree.origin) | facts, running.json)


def _verdict(dataset: Dataset, found: Percolation, axis: int) -> list[str]:
    lines = [f"The susceptibility peaks at the linking distance {found.peak:.6g}."]
    if math.isnan(found.threshold):
        return [
            *lines,
            "There is no spanning threshold: that needs flat coordinates with two faces.",
        ]
    filling = "" if math.isnan(found.filling) else f" (filling factor {found.filling:.4g})"
    return [
        f"Spanning threshold {found.threshold:.6g}{filling}: from there one cluster reaches "
        f"across {dataset.columns[axis]}.",
        *lines,
        "Both are this sample's own, not those of an infinite system.",
    ]


def _table(found: Percolation, n: int) -> list[str]:
    steps = np.searchsorted(found.largest, np.multiply(_SHARES, n)).clip(max=len(found.largest) - 1)
    rows = [
        (
            f"{found.heights[k]:.4g}",
            f"{found.largest[k]:,}",
            f"{found.largest[k] / n:.1%}",
            f"{found.susceptibility[k]:.4g}",
        )
        for k in np.unique(steps)
    ]
    return aligned([("distance", "largest cluster", "share", "susceptibility"), *rows], ">>>>")
