"""How well the clusters return in resamples, in words and for a program."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.report.words import finite
from mergetree.runtime.wording import counted, listed

if TYPE_CHECKING:
    from mergetree.clusters.stability import Stability

_MOST_NAMED = 3


def stability_sentence(steady: "Stability") -> list[str]:
    """Lead with what holds."""
    grades = np.array(steady.grades)
    if len(grades) == 1:
        times = f"{(steady.counts == 1).sum()} of {counted(len(steady.counts), 'resample')}"
        return [f"That is {graded(steady)[0]}: {times} gave one cluster."]
    parts = []
    for grade in ("stable", "doubtful", "unstable", "not judged"):
        labels = np.flatnonzero(grades == grade)
        if len(labels) == len(grades):
            parts.append(f"{'both' if len(labels) == 2 else 'all'} are {grade}")
        elif 0 < len(labels) <= _MOST_NAMED and grade in ("doubtful", "unstable"):
            named = listed([f"{label} ({steady.clusters[label]:.2f})" for label in labels])
            parts.append(
                f"cluster {named} is {grade}"
                if len(labels) == 1
                else f"clusters {named} are {grade}"
            )
        elif len(labels):
            parts.append(f"{len(labels):,} of them {'is' if len(labels) == 1 else 'are'} {grade}")
    return [f"In resamples of the rows, {'; '.join(parts)}."]


def graded(steady: "Stability", count: int | None = None) -> list[str]:
    """Give each of the first clusters its grade and its figure."""
    pairs = zip(steady.grades[:count], steady.clusters.tolist(), strict=False)
    return [grade if np.isnan(figure) else f"{grade} ({figure:.2f})" for grade, figure in pairs]


def stability_notes(steady: "Stability") -> list[str]:
    """Say what the figure is, and what it is not."""
    low, high = steady.counts.min(), steady.counts.max()
    counts = f"{low:,} to {high:,} clusters" if low < high else counted(low, "cluster")
    notes = [
        "Stability is a cluster's mean overlap (Jaccard index) with its best match in "
        f"{counted(len(steady.counts), 'resample')} of {100 * steady.share:.2g}% of the rows, "
        f"which gave {counts}.",
        "It is no evidence that clusters exist: slices of one cloud can return too.",
    ]
    if steady.is_sampled:
        notes.append(
            "The rows are so many that each resample is only a sample of them. Small clusters may "
            "be steadier than their figures say."
        )
    return notes


def stability_facts(steady: "Stability") -> dict[str, Any]:
    """Say it for a program."""
    return {
        "clusters": list(map(finite, steady.clusters.tolist())),
        "grades": steady.grades,
        "counts": steady.counts.tolist(),
        "share": steady.share,
    }
