"""Fill the missing values in rows from the rows that resemble them.

A mean would put all rows that lack one value on one plane, or midway between two groups, where
they would pass for a cluster. So each row borrows from a *donor*, one of the rows that are nearest
in the columns that it has. A regression then corrects the borrowed values for what the two rows
still differ in.
"""

from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags, Floats
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.progress import report
from mergetree.space.numbers import canonical_order, check_finite, is_sparse, read_with_missing

_DONORS, _AXES, _ROUNDS, _BATCH = 2000, 12, 6, 1024
_DRAWS = 6
_CHOICES = 24
"""If rows always took their nearest donor, the twins would make the density lumpy."""


def without_missing(data: Any, metric: str) -> tuple[Any, Flags | None]:
    """Fill the NaN in dense rows, and flag those cells. Other data come back as they are."""
    if metric in ("precomputed", "haversine", "gower", "callable") or is_sparse(data):
        return data, None
    if (found := read_with_missing(data)) is None:
        return data, None
    values, names = found
    is_missing = np.isnan(values)
    refuse_empty_rows(is_missing)
    whole = filled(values)
    return dict(zip(names, whole.T, strict=True)) if names else whole, is_missing


def refuse_empty_rows(is_missing: Flags) -> None:
    """Nothing places a row that has no values at all."""
    if is_missing.all(axis=1).any():
        row = int(is_missing.all(axis=1).argmax())
        raise InputError(f"All values in row {row} are missing (NaN). Drop that row.", row)


def filled(values: Floats) -> Floats:
    """Replace each NaN by a likely value. Equal rows are filled alike."""
    return Donors(values).fill(values)


class Donors:
    """A sample of known rows, in standard units, and how their columns go together."""

    def __init__(self, known: Floats, *, by_position: bool = False) -> None:
        """The columns are taken in an order that follows their content, unless by position."""
        is_missing = np.isnan(known)
        check_finite(np.where(is_missing, 0, known))
        if is_missing.all(axis=0).any():
            column = is_missing.all(axis=0).argmax()
            raise InputError(f"All values in column {column} are missing (NaN). Leave it out.")
        levels = np.sort(known, axis=0)
        self._order = np.arange(known.shape[1])
        if not by_position:
            self._order = canonical_order(np.ascontiguousarray(np.nan_to_num(levels.T, nan=np.inf)))
        known = known.take(self._order, axis=1)
        self._levels = levels.take(self._order, axis=1)
        self._counts = (~np.isnan(known)).sum(axis=0)
        self._size = np.fmax.reduce(np.abs(known)).clip(1e-300)
        sizes = self._levels / self._size
        logs = np.log(sizes.clip(1e-300))
        # In a long-tailed column, plain differences would see only the few largest values.
        self._is_logged = (sizes[0] > 0) & (_skewness(logs) < _skewness(sizes) / 2)
        shaped = np.where(self._is_logged, logs, sizes)
        self._centre, spread = np.nanmean(shaped, axis=0), np.nanstd(shaped, axis=0)
        self._spread = np.where(spread > 1e-14, spread, 1)
        order = canonical_order(np.nan_to_num(known, nan=np.inf))
        order = np.random.default_rng(0).permutation(order)
        sample = self._standard(known[order[:_DONORS]])
        self._lacks, self._rows = np.isnan(sample), np.nan_to_num(sample)
        with one_blas_thread():
            for _ in range(_ROUNDS):
                self._axes, self._noise = _factors(self._rows)
                self._rows = np.where(self._lacks, self._regressed(sample), sample)

    def fill(self, values: Floats) -> Floats:
        """Fill rows that have the known rows' columns."""
        values = values.take(self._order, axis=1)
        result, is_missing = values.copy(), np.isnan(values)
        partial = np.flatnonzero(is_missing.any(axis=1))
        with one_blas_thread():
            for start in range(0, len(partial), _BATCH):
                rows = partial[start : start + _BATCH]
                result[rows] = self._borrowed(self._standard(values[rows]), _chances(values[rows]))
                report("Filling missing values", start / len(partial))
        standard = self._standard(self._levels)
        for column in np.flatnonzero(is_missing.any(axis=0)):
            rows, count = is_missing[:, column], self._counts[column]
            known = standard[:count, column], self._levels[:count, column]
            result[rows, column] = _in_own_units(result[rows, column], *known)
        return np.where(is_missing, result, values).take(self._order.argsort(), axis=1)

    def _borrowed(self, rows: Floats, chances: Floats) -> Floats:
        distances, count = self._distances(rows), min(_CHOICES, len(self._rows))
        nearest = np.sort(distances.argpartition(count - 1)[:, :count])
        distances = np.take_along_axis(distances, nearest, 1)
        # A member of a small group must not borrow from beyond it.
        slack = self._noise * (~np.isnan(rows)).sum(axis=1, keepdims=True) / 4
        is_close = distances <= 2 * distances.min(axis=1, keepdims=True).clip(0) + slack
        places = is_close.cumsum(axis=1)
        drawn = []
        for chance in chances[:, -_DRAWS:].T:
            choice = (places > chance[:, None] * places[:, -1:]).argmax(axis=1)
            theirs = self._rows[nearest[np.arange(len(rows)), choice]]
            drawn.append((theirs + self._regressed(rows - theirs)) * np.isnan(rows))
        # Rows that share a donor would share its very values. So they scatter about the point
        # halfway to a like donor, by as much as keeps the variance.
        steps = np.array(drawn[1:]) - drawn[0]
        lengths = (steps**2).sum(axis=2)
        step = steps[np.where(lengths > 0, lengths, np.inf).argmin(axis=0), np.arange(len(rows))]
        return drawn[0] + step / 2 * (1 + np.sqrt(3) * (2 * chances[:, :-_DRAWS] - 1))

    def _standard(self, values: Floats) -> Floats:
        sizes = values / self._size
        shaped = np.where(self._is_logged, np.log(sizes.clip(1e-300)), sizes)
        return ((shaped - self._centre) / self._spread).clip(-1e6, 1e6)

    def _distances(self, rows: Floats) -> Floats:
        """Square the distances. To lack what a row needs is as bad as chance."""
        has, lacks = ~np.isnan(rows), self._lacks
        needs = ~has * (2 * has.sum(axis=1) / (~has).sum(axis=1))[:, None]
        ours = np.hstack([has, -2 * np.nan_to_num(rows), needs])
        theirs = np.hstack([self._rows**2 + self._noise * lacks, self._rows, lacks])
        return (ours @ theirs.T + np.nansum(rows**2, axis=1, keepdims=True)).astype(np.float32)

    def _regressed(self, rows: Floats) -> Floats:
        """Predict all columns from those that each row has."""
        axes, rank = self._axes, self._axes.shape[1]
        products = ~np.isnan(rows) @ (axes[:, :, None] * axes[:, None]).reshape(len(axes), -1)
        systems = products.reshape(len(rows), rank, rank) + self._noise * np.eye(rank)
        return np.linalg.solve(systems, (np.nan_to_num(rows) @ axes)[..., None])[..., 0] @ axes.T


