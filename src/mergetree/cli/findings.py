"""The groups of ``cluster`` in words and figures, for the terminal and the report alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.grouping import Groups
from mergetree.cli.margins import Survival
from mergetree.cli.options import Grouping
from mergetree.cli.terminal import counted, finite, listed
from mergetree.clusters.auto.evidence import Evidence
from mergetree.clusters.finding import Clustering
from mergetree.clusters.outliers import Outlier
from mergetree.clusters.profiles import Trait, traits
from mergetree.clusters.representatives import representatives
from mergetree.hierarchy.cuts import NOISE, edge_heights
from mergetree.runtime.arrays import Array, Indices

_FEW_ROWS, _FURTHEST = 30, 3


@dataclass(frozen=True)
class Findings:
    """``names`` holds a name for each used row, or is None where they have only numbers."""

    dataset: Dataset
    options: Grouping
    groups: Groups
    errors: dict[str | None, float] | None
    names: Array | None

    @cached_property
    def sizes(self) -> Indices:
        """The clusters' sizes, descending."""
        return np.bincount(self.groups.labels + 1)[1:]

    @cached_property
    def survival(self) -> Survival | None:
        """The certificates or margins, where the tree has any."""
        groups = self.groups
        if not self.errors and (
            groups.tree.origin.kind not in ("exact", "field") or not self._is_split
        ):
            return None
        return Survival(
            groups.tree,
            groups.labels,
            self.errors,
            None if self.options.clusters else groups.height,
        )

    @property
    def noise(self) -> int:
        """The number of rows in no cluster."""
        return int((self.groups.labels == NOISE).sum())

    @property
    def _is_split(self) -> bool:
        return len(self.sizes) > 0 and self.sizes[0] < len(self.groups.labels)

    def title(self, row: int) -> str:
        """Name a used row."""
        return self.dataset.title(row, self.names)

    def the_rest(self, shown: int) -> list[str]:
        """Sum up the clusters after the first few."""
        rest = self.sizes[shown:]
        singles = f"; {(rest == 1).sum():,} of them are single rows" if (rest == 1).any() else ""
        return (
            [f"... and {len(rest):,} more with {counted(rest.sum(), 'row')}{singles}."]
            if len(rest)
            else []
        )

    def warnings(self) -> list[str]:
        """Warn where a plain cut has put most rows into one group."""
        sizes, groups = self.sizes, self.groups
        share = sizes[:1].sum() / len(groups.labels)
        if groups.method != "single" or share <= 0.5 or sizes[0] <= 10 * sizes[1:2].sum():
            return []
        return [
            f"One group holds {share:.1%} of the rows. That may be chaining: a string of close "
            "rows is enough to join distant ones. Cut at a lower height or a higher similarity, "
            f"or raise --min-samples from {groups.tree.origin.min_samples}."
        ]

    def representatives(self, count: int | None) -> Indices:
        """Pick a typical row for each of the first clusters."""
        return representatives(self.groups.space, self.groups.tree, self.groups.labels, count)

    def distinctions(self, count: int) -> list[str]:
        """Name the columns that set each of the first clusters apart."""
        labels, space, count = self.groups.labels, self.groups.space, min(count, len(self.sizes))
        if space is None or not self._is_split:
            return [""] * count
        members = [np.flatnonzero(labels == label) for label in range(count)]
        return [_in_words(found) for found in traits(space, members, np.arange(len(labels)))]

    def reason(self, outlier: Outlier) -> str:
        """Say why a row is an outlier."""
        distance = f"{outlier.distance:.3g}{self._unit} from the rest"
        if outlier.distance == np.inf:
            distance = "cut off from the rest"
        return "; ".join(filter(None, [distance, _in_words(outlier.columns)]))

    @property
    def _unit(self) -> str:
        return " km" if self.groups.tree.origin.metric == "haversine" else ""

    def verdict(self) -> list[str]:
        """Say what was found, and on what evidence."""
        groups, count = self.groups, len(self.sizes)
        noise = f", and {counted(self.noise, 'row')} of noise (label -1)" if self.noise else ""
        if groups.height is not None:
            level = f"height {groups.height:g}{self._unit}"
            if self.options.similarity is not None:
                level = f"similarity {self.options.similarity:g}"
            by = "" if groups.method == "single" else f" of {groups.method} linkage"
            return [f"{counted(count, 'group')} at {level}{by}{noise}."]
        if groups.clustering:
            return [*self._by_evidence(groups.clustering, noise), *self._levels(groups.clustering)]
        size = groups.min_cluster_size
        lines = [f"{counted(count, 'cluster')} of at least {size} rows by HDBSCAN{noise}."]
        if count > 1 and groups.tendency and groups.tendency.rows_tested:
            lines.append(
                "The data are clustered: their widest gap is wider than in data without clusters."
                if groups.tendency.clustered
                else "The gap test does not confirm them, so they may be slices of one cloud."
            )
        return [*lines, *self._gap_test()]

    def _by_evidence(self, found: Clustering, noise: str) -> list[str]:
        count = found.n_clusters
        if count == 1 and not self.options.clusters:
            outliers = self.groups.outliers
            lead = f"{counted(len(outliers), 'outlier')}. Otherwise one" if outliers else "One"
            lines = [f"{lead} cluster{noise}: no group of rows stands apart. Gradients may exist."]
            if len(found.labels) < _FEW_ROWS:
                lines.append("With so few rows, even a wide gap could be chance: look at the tree.")
            return lines
        is_asked = self.options.clusters or self.options.detail is not None
        lines = [f"{counted(count, 'cluster')}{', as asked' if is_asked else ''}{noise}."]
        doubtful = [label for label, each in enumerate(found.evidence) if not each.significant]
        if self.noise > len(found.labels) / 2:
            lines.append("The clusters are dense spots in a cloud that does not fall into parts.")
        elif not doubtful:
            lines.append("Each stands further apart from its nearest than parts of one cloud do.")
        elif len(doubtful) < count:
            lines.append(
                f"{count - len(doubtful):,} stand apart from their nearest. The others "
                f"({listed(doubtful)}) may be slices of a larger cloud."
            )
        elif count > 1:
            lines.append("None stands apart from its nearest, so they may be slices of one cloud.")
        return lines

    def _levels(self, found: Clustering) -> list[str]:
        if len(found.levels) < 2:
            return []
        counts = [f"{number} ({labels.max() + 1:,})" for number, labels in enumerate(found.levels)]
        return [f"Levels for --detail, with their numbers of clusters: {listed(counts)}."]

    def separations(self, count: int) -> list[str]:
        """Say how far each of the first clusters is from its nearest other."""
        found = self.groups.clustering
        return [_separation(each) for each in found.evidence[:count]] if found else []

    def listed_rows(self, most: int) -> tuple[str, list[Outlier]]:
        """Give the outliers or, without any, the furthest rows, and a heading that says which."""
        remoteness, outliers = self.groups.remoteness, self.groups.outliers
        if outliers or remoteness is None:
            more = f", the furthest {most}" if len(outliers) > most else ""
            return f"{counted(len(outliers), 'outlier')}{more}", outliers[:most]
        return "The furthest rows, none far enough to be flagged", remoteness.furthest(_FURTHEST)

    def _gap_test(self) -> list[str]:
        tendency = self.groups.tendency
        return [f"Gap test: {tendency.summary() if tendency else 'not tested: it needs the rows'}."]

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        groups, columns = self.groups, {}
        if groups.remoteness:
            is_outlier = np.zeros(len(groups.labels), int)
            is_outlier[[outlier.row for outlier in groups.outliers]] = 1
            columns = {"outlier_score": groups.remoteness.scores, "is_outlier": is_outlier}
        if groups.is_core is not None:
            columns["is_core"] = groups.is_core.astype(int)
        return columns | {"cluster": groups.labels}

    def facts(self) -> dict[str, Any]:
        """Say it all for a program."""
        groups, used, tendency = self.groups, self.dataset.used, self.groups.tendency
        found = groups.clustering
        facts = self.dataset.facts(groups.tree.origin) | {
            "method": groups.method,
            "verdict": " ".join(self.verdict()),
            "height": groups.height and finite(groups.height),
            "clusters": len(self.sizes),
            "sizes": self.sizes.tolist(),
            "noise": self.noise,
            "alternatives": groups.alternatives,
            "levels": [int(labels.max()) + 1 for labels in found.levels] if found else [],
            "evidence": [
                each._asdict() | {"value": finite(each.value), "strength": finite(each.strength)}
                for each in (found.evidence if found else [])
            ],
            "representatives": used[self.representatives(None)].tolist(),
            "tree_length": finite(float(edge_heights(groups.tree.nodes).sum())),
            "outliers": [
                {
                    "row": int(used[o.row]),
                    "distance": finite(o.distance),
                    "columns": dict(o.columns),
                }
                for o in groups.outliers
            ],
            "tendency": tendency
            and {
                "clustered": tendency.clustered,
                "p_uniform": finite(tendency.p_uniform),
                "p_gaussian": finite(tendency.p_gaussian),
                "rows_tested": tendency.rows_tested,
            },
        }
        return facts | (self.survival.facts() if self.survival else {})


def _separation(evidence: Evidence) -> str:
    if evidence.nearest < 0:
        return ""
    how = (
        "well apart"
        if evidence.strength >= 2
        else "touching"
        if evidence.significant
        else "not apart"
    )
    return f"{evidence.nearest} ({how})"


def _in_words(found: list[Trait]) -> str:
    return ", ".join(
        f"{'high' if shift > 0 else 'low'} {name} ({shift:+.1f} sd)" for name, shift in found
    )
