"""Place new rows among clustered ones: a label, memberships, and how ordinary each is."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mergetree.auto.borders import Discriminant
from mergetree.hierarchy.cuts import NOISE
from mergetree.neighbours.graph import group_means
from mergetree.neighbours.places import principal_components
from mergetree.neighbours.thresholds import AXES, NEIGHBOURS, least_size
from mergetree.placing.centres import Centres, centres_of
from mergetree.placing.overlap import MOST_CLUSTERS, Mixture, softmax
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.rowwise import by_parts
from mergetree.runtime.threads import Pool
from mergetree.space.filling import Donors, refuse_empty_rows
from mergetree.space.metrics import Metric, make_space, spatial_rows
from mergetree.space.mixed import Mixed, mixed_like
from mergetree.space.numbers import canonical_order, is_sparse
from mergetree.space.scaling import Scaling
from mergetree.spanning.queries import Index, Near, least_entries, taken

CONTAMINATION = 0.02
_VOTERS, _SAMPLE = 7, 4000
_CLEARLY = 0.02
"""The share of the known rows that centres must place better, to be worth their time."""


class Placement(NamedTuple):
    """For each new row: its label, its distance from the known rows, and what led to those."""

    labels: Indices
    remoteness: Floats
    rows: Any
    near: Near


class Memberships(NamedTuple):
    """Each row's shares in the clusters that it could be in. A place that is not used has -1."""

    clusters: Indices
    shares: Floats
    n_clusters: int

    def table(self) -> Floats:
        """Give a column for each cluster."""
        table = np.zeros((len(self.shares), self.n_clusters + 1))
        np.put_along_axis(table, self.clusters, self.shares, axis=1)
        return table[:, :-1]


class _Sample(NamedTuple):
    """Some of the distinct known rows, and their neighbours among the others."""

    near: Near
    rows: Indices


