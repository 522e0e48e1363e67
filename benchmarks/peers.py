"""The peers' exact spanning trees, on as many threads as ours."""

import quitefastmst

from mergetree.runtime.arrays import Floats
from mergetree.runtime.threads import thread_count


def quitefastmst_weights(X: Floats, min_samples: int = 1) -> Floats:
    """Its M does not count the row itself. It takes float64 as it is, and picks its engine."""
    quitefastmst.omp_set_num_threads(thread_count(None))
    return quitefastmst.mst_euclid(X, min_samples - 1)[0]
