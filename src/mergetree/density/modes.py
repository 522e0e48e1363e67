"""The density tree of a sample, with error bars."""

import math
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from mergetree.density.axes import spread_coarse_columns
from mergetree.density.bootstrap import Bootstrap
from mergetree.density.grid import GridEstimate
from mergetree.density.ladder import BandwidthTrial, best_trial
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, number_groups
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.choices import seed_of
from mergetree.space.numbers import as_real, canonical_order, read_numbers, repeats_previous
from mergetree.space.weights import check_weights

_MOST_COPIES = 20_000_000


class Mode(NamedTuple):
    """A peak of the estimate. The highest has no saddle (-inf), and is always significant."""

    location: Floats
    peak: float
    saddle: float
    prominence: float
    significant: bool
    label: int
    """The label of its rows, or -1 if it is not significant."""
    vertex: int
    """Its point in the tree."""


class Merge(NamedTuple):
    """Where a significant mode meets a higher one, by their places in ``modes``."""

    modes: tuple[int, int]
    height: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class DensityFit:
    """The modes of a sample's density, smoothed at a bandwidth.

    With the confidence ``level``, that density has at least as many modes as are significant.
    It may have more. Above three dimensions, they are modes of the rows' neighbour graph.

    Attributes
    ----------
    tree
        The estimate's tree. Its points are the nodes of a grid, or the distinct rows.
    bandwidth
        The Gaussian kernel's deviation in each column, and 0 for a constant one.
    modes
        All peaks, the most clearly significant first.
    labels
        Each row's significant mode, numbered by descending size. A row of weight 0 has -1.
    rows_used
        How many rows the estimate rests on. The others take the label of the nearest.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> mt.density_tree(x).n_significant
    2
    """

    tree: ClusterTree
    bandwidth: Floats
    modes: tuple[Mode, ...]
    labels: Indices
    level: float
    rows_used: int
    bootstrap: Bootstrap = field(repr=False)

    def __repr__(self) -> str:
        return f"DensityFit(at least {self.n_significant} modes at level {self.level:g})"

    @property
    def n_significant(self) -> int:
        """The number of significant modes."""
        return sum(mode.significant for mode in self.modes)

    @property
    def is_on_grid(self) -> bool:
        """Whether the estimate is on a grid, rather than on a neighbour graph."""
        return isinstance(self.bootstrap.estimate, GridEstimate)

    @property
    def band(self) -> float:
        """How far the square root of the estimate may be off, anywhere."""
        return self.bootstrap.band()

    @property
    def merges(self) -> list[Merge]:
        """The merges of the significant modes, from the highest down."""
        significant = self.modes[: self.n_significant]
        vertices, peaks = np.array([(mode.vertex, mode.peak) for mode in significant]).T
        merges = []
        for number, mode in enumerate(significant[1:], 1):
            heights = self.tree.merge_height(mode.vertex, vertices.astype(int))
            pair = number, int(np.where(heights == mode.saddle, peaks, -1).argmax())
            merges.append(Merge(pair, mode.saddle, *self.merge_height(*pair)))
        return sorted(merges, key=lambda merge: -merge.height)

    def grid(self) -> tuple[list[Floats], Floats]:
        """Give the nodes along each column that varies, and the estimate on them."""
        estimate = self.bootstrap.estimate
        if not isinstance(estimate, GridEstimate):
            raise InputError("Above three dimensions the density has no grid. Draw its tree.")
        return estimate.nodes(), estimate.values.reshape(estimate.shape)

    def interval(self, density: Any) -> tuple[Any, Any]:
        """Bound the smoothed density's values or merge heights, given the estimate's."""
        root = np.sqrt(density)
        return np.maximum(root - self.band, 0) ** 2, (root + self.band) ** 2

    def merge_height(self, i: int, j: int) -> tuple[float, float]:
        """Bound the density at which modes i and j merge, as (low, high)."""
        low, high = self.interval(self._height(i, j))
        return float(low), float(high)

    def ordered(self, first: tuple[int, int], second: tuple[int, int]) -> bool:
        """Say whether it is established that the first two modes merge above the second two."""
        gap = math.sqrt(self._height(*first)) - math.sqrt(self._height(*second))
        return gap > self.bootstrap.spread()

    def _height(self, *modes: Any) -> float:
        if len(modes) != 2:
            raise InputError(f"Expected a pair of modes, not {modes}.")
        count = len(self.modes)
        for mode in modes:
            if not isinstance(mode, Integral) or mode not in range(count):
                raise InputError(f"There is no mode {mode}: modes are 0 to {count - 1}.")
        return self.tree.merge_height(*(self.modes[mode].vertex for mode in modes))


