"""Choose the rows and the bandwidth of the estimate."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mergetree.density.axes import base_bandwidths, resolution
from mergetree.density.bootstrap import Bootstrap
from mergetree.density.estimate import Estimate
from mergetree.density.graph import MAX_ROWS, GraphEstimate
from mergetree.density.grid import MAX_NODES, GridEstimate, fits_grid
from mergetree.density.peaks import Peaks
from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool

_GRID_DIMENSIONS = 3
# Each trial's factor on the bandwidth, its share of the chance to fail, and its fewest replicates.
# The shares add up to 1, which pays for choosing among the trials.
_TRIALS = ((1.0, 0.7, 999), (2.0, 0.1, 199), (0.5, 0.1, 199), (0.25, 0.1, 199))
_TRIMMED_SHARES = (0, 1e-4, 1e-3, 3e-3, 0.01, 0.02)


class BandwidthTrial(NamedTuple):
    """An estimate from some of the rows, and how many of its peaks are significant."""

    used: Indices
    peaks: Peaks
    bootstrap: Bootstrap
    significant: int


def best_trial(
    rows: Floats,
    weights: Floats | None,
    bandwidth: Floats | None,
    level: float,
    seed: int,
    n_jobs: int | None,
) -> BandwidthTrial:
    """Keep the first estimate with the most significant modes. The rows are in canonical order."""
    best = None
    with Pool(n_jobs) as pool, one_blas_thread():
        estimates = _on_grids if rows.shape[1] <= _GRID_DIMENSIONS else _on_graph
        candidates = estimates(rows, weights, bandwidth, np.random.default_rng(seed), pool)
        for number, (used, estimate, share, least) in enumerate(candidates):
            peaks, to_beat = Peaks(estimate), best.significant if best else 1
            bootstrap = Bootstrap(estimate, share * (1 - level), least, [seed, number, 1], n_jobs)
            needed = float(peaks.scores[to_beat:].max(initial=0))
            threshold = bootstrap.mode_threshold(needed)
            if best is None or threshold < needed:
                best = BandwidthTrial(used, peaks, bootstrap, int((peaks.scores > threshold).sum()))
    assert best is not None
    return best


Candidates = Iterator[tuple[Indices, Estimate, float, int]]


def _on_grids(
    rows: Floats,
    weights: Floats | None,
    given: Floats | None,
    random: np.random.Generator,
    pool: Pool,
) -> Candidates:
    base, steps = _bandwidth_and_steps(rows, given, 1)
    used = _central_rows(rows, base)
    rows = rows[used]
    columns = _ascending(rows)
    while not fits_grid(columns, base):
        if given is not None:
            raise InputError(
                f"At this bandwidth the grid needs more than {MAX_NODES:,} nodes. "
                "Give a larger one, or take logarithms of skewed columns."
            )
        base = 1.25 * base
    tried: list[Floats] = []
    trials = _TRIALS if given is None else [(1, 1, 999)]
    for factor, share, least in trials:
        bandwidth = np.maximum(factor * base, steps)
        if fits_grid(columns, bandwidth) and not any((bandwidth == old).all() for old in tried):
            tried.append(bandwidth)
            yield used, GridEstimate(rows, bandwidth, _of_mean_one(weights, used)), share, least


def _on_graph(
    rows: Floats,
    weights: Floats | None,
    given: Floats | None,
    random: np.random.Generator,
    pool: Pool,
) -> Candidates:
    used = np.sort(random.choice(len(rows), min(len(rows), MAX_ROWS), replace=False))
    bandwidth = _bandwidth_and_steps(rows[used], given, 2)[0]
    yield used, GraphEstimate(rows[used], bandwidth, _of_mean_one(weights, used), pool), 1, 999


def _of_mean_one(weights: Floats | None, used: Indices) -> Floats | None:
    return None if weights is None else weights[used] / weights[used].mean()


def _ascending(rows: Floats) -> list[Floats]:
    return [np.sort(column) for column in rows.T]


def _bandwidth_and_steps(
    rows: Floats, given: Floats | None, factor: float
) -> tuple[Floats, Floats]:
    columns = _ascending(rows)
    steps = np.array([resolution(column) for column in columns])
    wanted = factor * base_bandwidths(columns, steps) if given is None else given
    bandwidth = np.maximum(wanted, steps)
    if given is not None and (given < steps * (1 - 1e-9)).any():
        warnings.warn(
            "The bandwidth is raised to the spacing of the values, or their rounding would show "
            f"up as modes. It is now {bandwidth.round(12).tolist()}.",
            stacklevel=6,
        )
    if np.abs(np.log10(bandwidth)).max() > 90:
        raise InputError("A density at this scale overflows float64. Rescale the data first.")
    return bandwidth, steps


def _central_rows(rows: Floats, bandwidth: Floats) -> Indices:
    """Keep all rows or, where heavy tails would make the grid too large, all but the remotest."""
    remoteness = (np.abs(rows - np.median(rows, axis=0)) / bandwidth).max(axis=1)
    for share in _TRIMMED_SHARES:
        used = np.flatnonzero(remoteness <= np.quantile(remoteness, 1 - share, method="higher"))
        if fits_grid(_ascending(rows[used]), bandwidth):
            break
    return used
