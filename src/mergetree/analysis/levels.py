"""Each level's clusters, with what could name them."""

from typing import Any, NamedTuple

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.clusters.profiles import Category, Trait, categories, traits
from mergetree.clusters.representatives import representatives
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.roles import Role
from mergetree.hierarchy.cuts import NOISE, members_of
from mergetree.runtime.arrays import Array, Indices

_WORDS, _JUDGED_CELLS = 3, 500


class ClusterDescription(NamedTuple):
    """A cluster's rows, a typical one, and what sets it apart."""

    members: Indices
    representative: int
    traits: list[Trait]
    categories: list[Category]
    words: list[str]


class Level(NamedTuple):
    """Labels, and a description of each of the largest clusters."""

    labels: Indices
    clusters: list[ClusterDescription]
    is_reported: bool


def describe_levels(findings: Findings, count: int) -> list[Level]:
    """Describe so many clusters of each level, from coarse to fine."""
    clustering, levels = findings.clustering, []
    vocabulary = None if (text := _prose(findings.dataset)) is None else _Vocabulary(text)
    for labels in clustering.levels:
        is_reported = np.array_equal(labels, clustering.labels)
        members = members_of(np.where(labels < count, labels, NOISE))
        if is_reported:
            chosen = findings.representatives(count)
        else:
            chosen = representatives(clustering.space, clustering.tree, labels, count)
        if clustering.space is not None and not findings.dataset.recipe.holds_vectors:
            marks = traits(clustering.space, members, np.arange(len(labels)))
        else:
            marks = [[] for _ in members]
        words = [vocabulary.telling_words(rows) if vocabulary else [] for rows in members]
        kinds = categories(clustering.space, members)
        described = map(ClusterDescription, members, chosen.tolist(), marks, kinds, words)
        levels.append(Level(labels, list(described), is_reported))
    return levels


def prose_column(dataset: Dataset) -> str | None:
    """Find the column of free text: the wordiest, if its cells are long and mostly differ."""
    if not dataset.table:
        return None
    lengths = {}
    for name, role in dataset.recipe.left_out.items():
        if role == Role.TEXT:
            cells = dataset.row_names(name)[:: len(dataset.used) // _JUDGED_CELLS + 1].tolist()
            if 2 * len(set(cells)) > len(cells):
                lengths[name] = float(np.median([len(cell.split()) for cell in cells]))
    wordiest = max(lengths, key=lengths.__getitem__, default=None)
    return wordiest if wordiest and lengths[wordiest] > 3 else None


def _prose(dataset: Dataset) -> Array | None:
    return None if (column := prose_column(dataset)) is None else dataset.row_names(column)


class _Vocabulary:
    def __init__(self, text: Array) -> None:
        from sklearn.feature_extraction.text import CountVectorizer  # Slow to import.

        counter = CountVectorizer(binary=True, stop_words="english", token_pattern=r"[^\W\d_]{3,}")
        # The last document keeps the vocabulary from being empty.
        self.uses = counter.fit_transform([*text.tolist(), "xxx"])[:-1]
        self.words, self.usual = counter.get_feature_names_out(), self._shares(self.uses)

    def telling_words(self, rows: Indices) -> list[str]:
        """Rank words by their share of these rows, times the log of how unusual that share is."""
        shares = self._shares(self.uses[rows])
        scores = shares * np.log(shares.clip(1e-9) / self.usual.clip(1e-9))
        stems: dict[str, str] = {}
        for place in np.argsort(-scores, kind="stable")[: 3 * _WORDS]:
            if scores[place] > 0:
                stems.setdefault(self.words[place][:5].rstrip("s"), self.words[place])
        return list(stems.values())[:_WORDS]

    @staticmethod
    def _shares(uses: Any) -> Array:
        return np.asarray(uses.mean(axis=0)).ravel()