def _chances(rows: Floats) -> Floats:
    """Draw a number below 1 for each column and each draw, seeded by the row's own content."""
    seeds = _scrambled((np.nan_to_num(rows) + 0.0).view(np.uint64)).sum(axis=1, keepdims=True)
    return (_scrambled(seeds + np.arange(rows.shape[1] + _DRAWS, dtype=np.uint64)) >> 11) / 2.0**53


def _scrambled(words: Array) -> Array:
    for _ in range(3):
        words = (words ^ (words >> 31)) * np.uint64(0x9E3779B97F4A7C15)
    return words


def _in_own_units(wanted: Floats, standard: Floats, levels: Floats) -> Floats:
    """Stay within the column's range. If it is rounded, as ratings are, take one of its values."""
    if 2 * np.count_nonzero(np.diff(levels)) > len(levels):
        return np.interp(wanted, standard, levels)
    return levels[np.searchsorted((standard[1:] + standard[:-1]) / 2, wanted)]


def _skewness(columns: Floats) -> Floats:
    centred = columns - np.nanmean(columns, axis=0)
    return np.abs(np.nanmean(centred**3, axis=0)) / np.nanstd(columns, axis=0).clip(1e-100) ** 3


def _factors(rows: Floats) -> tuple[Floats, float]:
    """Fit probabilistic principal components: a few axes, and equal noise in all columns."""
    (n, d), rank = rows.shape, min(_AXES, rows.shape[1] - 1, len(rows) // 8)
    variances, vectors = np.linalg.eigh((rows.T @ rows if d <= n else rows @ rows.T) / n)
    leading, vectors = variances[::-1][:rank].clip(1e-12), vectors[:, ::-1][:, :rank]
    vectors = vectors if d <= n else rows.T @ vectors / np.sqrt(n * leading)
    noise = max(float(variances.sum() - leading.sum()) / (d - rank), 0.01)
    return vectors * np.sqrt((leading - noise).clip(0)), noise
