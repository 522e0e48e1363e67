"""How the trees of two files differ, in words and figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.certificates.mismatch import least_mismatch
from mergetree.cli.dataset import Dataset
from mergetree.cli.terminal import finite, rounded_down
from mergetree.diagrams.bottleneck import Matching, bottleneck, bottleneck_matching
from mergetree.hierarchy.distortion import merge_distortion
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Array


@dataclass(frozen=True)
class Side:
    """One of the compared files."""

    title: str
    dataset: Dataset
    tree: ClusterTree
    row_names: Array
    is_named: bool

    def row(self, row: int) -> str:
        """Name one of the tree's points."""
        return repr(self.row_names[row]) if self.is_named else f"row {self.row_names[row]}"


@dataclass(frozen=True)
class Comparison:
    """How two files differ."""

    a: Side
    b: Side
    matching: Matching
    persistence: float
    distortion: tuple[float, str] | None

    @classmethod
    def of(cls, a: Side, b: Side) -> "Comparison":
        """Measure the differences."""
        matching = bottleneck_matching(a.tree.mergegram(), b.tree.mergegram())
        persistence = bottleneck(a.tree.persistence(), b.tree.persistence())
        return cls(a, b, matching, persistence, _distortion(a, b))

    def lines(self) -> list[str]:
        """Say it in words."""
        lines = [
            f"Mergegram distance {self.matching.value:.6g}, persistence distance "
            f"{self.persistence:.6g}, in {self.a.tree.mergegram().units} units."
        ]
        if cause := self._cause():
            lines.append(f"The cause: {cause}.")
        if mismatch := self._mismatch():
            clouds = "scaled clouds" if self.a.tree.origin.scaling else "clouds"
            clouds += " of logarithms" * bool(self.a.dataset.log_floors)
            lines.append(
                f"No rigid motion brings the two {clouds} closer than {rounded_down(mismatch, 4)} "
                "(Hausdorff distance). A small value would not show that they are close."
            )
        if self.distortion:
            value, pair = self.distortion
            by = "name" if self.a.is_named else "position"
            lines.append(
                f"If rows of the same {by} are the same items, the merge distortion is "
                f"{value:.6g}: the height at which {pair} merge differs by that."
            )
        return lines

    def facts(self) -> dict[str, Any]:
        """Say it for a program."""
        return {
            "files": [self.a.title, self.b.title],
            "mergegram_distance": finite(self.matching.value),
            "persistence_distance": finite(self.persistence),
            "cause": self._cause(),
            "hausdorff_at_least": self._mismatch(),
            "merge_distortion": self.distortion and finite(self.distortion[0]),
        }

    def _mismatch(self) -> float | None:
        return least_mismatch(self.a.tree, self.b.tree, self.matching.value)

    def _cause(self) -> str | None:
        if not self.matching.value or not self.matching.pair:
            return None
        dots = zip((self.a, self.b), self.matching.pair, strict=True)
        found = [_cluster_in_words(side, dot) for side, dot in dots if dot >= 0]
        return " is matched with ".join(found) + (" has no match" if len(found) == 1 else "")


def _cluster_in_words(side: Side, dot: int) -> str:
    tree = side.tree
    node, (birth, death) = mergegram_nodes(tree.nodes)[dot], tree.mergegram().dots[dot]
    size = tree.nodes.size[node]
    first = side.row(tree.members(node).min())
    members = first if size == 1 else f"the cluster of {size:,} rows with {first}"
    return f"{members} in {side.title} (born {birth:.4g}, dies {death:.4g})"


def _distortion(a: Side, b: Side) -> tuple[float, str] | None:
    if a.is_named != b.is_named or len(a.row_names) != len(b.row_names):
        return None
    ours, theirs = np.argsort(a.row_names, kind="stable"), np.argsort(b.row_names, kind="stable")
    names = a.row_names[ours]
    if (names != b.row_names[theirs]).any() or (names[1:] == names[:-1]).any():
        return None
    value, pair = merge_distortion(a.tree, b.tree.renumbered(ours[theirs.argsort()]))
    return value, " and ".join(map(a.row, pair))
