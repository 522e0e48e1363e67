"""What a method is given."""

from dataclasses import dataclass, field, replace
from typing import Any

from mergetree.errors import needs_rows
from mergetree.hierarchy.tree import ClusterTree
from mergetree.neighbours.approximating import is_approximated
from mergetree.options.table import Options
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space
from mergetree.spanning.exact import Spanner, exact_span, weighted_span
from mergetree.spanning.short import quick_span, short_span
from mergetree.spanning.tree import SpanningTree


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows, or only their saved tree, with what was asked of them."""

    space: Space | None
    options: Options = field(default_factory=Options)
    weights: Floats | None = None
    spanner: Spanner = exact_span
    """What builds the tree: the exact or the short search, here or on Dask."""
    saved: SpanningTree | ClusterTree | None = None
    subjects: Indices | None = None
    """For each row, a number from 0 that the rows of one subject share."""
    quick_spanner: Spanner = quick_span
    """What takes the place of the exact search, where approximate neighbours will do."""

    @property
    def seed(self) -> int:
        """Of all random draws."""
        return self.options.seed or 0

    def rows_for(self, purpose: str) -> Space:
        """Give the rows, which a saved tree does not have."""
        if self.space is None:
            raise needs_rows(purpose)
        return self.space

    def tree(self, pool: Pool, min_samples: int = 1) -> SpanningTree | ClusterTree:
        """Build the spanning tree, with this ``min_samples`` unless the user gave one."""
        if self.saved is not None:
            return self.saved
        given = self.options.min_samples
        count = min_samples if given is None else given
        return weighted_span(self.spanner, self.rows_for("A tree"), count, self.weights, pool)

    def is_approximate(self, pool: Pool) -> bool:
        """Say whether approximate neighbours will do, where a method needs no exact height."""
        if self.space is None or self.spanner is short_span or pool.device is not None:
            return False
        return is_approximated(self.space, self.options.exact)

    def quickest(self, pool: Pool) -> "Problem":
        """Change to the approximate search, if that will do."""
        return replace(self, spanner=self.quick_spanner) if self.is_approximate(pool) else self

    def with_options(self, **options: Any) -> "Problem":
        """Change some options."""
        return replace(self, options=replace(self.options, **options))
