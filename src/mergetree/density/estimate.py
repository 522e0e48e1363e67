"""What the search for modes asks of a kernel estimate."""

from typing import Protocol

import numpy as np

from mergetree.runtime.arrays import Floats, Indices


class Estimate(Protocol):
    """A density on the vertices of a graph."""

    bandwidth: Floats
    values: Floats
    vertex_of_row: Indices
    """For each row that went into the estimate, the nearest vertex."""
    kappa: float
    """Between vertices, the root of a saddle can be higher by this factor."""
    batch: int
    """How many replicates are best made together."""

    def forest(self) -> Indices:
        """List the edges of the maximum spanning forest, from the highest down."""

    def locations(self, vertices: Indices) -> Floats:
        """Give the coordinates of vertices."""

    def root_errors(self, generators: list[np.random.Generator]) -> Floats:
        """Resample with each generator, and give the least and greatest change of the root."""
