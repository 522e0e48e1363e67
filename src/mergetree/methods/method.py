"""What every method of clustering says of itself, and does."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.wording import distance_name
from mergetree.options.checks import in_force
from mergetree.options.table import Options
from mergetree.placing.placer import CONTAMINATION, Placer
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import counted
from mergetree.space.metrics import Metric, Space
from mergetree.space.mixed import Mixed
from mergetree.spanning.tree import SpanningTree

_LEAST_MEAN_SIZE = 300
"""Among smaller clusters, nearby blocks often miss all of a new row's own."""


class Method(ABC):
    """The defaults are those of a fixed rule, with no evidence, stability or certificates."""

    name: str
    needs: ClassVar[tuple[str, ...]] = ()
    """One of these options must be given."""
    takes: ClassVar[tuple[str, ...]] = ()
    """The other options of the stage ``some methods`` that apply to it."""
    implied_by: tuple[str, ...] = ()
    """The options that choose it where no method is named."""
    refuses: ClassVar[tuple[str, ...]] = ("weights", "scheduler", "workers")
    """Options of any other stage that it cannot serve."""
    has_certificates: ClassVar[bool] = False
    finds_outliers: ClassVar[bool] = False
    """Otherwise a far row is a group of its own."""
    seeks_density: ClassVar[bool] = False
    """Whether many copies of one value would be a cluster to it."""
    counts_rows: ClassVar[bool] = False
    """Whether any heap of enough rows is a cluster. It has no evidence, so gaps are tested for."""
    may_approximate: ClassVar[bool] = False
    """Whether approximate neighbours serve it, without a tree."""
    may_chain: ClassVar[bool] = False
    """Whether a string of close rows is enough to join distant ones."""
    is_random: ClassVar[bool] = False
    most_resampled_rows: int | None = None

    @abstractmethod
    def fit(self, problem: Problem, pool: Pool) -> Partition:
        """Cluster the rows."""

    def refit(self, found: Partition, part: Space, pool: Pool) -> Indices:
        """Make the same choice on a resample. Only a method that takes ``resamples`` does."""
        raise NotImplementedError

    def rule(self, found: Partition) -> str:
        """Finish the phrase "3 groups ..."."""
        return f"by the method {self.name}"

    def headline(self, found: Partition) -> list[str]:
        """Say what was found, in the verdict's first sentences."""
        return [f"{counted(found.n_clusters, 'group')} {self.rule(found)}."]

    def procedure(self, found: Partition) -> list[str]:
        """Say what was done, for the methods paragraph."""
        groups = counted(found.n_clusters, "cluster")
        return [self.tree_sentence(found), f"We formed {groups} {self.rule(found)}."]

    def tree_sentence(self, found: Partition) -> str:
        """Say how the hierarchy was built."""
        kind = "An approximate" if found.origin.kind == "short" else "The exact"
        tree = (
            "A hierarchy"
            if found.origin.kind in ("linkage", "field")
            else f"{kind} minimum spanning tree"
        )
        return f"{tree} was computed under {distance_name(found.origin)}."

    def hierarchy(self, problem: Problem, pool: Pool) -> SpanningTree | ClusterTree:
        """Build the tree that goes with its clusters."""
        return problem.tree(pool)

    def certified_height(self, found: Partition) -> float | None:
        """Give the height, if the user's own cut at it is what a certificate must cover."""
        return None if found.problem.options.clusters else found.height

    def dask_min_samples(self, options: Options) -> int:
        """Choose ``min_samples`` where only the tree of the rows can be had."""
        return 1

    def placer(self, found: Partition, known: Any, metric: Metric) -> Placer:
        """Give what places new rows among the clustered ones, which come before any scaling."""
        origin = known.origin if isinstance(known, Mixed) else found.origin
        are_large = len(found.labels) >= _LEAST_MEAN_SIZE * found.n_clusters
        return Placer(
            known,
            found.labels,
            metric,
            origin.scaling,
            contamination=CONTAMINATION if found.reach is None else 0.0,
            reach=found.reach,
            leaders=found.passing_on,
            is_adapted=found.is_adapted,
            is_compact=found.is_compact,
            box=origin.box or None,
            is_approximate=found.is_approximate and are_large,
        )

    def check(self, options: Options) -> None:
        """Refuse options that it lacks, or would ignore."""
        given = options.given("some methods")
        if self.needs and given.keys().isdisjoint(self.needs):
            choices = " or ".join(f"`{name}`" for name in self.needs)
            raise InputError(f"`method={self.name!r}` needs {choices}.")
        if options.resamples == 0:
            del given["resamples"]
        self._refuse([name for name in given if name not in self.needs + self.takes])
        if options.error is not None and not self.has_certificates:
            raise InputError(
                f"`method={self.name!r}` has no certificates, so `error` does not apply."
            )
        self.refuse_clashes(options)

    def refuse_clashes(self, options: Options) -> None:
        """Refuse the options that it cannot serve."""
        if options.box is not None and "box" in self.refuses:
            raise InputError(
                f"In a periodic `box`, `method={self.name!r}` cannot take means. Give `eps`, "
                "`height` or `min_cluster_size`."
            )
        self._refuse([name for name in self.refuses if name in in_force(options)])

    def _refuse(self, names: list[str]) -> None:
        if names:
            raise InputError(f"`{names[0]}` does not apply to `method={self.name!r}`.")
