"""``mergetree cluster``."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.inputs import check_output, read_dataset
from mergetree.cli.options import Reading
from mergetree.cli.terminal import aligned, counted, show
from mergetree.cli.waiting import showing_progress
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights
from mergetree.runtime.arrays import Indices
from mergetree.tables.writing import write_rows, write_with_column

_GROUPS_SHOWN = 10


@dataclass(frozen=True)
class Cut:
    """Where to cut the tree."""

    height: float | None
    clusters: int | None


def run_cluster(
    file: Path, reading: Reading, cut: Cut, output: Path | None, jobs: int | None, as_json: bool
) -> None:
    """Cut the file's tree, print the groups and write the labels."""
    if sum(option is not None for option in astuple(cut)) != 1:
        raise InputError("Say where to cut the tree, with one of --height and --clusters.")
    check_output(output, file)
    with showing_progress():
        dataset = read_dataset(file, reading)
        tree = dataset.cluster_tree(jobs)
        height = tree.cut_height(cut.height, n_clusters=cut.clusters)
        labels = tree.cut(height)
        written = _write_labels(output, dataset, labels) if output else []
    sizes, noise = np.bincount(labels[labels != NOISE]), int((labels == NOISE).sum())
    unit = " km" if tree.origin.metric == "haversine" else ""
    verdict = f"{counted(len(sizes), 'group')} at height {height:g}{unit}"
    verdict += f", and {counted(noise, 'row')} of noise (label -1)." if noise else "."
    facts = dataset.facts(tree.origin) | {
        "height": height if np.isfinite(height) else None,
        "clusters": len(sizes),
        "sizes": sizes.tolist(),
        "noise": noise,
        "tree_length": float(edge_heights(tree.nodes).sum()),
    }
    groups = _group_table(sizes, len(labels))
    show([*dataset.describe(tree.origin), "", verdict, *groups, *written], facts, as_json)


def _group_table(sizes: Indices, n_rows: int) -> list[str]:
    shown, rest = sizes[:_GROUPS_SHOWN], sizes[_GROUPS_SHOWN:]
    rows = [(str(label), f"{size:,}", f"{size / n_rows:.1%}") for label, size in enumerate(shown)]
    lines = aligned([("cluster", "rows", "share"), *rows], ">>>") if rows else []
    if len(rest):
        lines.append(
            f"... and {len(rest):,} more with {counted(rest.sum(), 'row')}; "
            f"{(rest == 1).sum():,} of them are single rows."
        )
    return lines


def _write_labels(output: Path, dataset: Dataset, labels: Indices) -> list[str]:
    column = dataset.for_each_row(labels)
    if dataset.table:
        name = write_with_column(output, dataset.table, "cluster", column)
        return ["", f"Wrote {output}: the input's rows and the column {name!r}."]
    write_rows(output, [("row", "cluster"), *enumerate(column)])
    return ["", f"Wrote {output}: each row's number and its cluster."]
