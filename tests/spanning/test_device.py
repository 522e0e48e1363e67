import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mergetree as mt
from mergetree.runtime.threads import Pool
from mergetree.space.points import make_points
from mergetree.spanning.device.halves import Halves
from tests import oracles

torch = pytest.importorskip("torch")
ranking = pytest.importorskip("mergetree.spanning.device.ranking")
pytestmark = pytest.mark.needs("torch")
CPU = torch.device("cpu")
KINDS = {
    "clouds": lambda X: X + 6 * (np.arange(len(X)) % 3)[:, None] * np.eye(1, X.shape[1]),
    "ties": lambda X: X.round(),
    "copies": lambda X: X[np.arange(len(X)) // 3],
    "offset": lambda X: X + 1e9,
    "tiny": lambda X: X * 1e-30,
    "outlier": lambda X: np.vstack([X[1:], 1e7 * X[:1]]),
    "far groups": lambda X: X + 1e5 * (np.arange(len(X)) % 4)[:, None],
}


def rows(kind, n=600, d=12, seed=0):
    return KINDS[kind](np.random.default_rng(seed).normal(size=(n, d)))


@pytest.fixture
def tiles(monkeypatch):
    """The shapes of the products that the device was asked for."""
    shapes, products = [], ranking.products

    def counting(left, right):
        assert left.dtype == right.dtype == torch.float16
        shapes.append((len(left), len(right)))
        return products(left, right)

    monkeypatch.setattr(ranking, "products", counting)
    return shapes


@pytest.mark.parametrize("free", [2**30, 30_000])
@pytest.mark.parametrize("min_samples", [1, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_the_weights_are_the_same_to_the_bit(kind, min_samples, free, tiles, monkeypatch):
    monkeypatch.setattr(ranking, "free_bytes", lambda _: free)
    X = rows(kind)
    span = mt.spanning_tree(X, min_samples=min_samples, device=CPU)
    assert np.array_equal(span.weights, mt.spanning_tree(X, min_samples=min_samples).weights)
    expected = oracles.forest_weights(oracles.reachability(oracles.distances(X), min_samples))
    np.testing.assert_allclose(span.weights, expected, rtol=1e-9)
    # Far groups are handed over after the probe, and a far row is no reason to.
    assert (sum(asked for asked, _ in tiles) >= 200) == (kind != "far groups")


@pytest.mark.parametrize("metric", ["cosine", "correlation", "spearman"])
@pytest.mark.parametrize("n", [2, 3, 9, 300])
def test_angles_and_few_rows(metric, n):
    X = rows("clouds", n, 30)
    ours, theirs = (mt.spanning_tree(X, metric, 2, device=each) for each in (CPU, None))
    assert np.array_equal(ours.weights, theirs.weights)


@settings(max_examples=30)
@given(st.sampled_from(list(KINDS)), st.integers(1, 200), st.integers(0, 99))
def test_the_margin_holds_for_sums_that_are_cut_off_in_any_order(kind, d, seed):
    X, random = rows(kind, 60, d, seed), np.random.default_rng(seed)
    halves = Halves(make_points(X, "euclidean", None), Pool(1))
    table, scores = halves.table.astype(float), np.zeros((60, 60))

    def cut_down(values, kind):
        near = values.astype(kind)
        return np.where(near > values, np.nextafter(near, kind(-np.inf)), near).astype(float)

    for column in random.permutation(table.shape[1]):
        terms = np.outer(table[:, halves.swapped[column]], table[:, column])
        scores = cut_down(scores + terms, np.float32)
    distances = oracles.distances(X)
    assert (halves.least_distances(cut_down(scores, np.float16)) <= distances).all()
    assert (halves.least_distances(halves.caps(distances)) <= distances).all()


@pytest.mark.parametrize(
    "spoil",
    [lambda tile: tile * 1.5, lambda tile: tile.roll(1, 1), lambda tile: tile * torch.nan],
    ids=["too far", "shifted", "no numbers"],
)
def test_a_faulty_product_is_caught(spoil, monkeypatch):
    monkeypatch.setattr(ranking, "products", lambda left, right: spoil(left @ right.T))
    X = rows("clouds")
    with pytest.warns(UserWarning, match="wrong list of neighbours"):
        span = mt.spanning_tree(X, min_samples=3, device=CPU)
    assert np.array_equal(span.weights, mt.spanning_tree(X, min_samples=3).weights)


@pytest.mark.parametrize(
    "make", [mt.TreeClustering, mt.SingleLinkage, mt.HDBSCAN, lambda **given: mt.DBSCAN(7, **given)]
)
def test_the_estimators_fit_predict_and_save(make, tiles, tmp_path):
    X, new = rows("clouds", d=40), rows("clouds", 100, 40, seed=1)
    plain, model = make().fit(X), make(device=CPU).fit(X)
    assert tiles and np.array_equal(model.labels_, plain.labels_)
    tiles.clear()
    assert np.array_equal(model.predict(new), plain.predict(new)) and tiles
    model.save(tmp_path / "model")
    assert mt.load(tmp_path / "model").device is None


def test_analyze_and_its_model(tiles):
    X, new = rows("clouds", d=40), rows("clouds", 100, 40, seed=1)
    plain, result = (mt.analyze(X, resamples=0, device=each) for each in ("cpu", CPU))
    assert tiles and np.array_equal(result.labels, plain.labels)
    tiles.clear()
    assert np.array_equal(result.model.predict(new, device=CPU), plain.model.predict(new)) and tiles
    assert not mt.find_clusters(X, exact=False, device=CPU).is_approximate


def test_the_settings_of_pytorch_stay():
    mt.cluster_tree(rows("clouds"), device=CPU)
    assert torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction


def test_what_cannot_be_served_is_refused(cli, penguins):
    with pytest.raises(mt.InputError, match="not the metric manhattan"):
        mt.spanning_tree(rows("clouds"), "manhattan", device=CPU)
    assert "cuda:99 cannot be used" in cli.error("cluster", penguins, "--device", "cuda:99")


def test_pytorch_is_not_imported_unasked():
    code = "import sys, mergetree as mt; mt.spanning_tree([1, 2], device='cpu')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
