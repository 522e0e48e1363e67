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
from mergetree.clusters.outliers import Outlier
from mergetree.clusters.profiles import Trait, traits
from mergetree.clusters.representatives import representatives
from mergetree.hierarchy.cuts import NOISE, edge_heights
from mergetree.runtime.arrays import Array, Indices

_FEW_ROWS = 30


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
        """Say what was found, and what the test for gaps adds to that."""
        groups, count = self.groups, len(self.sizes)
        noise = f", and {counted(self.noise, 'row')} of noise (label -1)" if self.noise else ""
        if groups.height is not None:
            level = f"height {groups.height:g}{self._unit}"
            if self.options.similarity is not None:
                level = f"similarity {self.options.similarity:g}"
            by = "" if groups.method == "single" else f" of {groups.method} linkage"
            return [f"{counted(count, 'group')} at {level}{by}{noise}."]
        is_told, has_gap = (
            bool(self.options.clusters),
            groups.tendency.clustered if groups.tendency else None,
        )
        if groups.method == "auto" and count == 1 and not is_told and not self.noise:
            return [self._one_cluster(), *self._gap_test(), *self._alternatives()]
        how = ", as asked" if is_told else ""
        if groups.min_cluster_size:
            how = f" of at least {groups.min_cluster_size} rows by HDBSCAN"
        lines = [f"{counted(count, 'cluster')}{how}{noise}."]
        if groups.method == "auto" and self.noise > len(groups.labels) / 2:
            lines.append("The clusters are dense spots in a cloud that does not fall into parts.")
        elif count > 1 and has_gap is not None:
            lines.append(self._support(has_gap))
        return [*lines, *self._gap_test(), *self._alternatives()]

    def _one_cluster(self) -> str:
        outliers, tendency = self.groups.outliers, self.groups.tendency
        lead = f"{counted(len(outliers), 'outlier')}. Otherwise one" if outliers else "One"
        if tendency and tendency.clustered:
            return (
                f"{lead} cluster, but narrowly: no dip in density is clear enough for a split, "
                "though the widest gap is wider than chance usually makes it. Look at --clusters 2."
            )
        is_few = len(self.groups.labels) < _FEW_ROWS
        few = " With so few rows, even a wide gap could be chance: look at the tree." * is_few
        return f"{lead} cluster: no gaps found; gradients may exist.{few}"

    def _support(self, has_gap: bool) -> str:
        if has_gap:
            return (
                "The data are clustered: their widest gap is wider than in data without clusters."
            )
        if self.groups.method == "auto" and not self.options.clusters:
            return (
                "Dips in density set them apart. The gap test does not confirm that, but it sees "
                "only empty gaps between groups of a tenth of the rows or more."
            )
        return "The gap test does not confirm them, so they may be slices of one cloud."

    def _gap_test(self) -> list[str]:
        tendency = self.groups.tendency
        return [f"Gap test: {tendency.summary() if tendency else 'not tested: it needs the rows'}."]

    def _alternatives(self) -> list[str]:
        counts = self.groups.alternatives
        return (
            [f"Next best numbers of clusters, for --clusters: {listed(counts)}."] if counts else []
        )

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        groups, columns = self.groups, {}
        if groups.scores is not None:
            is_outlier = np.zeros(len(groups.labels), int)
            is_outlier[[outlier.row for outlier in groups.outliers]] = 1
            columns = {"outlier_score": groups.scores, "is_outlier": is_outlier}
        if groups.is_core is not None:
            columns["is_core"] = groups.is_core.astype(int)
        return columns | {"cluster": groups.labels}

    def facts(self) -> dict[str, Any]:
        """Say it all for a program."""
        groups, used, tendency = self.groups, self.dataset.used, self.groups.tendency
        facts = self.dataset.facts(groups.tree.origin) | {
            "method": groups.method,
            "verdict": " ".join(self.verdict()),
            "height": groups.height and finite(groups.height),
            "clusters": len(self.sizes),
            "sizes": self.sizes.tolist(),
            "noise": self.noise,
            "alternatives": groups.alternatives,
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


def _in_words(found: list[Trait]) -> str:
    return ", ".join(
        f"{'high' if shift > 0 else 'low'} {name} ({shift:+.1f} sd)" for name, shift in found
    )