@dataclass(frozen=True, eq=False)
class Placer:
    """The known rows and their labels. What it needs beyond those is worked out on first use."""

    known: Any
    """Rows as they were given, gaps included. For given distances, the known rows' ``Near``."""
    labels: Indices
    metric: Metric
    scaling: Scaling | None
    contamination: float = CONTAMINATION
    """The share of new rows from the same source that is to be refused."""
    reach: Floats | None = None
    """If given, a new row takes the label of its nearest, if it is within that row's reach."""
    leaders: Indices | None = None
    """If given, only these rows pass their label on to a new row."""
    n_jobs: int | None = None
    is_adapted: bool = False
    """Whether the fit weighed the columns. Then the neighbours' votes are weighed likewise."""
    fills_by_position: bool = False
    """Whether filling hangs on the order of the columns, as in models of format 1."""
    is_compact: bool = False
    """Whether the groups are those of k-means. Then a new row goes to the nearest centre."""
    box: tuple[float, ...] | None = None
    tries_centres: bool = True
    """Whether centres may take the place of the vote. Models that were saved without it vote."""
    is_approximate: bool = False
    """Whether the neighbours of new rows may be approximate, as the fit's were."""

    def place(self, new: Any, pool: Pool) -> Placement:
        """Label new rows by their neighbours' vote. A known row keeps its label."""
        return self._placed(self.measurable(new), pool)

    def predict(self, new: Any, pool: Pool) -> Indices:
        """Give the labels that ``place`` does. Only rows that may be in doubt get a full search."""
        rows, rough = self.measurable(new), None
        if self.reach is None and not isinstance(self.known, Near):
            rough = self._index.nearest_for_a_vote(rows, self._listed, self.labels, _VOTERS, pool)
        if rough is None:
            return self._placed(rows, pool).labels
        near, is_unanimous = rough
        unsure = np.flatnonzero(~is_unanimous | (self._remoteness(near) > self.bar))
        if len(unsure):
            near.rows[unsure], near.distances[unsure] = self._nearest(rows[unsure], pool)
        return self._placed(rows, pool, near).labels

    def own_memberships(self, pool: Pool) -> Floats:
        """Give the known rows' memberships."""
        if isinstance(self.known, Near):
            raise AttributeError("The distances were not kept. Give them to predict_proba.")
        return self.memberships(self._placed(self._rows, pool), pool).table()

    def _placed(self, rows: Any, pool: Pool, near: Near | None = None) -> Placement:
        near = near or self._nearest(rows, pool)
        remoteness, first, gap = self._remoteness(near), near.rows[:, 0], near.distances[:, 0]
        # Filling the same gaps again can differ by rounding.
        is_known = gap <= 1e-9 * np.where(remoteness < np.inf, remoteness, 0)
        if isinstance(rows, Mixed):  # A row with gaps is at distance 0 from many that differ.
            twins = np.array([self._row_of_key.get(key, -1) for key in _keys(rows)])
            first, is_known = np.where(twins < 0, first, twins), twins >= 0
        if self.reach is not None:
            if self.leaders is not None:
                leading = self._nearest_members(Placement(first, remoteness, rows, near), pool)
                first = np.where(is_known, first, leading.rows[:, 0])
                gap = np.where(is_known, 0, leading.distances[:, 0])
            is_near = (gap <= self.reach[first]) & (gap < np.inf)
            return Placement(np.where(is_near, self.labels[first], NOISE), remoteness, rows, near)
        if self.is_compact and not isinstance(self.known, Near) and self._index.points:
            labels = self._means.nearest(self._points(rows, pool), 1, pool).rows[:, 0]
        elif self._centres is not None:
            labels = self._centres.nearest(rows, pool)
        else:
            labels = self._voted(rows, near)
        labels[(remoteness > self.bar) | (gap == np.inf)] = NOISE
        return Placement(np.where(is_known, self.labels[first], labels), remoteness, rows, near)

    def _voted(self, rows: Any, near: Near) -> Indices:
        theirs = self.labels[near.rows[:, :_VOTERS]]
        labels, split = theirs[:, 0].copy(), np.flatnonzero((theirs != theirs[:, :1]).any(axis=1))
        if not len(split):
            return labels
        theirs, weights = theirs[split], _weights(near.distances[split, :_VOTERS])
        votes = [(weights * (theirs == theirs[:, [k]])).sum(axis=1) for k in range(theirs.shape[1])]
        scores = np.transpose(votes)
        if self.is_adapted:
            scores = np.log(scores.clip(1e-300)) + self._log_likelihoods(rows[split], theirs)
        labels[split] = theirs[np.arange(len(theirs)), scores.argmax(axis=1)]
        return labels

    @cached_property
    def _centres(self) -> Centres | None:
        """The centres, if they place the known rows clearly better than their neighbours do.

        In many columns, a vote favours the large and central groups, whose rows are near to all.
        """
        has_centres = not (isinstance(self.known, Near) or self.box or self.labels.min() < 0)
        if not (has_centres and self.tries_centres):
            return None
        near, sample = self._sample
        labels = self.labels[sample]
        if not 1 < len(np.unique(labels)) == self.labels.max() + 1 <= MOST_CLUSTERS:
            return None
        members = taken(self._rows, sample)
        enough = (self._voted(members, near) == labels).mean() + _CLEARLY
        if enough >= 1:
            return None
        with Pool(self.n_jobs, serial=callable(self.metric)) as pool:
            centres = centres_of(members, labels, self.metric, pool)
        return centres if centres.agreement > enough else None

    @cached_property
    def _means(self) -> Index:
        with Pool(self.n_jobs) as pool:
            points = self._points(self._rows, pool)
            assert points is not None
            return Index(group_means(points, self.labels), "euclidean", pool)

    def _log_likelihoods(self, rows: Any, labels: Indices) -> Floats:
        """Score each row under each of its labels, as the fit scored the rows on a border."""
        discriminant, centre, axes = self._discriminant
        points = (np.asarray(rows.toarray() if is_sparse(rows) else rows, float) - centre) @ axes
        listed = np.arange(len(labels)).repeat(labels.shape[1])
        return discriminant.log_likelihoods(points, listed, labels.ravel() + 1).reshape(
            labels.shape
        )

    @cached_property
    def _discriminant(self) -> tuple[Discriminant, Floats, Floats]:
        points = np.asarray(self._rows, float)
        sample = points[sample_of(len(points))]
        centre = np.median(sample, axis=0)
        with Pool(self.n_jobs) as pool, one_blas_thread():
            axes = (sample - sample.mean(axis=0)).T @ principal_components(sample, AXES)
            axes /= np.linalg.norm(axes, axis=0).clip(1e-300)
            places = np.empty((len(points), axes.shape[1]))
            by_parts(lambda part: (points[part] - centre) @ axes, places, pool, points.shape[1])
            return Discriminant(places, self.labels + 1, pool), centre, axes

    def memberships(self, placed: Placement, pool: Pool) -> Memberships:
        """Share each row among the clusters. One that fits none has under a half in all."""
        count, n = int(self.labels.max()) + 1, len(placed.labels)
        if not count:
            return Memberships(np.zeros((n, 0), np.intp), np.zeros((n, 0)), 0)
        near = self._nearest_members(placed, pool)
        theirs, weights = self.labels[near.rows[:, :_VOTERS]], _weights(near.distances[:, :_VOTERS])
        clusters = _candidates(placed.labels, theirs, count)
        votes = np.zeros(clusters.shape)
        for voter in range(theirs.shape[1]):
            votes += weights[:, [voter]] * (theirs[:, [voter]] == clusters)
        is_refused, everyone = placed.labels == NOISE, np.arange(n)
        best = np.where(is_refused[:, None], votes, clusters == placed.labels[:, None]).argmax(
            axis=1
        )
        scores = np.log(votes.clip(1e-300) / votes[everyone, best, None].clip(1e-300))
        scores[clusters == NOISE] = -np.inf
        if self._mixture and (points := self._points(placed.rows, pool)) is not None:
            odds = self._mixture.log_densities(points.clip(-1e100, 1e100))
            odds = odds - odds[everyone, best, None]
            scores = np.where(self._mixture.overlaps[best], odds, scores)
        scores = scores.clip(max=-1e-6)
        scores[everyone, best] = 0
        shares = softmax(scores) * (1 - 1e-12)
        shares[shares < 1e-200] = 0
        with np.errstate(invalid="ignore", divide="ignore"):
            nearness = np.nan_to_num(self._usual / self._remoteness(near), nan=0).clip(max=1)
        totals = np.where(is_refused, 0.499 * nearness * votes.any(axis=1), 1)
        return Memberships(clusters, shares * totals[:, None], count)

    @cached_property
    def bar(self) -> float:
        """The remoteness beyond which a row is refused: a quantile of the known rows' own."""
        if not self.contamination or not len(self._sample.rows):
            return math.inf
        ordered = np.sort(self._remoteness(self._sample.near))
        rank = math.ceil((len(ordered) + 1) * (1 - self.contamination))
        # Among too few rows, the furthest is not far enough for so small a share.
        return float(ordered[min(rank, len(ordered)) - 1] * (1 if rank <= len(ordered) else 1.5))

    @cached_property
    def _usual(self) -> float:
        near, sample = self._sample
        return float(np.median(self._remoteness(near))) if len(sample) else 0.0

    def _remoteness(self, near: Near) -> Floats:
        return near.distances[:, : self._averaged].mean(axis=1)

    @cached_property
    def _averaged(self) -> int:
        """How many neighbours make the remoteness. The smallest cluster must have that many."""
        labels = self.labels if isinstance(self.known, Near) else self.labels[self._index.distinct]
        smallest = np.bincount(labels + 1)[1:].min(initial=len(labels))
        most = min(int(smallest) - 1, NEIGHBOURS, math.isqrt(len(labels)))
        return max(most, least_size(len(labels)) - 1, 1)

    @property
    def _listed(self) -> int:
        return max(self._averaged, _VOTERS if self.reach is None else 1)

    @cached_property
    def _sample(self) -> _Sample:
        if isinstance(self.known, Near):
            return _Sample(self.known, sample_of(len(self.labels))[: len(self.known.rows)])
        rows, distinct = self._rows, self._index.distinct
        if isinstance(rows, np.ndarray):
            own = rows if len(distinct) == len(rows) else rows[distinct]
            distinct = distinct[canonical_order(np.ascontiguousarray(own))]
        sample = distinct[sample_of(len(distinct))]
        with Pool(self.n_jobs, serial=callable(self.metric)) as pool:
            near = self._index.nearest(taken(rows, sample), max(self._listed, _VOTERS) + 1, pool)
        if len(sample) == 1:  # A lone row has no neighbour to be measured by.
            sample = sample[:0]
        return _Sample(Near(near.rows[:, 1:], near.distances[:, 1:]), sample)

    @cached_property
    def _rows(self) -> Any:
        return self.known if isinstance(self.known, Mixed) else self.measurable(self.known)

    @cached_property
    def _row_of_key(self) -> dict[bytes, int]:
        return {key: row for row, key in reversed([*enumerate(_keys(self.known))])}

    @cached_property
    def _donors(self) -> Donors:
        return Donors(np.asarray(self.known, float), by_position=self.fills_by_position)

    @cached_property
    def _index(self) -> Index:
        with Pool(self.n_jobs) as pool:
            return Index(
                self._rows, self.metric, pool, self.box, is_approximate=self.is_approximate
            )

    @cached_property
    def _members(self) -> tuple[Index, Indices]:
        members = np.flatnonzero(self.labels != NOISE) if self.leaders is None else self.leaders
        with Pool(self.n_jobs) as pool:
            rows, is_approximate = taken(self._rows, members), self.is_approximate
            return Index(rows, self.metric, pool, self.box, is_approximate=is_approximate), members

    @cached_property
    def _mixture(self) -> Mixture | None:
        count = int(self.labels.max()) + 1
        if isinstance(self.known, Near) or not 1 < count <= MOST_CLUSTERS or not self._index.points:
            return None
        near, sample = self._sample
        labels, theirs = self.labels[sample], self.labels[near.rows[:, :_VOTERS]]
        touch = np.eye(count + 1, dtype=np.bool_)
        touch[labels[:, None], theirs] = touch[theirs, labels[:, None]] = True
        # HDBSCAN leaves the border between two clusters as noise.
        touch |= touch[-1] & touch[-1, :, None]
        members, touch = sample[labels != NOISE], touch[:-1, :-1]
        if touch.sum() == count or len(members) <= count:
            return None
        with Pool(1) as pool, one_blas_thread():
            points = self._points(self._rows[members], pool)
            return None if points is None else Mixture(points, self.labels[members], touch)

    def _points(self, rows: Any, pool: Pool) -> Floats | None:
        dense = rows.toarray() if is_sparse(rows) else rows
        return spatial_rows(make_space(dense, self.metric, None, pool))

    def measurable(self, rows: Any) -> Any:
        """Code, fill and scale rows as the known ones were."""
        if isinstance(self.known, Mixed):
            return mixed_like(rows, self.known)
        if isinstance(self.known, Near) or (is_sparse(rows) and not self.scaling):
            return rows
        rows = rows.toarray() if is_sparse(rows) else rows
        if rows.dtype.kind == "f" and np.isnan(rows.min()) and self._may_fill:
            refuse_empty_rows(np.isnan(rows))
            rows = self._donors.fill(rows.astype(float))
        return (rows - self.scaling.centre) / self.scaling.divisor if self.scaling else rows

    @property
    def _may_fill(self) -> bool:
        return not (self.metric == "haversine" or callable(self.metric) or is_sparse(self.known))

    def _nearest(self, rows: Any, pool: Pool) -> Near:
        if isinstance(self.known, Near):
            return least_entries(rows, self._listed)
        return self._index.nearest(rows, self._listed, pool)

    def _nearest_members(self, placed: Placement, pool: Pool) -> Near:
        """Among noise, a row still has clusters that are nearer than others."""
        is_member: Flags = self.labels != NOISE
        if is_member.all() and self.reach is None:
            return placed.near
        if isinstance(self.known, Near):
            members = np.flatnonzero(is_member)
            near = least_entries(placed.rows[:, members], max(self._listed, _VOTERS))
        else:
            index, members = self._members
            near = index.nearest(placed.rows, max(self._listed, _VOTERS), pool)
        return near._replace(rows=members[near.rows])


