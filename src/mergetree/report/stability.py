"""How well the clusters return in resamples, in words and for a program."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.report.words import finite
from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import counted, listed

if TYPE_CHECKING:
    from mergetree.trust.stability import Stability

_MOST_NAMED = 3
SAMPLED = (
    "The rows are so many that each resample is only a sample of them. Small clusters may be "
    "steadier than their figures say."
)
GRADES = "From 0.85 it is called stable, under 0.6 unstable, and between them doubtful."


def stability_sentence(stability: "Stability", numbers: Indices, unit: str) -> list[str]:
    """Lead with what holds. The clusters go by these numbers."""
    grades = np.array(stability.grades)
    if len(grades) == 1:
        times = f"{(stability.counts == 1).sum()} of {counted(len(stability.counts), 'resample')}"
        return [f"That is {graded(stability)[0]}: {times} gave one cluster."]
    parts = []
    for grade in ("stable", "doubtful", "unstable", "not judged"):
        labels = np.flatnonzero(grades == grade)
        if len(labels) == len(grades):
            parts.append(f"{'both' if len(labels) == 2 else 'all'} are {grade}")
        elif 0 < len(labels) <= _MOST_NAMED and grade in ("doubtful", "unstable"):
            named = listed([f"{numbers[k]} ({stability.clusters[k]:.2f})" for k in labels])
            subject = f"cluster {named} is" if len(labels) == 1 else f"clusters {named} are"
            parts.append(f"{subject} {grade}")
        elif len(labels):
            parts.append(f"{len(labels):,} of them {'is' if len(labels) == 1 else 'are'} {grade}")
    return [f"In resamples of the {unit}, {'; '.join(parts)}."]


def graded(stability: "Stability", count: int | None = None) -> list[str]:
    """Give each of the first clusters its grade and its figure."""
    pairs = zip(stability.grades[:count], stability.clusters.tolist(), strict=False)
    return [grade if np.isnan(figure) else f"{grade} ({figure:.2f})" for grade, figure in pairs]


def stability_notes(stability: "Stability") -> list[str]:
    """Say what the figure is, and what it is not."""
    low, high = stability.counts.min(), stability.counts.max()
    counts = f"{low:,} to {high:,} clusters" if low < high else counted(low, "cluster")
    figure = "Stability is a cluster's mean overlap (Jaccard index) with its best match in"
    if len(stability.clusters) == 1:
        figure = "The stability of one cluster is how often it came back alone in"
    notes = [
        f"{figure} "
        f"{counted(len(stability.counts), 'resample')} of {100 * stability.share:.2g}% "
        f"of the rows, which gave {counts}.",
        GRADES,
        "It is no evidence that clusters exist: slices of one cloud can return too.",
    ]
    if stability.is_sampled:
        notes.append(SAMPLED)
    return notes


def stability_facts(stability: "Stability") -> dict[str, Any]:
    """Say it for a program."""
    return {
        "clusters": list(map(finite, stability.clusters.tolist())),
        "grades": stability.grades,
        "counts": stability.counts.tolist(),
        "share": stability.share,
    }
