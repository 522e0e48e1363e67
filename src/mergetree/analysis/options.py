"""The commands' own options. Importing this needs neither NumPy nor Numba."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

ColumnWeights: TypeAlias = str | Mapping[str, float] | None


@dataclass(frozen=True)
class Grouping:
    """How ``cluster`` chooses its groups. ``mergetree.analyze`` describes each option."""

    height: float | None = None
    similarity: float | None = None
    clusters: int | None = None
    detail: int | None = None
    method: str | None = None
    min_cluster_size: int | None = None
    bandwidth: float | None = None
    resamples: int | None = None
    adapt: bool | None = None
    within: int | None = None
    column_weights: ColumnWeights = None
    eps: float | None = None
    exact: bool | None = None

    @property
    def has_cut(self) -> bool:
        """Whether the user said how many groups to make, or where to cut."""
        return {self.height, self.similarity, self.clusters, self.eps} != {None}


@dataclass(frozen=True)
class Dask:
    """Where to build the tree, if not in this process."""

    scheduler: str | None = None
    workers: int | None = None

    def __bool__(self) -> bool:
        return self.scheduler is not None or self.workers is not None