def sample_of(n: int) -> Indices:
    """Choose the known rows on which the bar is measured."""
    return np.arange(0, n, n // _SAMPLE + 1)


def own_neighbours(distances: Any) -> Near:
    """Keep of a matrix of distances what a ``Placer`` needs: some rows' nearest other rows."""
    sample = sample_of(distances.shape[0])
    near = least_entries(distances[sample], NEIGHBOURS + 1)
    count = max(near.rows.shape[1] - 1, 1)
    others = np.argsort(near.rows == sample[:, None], kind="stable")[:, :count]
    rows = np.take_along_axis(near.rows, others, 1)
    return Near(rows, np.take_along_axis(near.distances, others, 1))


def _candidates(labels: Indices, voters: Indices, count: int) -> Indices:
    """List all clusters or, of too many for a mixture, a row's own and its voters', once each."""
    if count <= MOST_CLUSTERS:
        return np.broadcast_to(np.arange(count), (len(labels), count))
    clusters = np.sort(np.column_stack([labels, voters]))
    return np.where(np.diff(clusters, prepend=NOISE) > 0, clusters, NOISE)


def _keys(mixed: Mixed) -> list[bytes]:
    return [row.tobytes() for row in np.nan_to_num(mixed.rows, nan=np.inf, posinf=np.inf) + 0]


def _weights(distances: Floats) -> Floats:
    """Let a neighbour at twice the nearest one's distance count a quarter."""
    floor = np.where(distances < np.inf, distances, 0).max(axis=1, keepdims=True) / 8 + 1e-300
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(((distances[:, :1] + floor) / (distances + floor)) ** 2)
