"""Whether there are clusters at all: the tree's edges against those of data that have none."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.hierarchy.tree import cluster_tree
from mergetree.runtime.arrays import Flags, Floats
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import repeats, seed_of
from mergetree.runtime.progress import listening, report
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.order import content_order
from mergetree.space.points import Points
from mergetree.space.rounding import unrounded
from mergetree.spanning.exact import span_space
from mergetree.spanning.tree import SpanningTree

MOST_ROWS, FEWEST_ROWS = 600, 8
_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Reference:
    """The data against samples of one null: their mean edges by rank, and Monte Carlo p-values."""

    edges: Floats
    p_gap: float
    p_length: float
    index: float
    """1 - the data's mean edge / the null's. It measures unevenness, not clusters."""


@dataclass(frozen=True, eq=False)
class Tendency:
    """A test of the widest gap between two groups that each hold a tenth of the rows.

    Attributes
    ----------
    gap
        The height of that merge, in mean edges.
    edges
        The ascending edges of the Euclidean tree of the ``rows_tested`` rows, a sample if many.
    uniform, gaussian
        The nulls: uniform in the data's box, and one Gaussian with their covariance. None if the
        data were not tested.
    p_curve
        The chance of so wide a gap among rows that lie evenly along a curve as long as the tree.
    """

    rows: int
    rows_tested: int
    gap: float
    edges: Floats
    uniform: Reference | None
    gaussian: Reference | None
    p_curve: float = math.nan
    why_untested: str = ""

    @property
    def p_uniform(self) -> float:
        """The chance of so wide a gap in uniform data. NaN if not tested."""
        return self.uniform.p_gap if self.uniform else math.nan

    @property
    def p_gaussian(self) -> float:
        """The chance of so wide a gap in one Gaussian. NaN if not tested."""
        return self.gaussian.p_gap if self.gaussian else math.nan

    @property
    def clustered(self) -> bool | None:
        """Whether p is at most 0.05 against all three nulls. None if not tested."""
        largest = max(self.p_uniform, self.p_gaussian, self.p_curve)
        return largest <= _LEVEL if self.rows_tested else None

    def __repr__(self) -> str:
        return f"Tendency({self.summary()})"

    def summary(self) -> str:
        """Say it in words."""
        if self.why_untested:
            return f"not tested: {self.why_untested}"
        sample = ""
        if self.rows_tested < self.rows:
            sample = f", on a sample of {self.rows_tested:,} rows"
        return (
            f"p = {self.p_uniform:.2g} against uniform data, p = {self.p_gaussian:.2g} against "
            f"one Gaussian and p = {max(self.p_curve, 0.01):.2g} against a curve{sample}"
        )


def tendency(
    X: Any,
    random_state: int | None = 0,
    *,
    metric: Metric = "euclidean",
    scale: str | None = None,
    n_references: int = 99,
    n_jobs: int | None = None,
) -> Tendency:
    """Test whether the widest gap in the data is wider than in data without clusters.

    The nulls are fitted, so the p-values are approximate. Distances are Euclidean, between unit
    vectors under cosine and haversine. Rounded values are first spread over their step.

    Parameters
    ----------
    X, metric, scale, n_jobs
        As in ``spanning_tree``.
    random_state, n_references
        The seed, and how many samples without clusters are drawn of each kind.

    Returns
    -------
    Tendency
        ``clustered`` (None if it could not be tested), the p-values ``p_uniform``, ``p_gaussian``
        and ``p_curve``, and a ``summary()`` in words.

    Examples
    --------
    >>> import mergetree as mt
    >>> found = mt.tendency([0, 1, 2, 3, 10, 11, 12, 13])
    >>> round(found.edges.mean() * 7), round(found.gap * 13)
    (13, 49)
    """
    count = repeats("n_references", n_references, 19)
    with Pool(n_jobs) as pool:
        return space_tendency(make_space(X, metric, scale, pool), seed_of(random_state), count)


def space_tendency(space: Space, seed: int = 0, count: int = 99) -> Tendency:
    """Test a space."""
    random = np.random.default_rng(seed)
    if not isinstance(space, Points) or space.origin.metric == "hamming":
        return _untested(space, "there are no coordinates")
    if not space.is_spatial:
        return _untested(space, "the values are too extreme")
    if len(space) < FEWEST_ROWS or not np.ptp(space.rows, axis=0).any():
        return _untested(space, f"it needs {FEWEST_ROWS} rows, not all equal")
    chosen = np.sort(random.choice(len(space), min(len(space), MOST_ROWS), replace=False))
    rows = unrounded(space.take(content_order(space)[chosen]), 0, random).rows
    centred = rows - rows.mean(axis=0)
    with Pool(1) as pool, one_blas_thread():
        axes, spreads, _ = np.linalg.svd(centred, full_matrices=False)
        spreads = spreads[spreads > 1e-9 * spreads[0]]
        n, shape = len(rows), (len(rows), len(spreads))
        box = _smaller_box(np.ptp(centred, axis=0), np.ptp(axes[:, : shape[1]], axis=0) * spreads)
        span = _span(rows, pool)
        edges, gap = _edges_and_gap(span)
        p_curve = _chance_on_a_curve(rows, span, gap)
        references: list[Reference] = []
        for draw in (
            lambda: random.random(shape) * box * (n + 1) / (n - 1),
            lambda: random.normal(size=shape) * spreads / math.sqrt(n - 1),
        ):
            drawn = []
            for number in range(count):
                drawn.append(_edges_and_gap(_span(draw(), pool)))
                report("Testing for gaps", (len(references) + number / count) / 2)
            references.append(_compare(edges, gap, drawn))
    return Tendency(len(space), n, gap, edges, references[0], references[1], p_curve)


def _untested(space: Space, why: str) -> Tendency:
    return Tendency(len(space), 0, math.nan, np.empty(0), None, None, why_untested=why)


def _smaller_box(own: Floats, principal: Floats) -> Floats:
    own = own[own > 0]
    is_own = len(own) == len(principal) and np.log(own).sum() <= np.log(principal).sum()
    return own if is_own else principal


def _span(rows: Floats, pool: Pool) -> SpanningTree:
    with listening(lambda stage, share_done: None):
        return span_space(make_space(rows, "euclidean", None, pool), 1, pool)


def _chance_on_a_curve(rows: Floats, span: SpanningTree, gap: float) -> float:
    """A chain has far wider chance gaps than a cloud. Among n even rows they are exponential."""
    from scipy.sparse import csgraph, csr_array  # Slow to import, and needed only here.

    n, mean = len(rows), float(span.weights.mean())
    graph = csr_array((span.weights + 1e-9 * mean, tuple(span.edges.T)), (n, n))
    start = int(csgraph.dijkstra(graph, False, 0).argmax())
    lengths, before = csgraph.dijkstra(graph, False, start, True)
    path = [int(lengths.argmax())]
    while path[-1] != start:
        path.append(int(before[path[-1]]))
    # The longest path zigzags, so it is measured in strides. Noise across it lengthens every edge.
    strides = rows[[*path[:: max(math.isqrt(len(path)), 3)], start]]
    length = float(np.linalg.norm(np.diff(strides, axis=0), axis=1).sum())
    along = mean * math.sqrt(max(gap**2 - 1, 0))
    return -math.expm1(-0.8 * n * math.exp(-along * n / length))


def _edges_and_gap(span: SpanningTree) -> tuple[Floats, float]:
    nodes = cluster_tree(span).nodes
    is_large = (nodes.size >= max(2, math.ceil(span.n_points / 10))) & (nodes.death < np.inf)
    splits = np.flatnonzero(np.bincount(nodes.parent[is_large]) >= 2)
    mean = float(span.weights.mean())
    return span.weights, float(nodes.birth[splits].max(initial=0)) / mean if mean else 0.0


def _compare(edges: Floats, gap: float, drawn: list[tuple[Floats, float]]) -> Reference:
    their_edges, gaps = (np.array(part) for part in zip(*drawn, strict=True))
    lengths = their_edges.mean(axis=1)
    p_gap, p_length = _p_value(gaps >= gap), _p_value(lengths <= edges.mean())
    index = float(1 - edges.mean() / lengths.mean())
    return Reference(their_edges.mean(axis=0), p_gap, p_length, index)


def _p_value(is_as_extreme: Flags) -> float:
    return (1 + int(is_as_extreme.sum())) / (len(is_as_extreme) + 1)
