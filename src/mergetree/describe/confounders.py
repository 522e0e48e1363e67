"""Columns that the clusters follow, though they say nothing of what was measured."""

from mergetree.datasets.codes import words_of
from mergetree.describe.classes import BATCH, SUBJECT, Classes, shared_information
from mergetree.runtime.arrays import Indices

_FOLLOWS, _MATTERS = 0.5, 0.25
"""Clusters follow a column if either explains this share of the other, and the column that of
them."""
_MOST_SUBJECTS_EACH = 10
"""With more subjects in each cluster, the clusters are more than those."""


def followed_batch(columns: list[Classes], labels: Indices) -> str | None:
    """Name a column such as batch or plate, if the clusters mostly follow it."""
    batches = (each for each in columns if BATCH.fullmatch(words_of(each.column)))
    return next((each.column for each in batches if _follow(labels, each)), None)


def followed_subjects(columns: list[Classes], labels: Indices) -> Classes | None:
    """Find a column such as patient or donor, if each cluster is mostly a few of those."""
    most = _MOST_SUBJECTS_EACH * (labels.max() + 1)
    subjects = (each for each in columns if SUBJECT.fullmatch(words_of(each.column)))
    return next(
        (each for each in subjects if len(each.values) <= most and _follow(labels, each)), None
    )


def _follow(labels: Indices, classes: Classes) -> bool:
    of_clusters, of_classes = shared_information(labels, classes)
    return max(of_clusters, of_classes) >= _FOLLOWS and of_clusters >= _MATTERS