def density_tree(
    X: Any,
    bandwidth: Any = None,
    level: float = 0.95,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    *,
    sample_weight: Any = None,
) -> DensityFit:
    """Estimate the density of independent rows, and test its modes by the bootstrap.

    Parameters
    ----------
    X
        Rows of numbers. A flat array is one column.
    bandwidth
        One number, or one for each column, in the data's units. By default a few are tried.
    level
        The confidence of each statement, from 0.5 to 0.999.
    sample_weight
        Whole weights are counts: a row stands for that many independent observations, and the
        result is exactly that of so many copies. If any weight is not whole, they are sampling
        weights: they shape the density, and the rows alone are the evidence.
    random_state, n_jobs
        The seed of the bootstrap, and the number of threads.

    Returns
    -------
    DensityFit
        The modes, which of them are significant, and each row's label.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> fit = mt.density_tree(np.random.default_rng(0).normal([0, 8], 1, (200, 2)).ravel())
    >>> sorted(round(mode.location[0]) for mode in fit.modes if mode.significant)
    [0, 8]
    """
    rows, _, offset, _ = read_numbers(X, may_shift=True)
    if not isinstance(level, Real) or not 0.5 <= float(level) <= 0.999:
        raise InputError(f"level must be from 0.5 to 0.999, not {level!r}.")
    options = offset, bandwidth, level, seed_of(random_state), n_jobs
    if sample_weight is None:
        return _fit(rows, None, *options)
    weights = check_weights(sample_weight, len(rows))
    are_counts = bool((weights % 1 == 0).all())
    if are_counts and weights.sum() > max(_MOST_COPIES, len(rows)):
        raise InputError(
            f"Whole weights count observations, and these add up to {weights.sum():,.0f}, "
            f"beyond the limit of {_MOST_COPIES:,}. "
            "If they are sampling weights, divide them by their mean."
        )
    counts = weights.astype(np.intp) if are_counts else (weights > 0).astype(np.intp)
    fit = _fit(rows.repeat(counts, axis=0), None if are_counts else weights[weights > 0], *options)
    return replace(fit, labels=np.where(counts, fit.labels[counts.cumsum() - 1], NOISE))


def _fit(
    rows: Floats,
    weights: Floats | None,
    offset: Floats,
    bandwidth: Any,
    level: float,
    seed: int,
    n_jobs: int | None,
) -> DensityFit:
    varies = rows.min(axis=0) < rows.max(axis=0)
    if not varies.any():
        cause = "there is a single row" if len(rows) == 1 else "all rows are identical"
        raise InputError(f"A density needs rows that differ, but {cause}.")
    if np.abs(rows).max() > 1e300:
        raise InputError("Values beyond 1e300 would overflow. Rescale the data first.")
    order = canonical_order(rows if weights is None else np.column_stack([rows, weights]))
    widths = np.zeros(len(varies))
    given = None if bandwidth is None else _given_bandwidth(bandwidth, varies)
    ordered = rows[order][:, varies]
    smooth = spread_coarse_columns(ordered) if given is None else ordered
    ordered_weights = None if weights is None else weights[order]
    trial = best_trial(smooth, ordered_weights, given, level, seed, n_jobs)
    peaks = trial.peaks
    widths[varies] = peaks.estimate.bandwidth
    basins = np.empty(len(rows), np.intp)
    basins[order] = _alike_for_copies(ordered, smooth, _basins(trial, smooth))
    labels, label_of = number_groups(basins), np.full(len(peaks.vertices), -1)
    label_of[basins] = labels
    locations = np.tile(rows[0], (len(label_of), 1))
    locations[:, varies] = peaks.estimate.locations(peaks.vertices)
    modes = _modes(trial, locations + offset, label_of)
    return DensityFit(peaks.tree, widths, modes, labels, level, len(trial.used), trial.bootstrap)


def _given_bandwidth(bandwidth: Any, varies: Flags) -> Floats:
    given = np.ravel(as_real(bandwidth)).astype(float)
    if len(given) in (1, len(varies)):
        given = np.broadcast_to(given, len(varies))[varies]
        if ((given > 0) & (given < np.inf)).all():
            return given
    raise InputError(
        f"bandwidth must be a number above 0, or {len(varies)} of them, not {bandwidth!r}."
    )


def _basins(trial: BandwidthTrial, rows: Floats) -> Indices:
    if trial.significant == 1:
        return np.zeros(len(rows), int)
    basins = np.full(len(rows), -1)
    basins[trial.used] = trial.peaks.basins(trial.significant)
    is_stray = basins < 0
    if is_stray.any():
        from scipy.spatial import KDTree  # Slow to import, and seldom needed.

        scaled = (rows / trial.peaks.estimate.bandwidth).clip(-1e150, 1e150)
        nearest = KDTree(scaled[~is_stray], balanced_tree=False).query(scaled[is_stray])[1]
        basins[is_stray] = basins[~is_stray][nearest]
    return basins


def _alike_for_copies(ordered: Floats, smooth: Floats, basins: Indices) -> Indices:
    """Equal rows that were spread apart follow the one that moved least."""
    if smooth is ordered:
        return basins
    is_new = ~repeats_previous(ordered)
    group = is_new.cumsum() - 1
    return basins[np.lexsort((np.abs(smooth - ordered).sum(axis=1), group))[is_new][group]]


def _modes(trial: BandwidthTrial, locations: Floats, labels: Indices) -> tuple[Mode, ...]:
    peaks = trial.peaks
    heights, saddles = peaks.estimate.values[peaks.vertices].tolist(), peaks.saddles.tolist()
    return tuple(
        Mode(
            location=locations[k],
            peak=heights[k],
            saddle=saddles[k],
            prominence=heights[k] - saddles[k],
            significant=k < trial.significant,
            label=int(labels[k]),
            vertex=vertex,
        )
        for k, vertex in enumerate(peaks.vertices.tolist())
    )
