"""Each engine gives the oracle's weights, to the bit where the oracle sums in the same order."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import mergetree as mt
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning.engines import exact_edges, tile_edges
from mergetree.spanning.exact import span_space
from mergetree.spanning.kdtree.engine import KdSearch
from mergetree.spanning.tiles import blocks, engine, integers, tilers
from mergetree.spanning.tiles.snapping import Frame
from mergetree.spanning.tiles.survey import Query, Survey
from tests import oracles
from tests.strategies import bit_rows, clouds, generators, with_min_samples

PLAIN = ["euclidean", "manhattan", "chebyshev"]


def kd_edges(*job):
    return KdSearch(*job).edges()


def small_tiles(*job):
    """Many blocks, so that small inputs reach the skipping of blocks and the later passes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "block_size", lambda space: 8)
        patch.setattr(engine, "_SPARE_NEIGHBOURS", 1)
        return tile_edges(*job)


def float_tiles(*job):
    """As on a processor without the integer filter."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tilers, "integers_pay", lambda columns: False)
        return small_tiles(*job)


TILES = [tile_edges, small_tiles, float_tiles]


def span_with(edges, X, metric="euclidean", min_samples=1):
    with Pool(2) as pool:
        return span_space(make_space(X, metric, None, pool), min_samples, pool, edges)


def check(edges, X, metric, min_samples, dense=None, **tolerance):
    D = oracles.distances(X if dense is None else dense, metric)
    span = span_with(edges, X, metric, min_samples)
    oracles.assert_minimal(span, oracles.reachability(D, min_samples), **tolerance)


@pytest.mark.parametrize("edges", [kd_edges, exact_edges, *TILES])
@pytest.mark.parametrize("metric", PLAIN)
@given(with_min_samples(clouds(rows=(1, 120), columns=(1, 20)), most=20))
def test_plain_metrics(edges, metric, case):
    check(edges, case[0], metric, case[1])


@pytest.mark.parametrize("edges", [kd_edges, exact_edges, *TILES])
@given(with_min_samples(clouds(columns=(2, 20))))
def test_cosine(edges, case):
    X, min_samples = case
    check(edges, X + (X == 0).all(axis=1, keepdims=True), "cosine", min_samples, atol=1e-14)


@pytest.mark.parametrize("edges", [kd_edges, *TILES])
@settings(max_examples=30)
@given(generators, st.sampled_from([1e-5, 15, 90]), st.sampled_from([0, 89.99]), st.integers(1, 4))
def test_haversine(edges, random, step, least, min_samples):
    places = np.round(random.uniform([least, -180], [90, 180], (40, 2)) / step) * step
    places[:, 0] = places[:, 0].clip(max=90) * random.choice([-1, 1], 40)
    check(edges, places, "haversine", min_samples, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("edges", [tile_edges, small_tiles])
@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
@given(with_min_samples(bit_rows()), st.booleans())
def test_bits(edges, metric, case, is_sparse):
    X, min_samples = case
    check(edges, sparse.csr_array(X) if is_sparse else X, metric, min_samples, dense=X)


@pytest.mark.parametrize("edges", [exact_edges, small_tiles])
@given(with_min_samples(clouds(columns=(1, 9))))
def test_hamming_on_other_values(edges, case):
    check(edges, case[0], "hamming", case[1])


@pytest.mark.parametrize("edges", [tile_edges, small_tiles])
@pytest.mark.parametrize("metric", [*PLAIN, "cosine"])
@settings(max_examples=30)
@given(with_min_samples(clouds(columns=(2, 30))), generators)
def test_sparse_rows_equal_dense_rows(edges, metric, case, random):
    X, min_samples = case
    X = X * (random.random(X.shape) < 0.3)
    X[:, 0] += metric == "cosine" and (X == 0).all(axis=1)
    span = span_with(edges, sparse.csr_array(X), metric, min_samples)
    assert span.weights.tolist() == mt.spanning_tree(X, metric, min_samples).weights.tolist()


def hard_for_the_filter(kind, random, n=700, d=40):
    noise = random.normal(size=(n, d))
    group = random.integers(6, size=n)
    return {
        "tight clusters far apart": noise[group] * 1e7 + noise * 1e-4,
        "near-duplicates": noise[random.integers(n // 4, size=n)] + noise * 1e-13,
        "all distances tied": np.eye(n // 2),
        "thousands of ties": (noise > 1.5).astype(float),
        "one huge outlier": np.vstack([noise, np.full(d, 1e30)]),
        "every scale": noise * 2.0 ** random.integers(-100, 100, (n, 1)),
        "far from the origin": noise + 1e12,
    }[kind]


@pytest.mark.parametrize("edges", TILES)
@pytest.mark.parametrize("min_samples", [1, 10])
@pytest.mark.parametrize(
    "kind",
    [
        "tight clusters far apart",
        "near-duplicates",
        "all distances tied",
        "thousands of ties",
        "one huge outlier",
        "every scale",
        "far from the origin",
    ],
)
def test_filter_stays_exact(edges, min_samples, kind):
    n = 700 if edges is tile_edges else 160
    check(edges, hard_for_the_filter(kind, np.random.default_rng(1), n), "euclidean", min_samples)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@given(clouds(rows=(2, 40), columns=(2, 50)), st.integers(-30, 30), st.sampled_from([0, 1e3, 1e9]))
def test_a_filter_never_overstates_a_distance(metric, X, exponent, offset):
    X = (X + offset + 0.125) * 2.0**exponent
    rows = np.arange(len(X))
    with Pool(1) as pool:
        space = make_space(X, metric, None, pool)
        *_, product, exact = tilers.tilers_for(space, blocks.exact_blocks(space, pool), pool)
    tile = product.hold(rows)(rows)
    scores = tile.values[:, rows] + (tile.other_offsets[:, None] + tile.held_offsets)
    truth = exact.least_distances(exact.hold(rows)(rows).values)[:, rows]
    assert (product.least_distances(np.maximum(scores, 0)) <= truth).all()


@pytest.mark.parametrize("min_samples", [1, 10])
@pytest.mark.parametrize("columns", [3, 12])
def test_engines_agree_to_the_bit_at_size(columns, min_samples):
    random = np.random.default_rng(columns)
    X = np.round(random.normal(size=(9000, columns)) + 8 * random.integers(3, size=(9000, 1)), 1)
    spans = [span_with(edges, X, "euclidean", min_samples) for edges in (kd_edges, tile_edges)]
    ours, theirs = (mt.cluster_tree(span).nodes for span in spans)
    assert np.array_equal(ours.parent, theirs.parent)
    assert np.array_equal(ours.birth, theirs.birth)


def test_many_edges_come_out_sorted():
    gaps = np.random.default_rng(0).integers(1, 5000, 150_000)
    X = np.random.default_rng(1).permutation(np.concatenate([[0], gaps.cumsum()]))
    span = mt.spanning_tree(X)
    assert np.array_equal(span.weights, np.sort(gaps))
    assert np.array_equal(span.weights, np.abs(np.subtract(*X[span.edges.T])))


def awkward_columns(random, columns, kind):
    X = random.normal(size=(400, 4)) @ random.normal(size=(4, columns))
    # Single large columns, and rows of one sign, come nearest to overflowing the sums.
    spiky = X * (random.random(X.shape) < 0.02) + X / 1e3
    return [X, np.sign(X) + X / 1e3, spiky, X**5, random.normal(size=X.shape)][kind]


@pytest.mark.parametrize("screen", ["int16", "zoomed bytes", "sieve"])
@settings(max_examples=25)
@given(generators, st.sampled_from([3, 50, 96, 200, 401]), st.integers(0, 4))
def test_a_screen_drops_no_pair_that_scores_low_enough(screen, random, columns, kind):
    if screen == "sieve" and not tilers.integers_pay(1):
        pytest.skip("needs AVX2")
    X, rows = awkward_columns(random, columns, kind), np.arange(400)
    query = Query(rows, 4, rows.astype(np.int32), np.zeros(400), np.full(400, np.inf), None)
    with Pool(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(integers, "has_vnni", lambda: screen == "zoomed bytes")
        space = make_space(X, "euclidean", None, pool)
        kind = tilers.ByteSieve if screen == "sieve" else tilers.IntegerFilter
        tiler = kind(space, Frame.of(space.rows), pool)
        survey = Survey(tiler, blocks.Blocks.unbounded(np.split(rows, [37, 120, 333])), query, pool)
        survey.visit_nearest()
        survey.visit_within(query.horizon, "")
    levels = tiler.snapped.levels.astype(np.int64)
    halves = (levels**2).sum(axis=1) // 2
    scores = (halves[:, None] + halves - levels @ levels.T).astype(np.float32)
    assert (tiler.least_distances(scores) <= oracles.distances(X, "euclidean")).all()
    np.fill_diagonal(scores, np.inf)
    assert np.array_equal(np.sort(survey.ranking.scores), np.sort(scores)[:, :4])


@given(generators, st.sampled_from([*PLAIN, "cosine"]), st.integers(2, 30), st.floats(0, 20))
def test_shadows_pass_by_no_row_that_is_near(random, metric, columns, apart):
    X = random.normal(size=(120, columns)) + apart * random.normal(size=(4, columns)).repeat(30, 0)
    with Pool(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "block_size", lambda space: 20)
        divided = blocks.exact_blocks(make_space(X, metric, None, pool), pool)
    to_first = oracles.distances(X, metric)[divided.members[0]].min(axis=0)
    others = np.arange(1, len(divided.members))
    for distance in np.quantile(to_first, [0.3, 0.5, 0.8]):
        kept = divided.shadows.near(0, others, np.full(len(others), distance))
        assert set(np.flatnonzero(to_first < distance)) <= {*kept, *divided.members[0]}
