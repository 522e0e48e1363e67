"""From the branches that some splits leave to a label for each row."""

from dataclasses import dataclass, field

import numpy as np

from mergetree.auto.pieces import touching_pairs
from mergetree.auto.population import Population
from mergetree.hierarchy.cuts import compact
from mergetree.neighbours.graph import summed_edges
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.spanning.flooding import flood


@dataclass
class Seeder:
    """The population's pieces. Which of them touch is worked out once, if it is needed."""

    population: Population
    pieces: Indices
    _pairs: Indices | None = field(default=None, init=False)

    def labels(self, seeds: Indices, pool: Pool) -> Indices:
        """Label the rows by their pieces. One without a seed joins the closest that has one."""
        if seeds.min() < 0:
            if self._pairs is None:
                links = summed_edges(self.population.graph, self.pieces, pool)
                self._pairs = touching_pairs(links, np.bincount(self.pieces), None)
            seeds = flood(self._pairs, seeds).clip(0)
        return compact(seeds[self.pieces])
