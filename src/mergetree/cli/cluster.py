"""``mergetree cluster``."""

import warnings
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.inputs import check_output, read_dataset
from mergetree.cli.labels import write_labels
from mergetree.cli.margins import Survival, parse_error
from mergetree.cli.options import Grouping, Reading, Running
from mergetree.cli.terminal import aligned, counted, finite, show
from mergetree.cli.waiting import showing_progress
from mergetree.clusters.representatives import representatives
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space

_GROUPS_SHOWN = 10


def run_cluster(
    file: Path,
    reading: Reading,
    cut: Grouping,
    names: str | None,
    output: Path | None,
    running: Running,
) -> None:
    """Cut the file's tree, print the groups and write the labels."""
    if sum(option is not None for option in (cut.height, cut.similarity, cut.clusters)) != 1:
        raise InputError(
            "Say where to cut the tree, with one of --height, --similarity and --clusters."
        )
    check_output(output, file)
    errors = None if cut.error is None else parse_error(cut.error)
    with showing_progress(is_exact=not reading.short):
        dataset = read_dataset(file, reading)
        row_names = dataset.row_names(names)
        tree = dataset.cluster_tree(running.jobs)
        height = tree.cut_height(cut.height, n_clusters=cut.clusters, similarity=cut.similarity)
        labels = tree.cut(height)
        central = _representatives(dataset, tree, labels, None if running.json else _GROUPS_SHOWN)
        survival = Survival(tree, labels, errors, None if cut.clusters else height)
        is_provable = errors or tree.origin.kind == "exact"
        margins = ["", *survival.lines(_GROUPS_SHOWN)] if is_provable else []
        written = write_labels(output, dataset, {"cluster": labels}) if output else []
    sizes, noise = np.bincount(labels[labels != NOISE]), int((labels == NOISE).sum())
    unit = " km" if tree.origin.metric == "haversine" else ""
    level = (
        f"height {height:g}{unit}" if cut.similarity is None else f"similarity {cut.similarity:g}"
    )
    verdict = f"{counted(len(sizes), 'group')} at {level}"
    verdict += f", and {counted(noise, 'row')} of noise (label -1)." if noise else "."
    facts = dataset.facts(tree.origin) | {
        "height": finite(height),
        "clusters": len(sizes),
        "sizes": sizes.tolist(),
        "representatives": dataset.used[central].tolist(),
        "noise": noise,
        "tree_length": float(edge_heights(tree.nodes).sum()),
    }
    facts |= survival.facts() if is_provable and running.json else {}
    is_named = names or dataset.labels is not None
    titles = [
        f"row {dataset.used[row]}" + (f": {row_names[row]:.60}" if is_named else "")
        for row in central[:_GROUPS_SHOWN]
    ]
    groups = _group_table(sizes, len(labels), titles)
    _warn_of_chaining(sizes, len(labels), tree.origin.min_samples)
    show(
        [*dataset.describe(tree.origin), "", verdict, *groups, *margins, *written],
        facts,
        running.json,
    )


def _representatives(
    dataset: Dataset, tree: ClusterTree, labels: Indices, count: int | None
) -> Indices:
    if isinstance(dataset.data, ClusterTree):
        return representatives(None, tree, labels, count)
    with Pool(1) as pool:
        space = make_space(dataset.data, dataset.metric, dataset.scale, pool)
    return representatives(space, tree, labels, count)


def _warn_of_chaining(sizes: Indices, n_rows: int, min_samples: int) -> None:
    if len(sizes) and sizes[0] > n_rows / 2 and sizes[0] > 10 * sizes[1:2].sum():
        warnings.warn(
            f"One group holds {sizes[0] / n_rows:.1%} of the rows. That may be chaining: a string "
            "of close rows is enough to join distant ones. Cut at a lower height or a higher "
            f"similarity, or raise --min-samples from {min_samples}.",
            stacklevel=1,
        )


def _group_table(sizes: Indices, n_rows: int, titles: list[str]) -> list[str]:
    shown, rest = sizes[:_GROUPS_SHOWN], sizes[_GROUPS_SHOWN:]
    rows = [
        (str(label), f"{size:,}", f"{size / n_rows:.1%}", titles[label])
        for label, size in enumerate(shown)
    ]
    lines = aligned([("cluster", "rows", "share", "representative"), *rows], ">>><") if rows else []
    if len(rest):
        lines.append(
            f"... and {len(rest):,} more with {counted(rest.sum(), 'row')}; "
            f"{(rest == 1).sum():,} of them are single rows."
        )
    return lines
