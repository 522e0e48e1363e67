"""How far the root of an estimate moves when the rows are drawn again."""

import math

import numpy as np

from mergetree.density.estimate import Estimate
from mergetree.runtime.arrays import Floats
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool

# A false mode needs its low error on the way to its high one, and for half of all ranges they
# lie the other way round. So a test of modes may use twice the rank. The "calibration"
# benchmark measures that it keeps its level.
_MODE_SLACK = 2


class Bootstrap:
    """Replicates, made when first needed. Each has its own seed, so threads change nothing.

    A bound is the r-th largest of B replicates, and fails with a chance of about r / (B + 1).
    """

    def __init__(
        self, estimate: Estimate, chance: float, least: int, seed: list[int], n_jobs: int | None
    ) -> None:
        self.estimate, self.seed, self.n_jobs = estimate, seed, n_jobs
        self.size = max(least, math.ceil(round(1 / chance, 6)) - 1)
        self.rank = math.floor(round(chance * (self.size + 1), 6))
        self._extremes: Floats = np.empty((0, 2))

    def mode_threshold(self, wanted_below: float = math.inf) -> float:
        """Find the root prominence above which a mode is significant.

        Once it is plain that this is not below the wanted value, a lower bound is returned.
        """
        rank = _MODE_SLACK * self.rank
        while True:
            reached = _largest(np.ptp(self._extremes, axis=1), rank)
            if reached >= wanted_below or len(self._extremes) == self.size:
                return reached
            self._extend()

    def spread(self) -> float:
        """Bound the range of the root's error, which is what a comparison of two heights needs."""
        return _largest(np.ptp(self._all(), axis=1), self.rank)

    def band(self) -> float:
        """Bound the size of the root's error."""
        return _largest(np.abs(self._all()).max(axis=1), self.rank)

    def _all(self) -> Floats:
        self.mode_threshold()
        return self._extremes

    def _extend(self) -> None:
        known, batch = self._extremes, self.estimate.batch

        def replicate(start: int) -> Floats:
            numbers = range(start, min(start + batch, self.size))
            generators = [np.random.default_rng([*self.seed, k]) for k in numbers]
            return self.estimate.root_errors(generators)

        with Pool(self.n_jobs) as pool, one_blas_thread():
            starts = range(len(known), self.size, batch)
            found = pool.map(replicate, starts[: pool.threads * (1 + len(known) // 128)])
        self._extremes = np.vstack([known, *found])
        report("Resampling", len(self._extremes) / self.size)


def _largest(values: Floats, rank: int) -> float:
    return float(np.sort(values)[-rank]) if len(values) >= rank else 0.0
