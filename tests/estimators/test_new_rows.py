from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.placing import placer
from mergetree.placing.centres import centres_of
from mergetree.runtime.threads import Pool
from mergetree.spanning import queries
from mergetree.spanning.queries import Index
from tests import oracles


def blobs(seed, n=900, d=5, apart=8):
    return np.random.default_rng(seed).normal(size=(n, d)) + apart * np.eye(3, d)[np.arange(n) % 3]


@pytest.mark.parametrize("count", [1, 700])
@pytest.mark.parametrize(
    ("metric", "d"),
    [
        ("euclidean", 3),
        ("manhattan", 8),
        ("cosine", 50),
        ("euclidean", 50),
        ("haversine", 2),
        ("jaccard", 40),
    ],
)
def test_the_nearest_known_rows(metric, d, count):
    X = blobs(0, 1500 + count, d)
    X = X > 0 if metric == "jaccard" else X
    with Pool(2) as pool:
        near = Index(X[:1500], metric, pool).nearest(X[1500:], 5, pool)
    D = oracles.distances(X, metric)[1500:, :1500]
    np.testing.assert_allclose(near.distances, np.sort(D)[:, :5], atol=1e-8)
    np.testing.assert_allclose(near.distances, np.take_along_axis(D, near.rows, 1), atol=1e-8)


@pytest.mark.parametrize("share", [0, 0.02, 0.2])
def test_the_share_that_is_refused(share):
    model = mt.TreeClustering(contamination=share, scale="zscore").fit(blobs(0, 2000))
    assert (model.predict(blobs(1, 4000)) == -1).mean() == pytest.approx(share, rel=0.4)
    assert (model.predict(blobs(1) + 30) == -1).all() == bool(share)
    assert model.score_samples(blobs(1)).min() > model.score_samples(blobs(1) + 30).max()


@pytest.mark.parametrize("kind", [mt.TreeClustering, mt.HDBSCAN])
@pytest.mark.parametrize("form", ["rows", "gaps", "copies", "sparse", "precomputed", "gower"])
def test_predictions_agree_with_the_fit_with_the_memberships_and_after_saving(kind, form, tmp_path):
    X = np.vstack([blobs(0, 300, apart=5), 6 * blobs(1, 100)])
    X[:99:3, 0] = np.nan if form == "gaps" else X[:99:3, 0]
    X[100:200] = X[100] if form == "copies" else X[100:200]
    X = oracles.distances(X)[:, :305] if form == "precomputed" else X
    X = sparse.csr_array(X) if form == "sparse" else X
    model = kind(metric=form if form in ("precomputed", "gower") else "euclidean").fit(X[:305])
    labels, shares = model.predict(X), model.predict_proba(X)
    assert labels[:305].tolist() == model.labels_.tolist()
    assert (labels[305:] == -1).any()
    assert ((shares >= 0) & (shares.sum(axis=1, keepdims=True) <= 1)).all()
    assert (
        np.where(shares.sum(axis=1) < 0.5, -1, shares.argmax(axis=1)).tolist()
        == labels.clip(-1).tolist()
    )
    model.save(tmp_path / "model")
    loaded = mt.load(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (kind, model.get_params())
    np.testing.assert_array_equal(loaded.predict_proba(X), shares)
    np.testing.assert_array_equal(loaded.tree_.to_linkage(), model.tree_.to_linkage())


@pytest.mark.parametrize("d", [3, 10])
def test_memberships_are_near_the_true_posterior(d):
    X, new = blobs(0, 1800, d, 2.6), blobs(1, 900, d, 2.6)
    model = mt.TreeClustering(3, contamination=0).fit(X)
    centres = 2.6 * np.eye(3, d)
    truth = softmax(new @ centres.T, axis=1)[:, np.argsort(model.predict(centres))]
    assert np.abs(model.predict_proba(new) - truth).mean() < 0.02


def test_memberships_follow_shapes():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 1200)
    radii = np.tile([1, 2], 600) + np.random.default_rng(1).normal(0, 0.05, 1200)
    X = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    assert (
        mt.TreeClustering(contamination=0).fit(X[:800]).predict_proba(X[800:]).max(axis=1).min()
        > 0.95
    )


def test_noise_keeps_its_nearest_cluster_in_the_matrix_that_bertopic_reads():
    X = np.vstack([blobs(0, 300), [[30, 0, 0, 0, 0], [0, 30, 0, 0, 0], [0, 0, 30, 0, 0]]])
    model = mt.HDBSCAN(15, memberships=True).fit(X)
    assert model.labels_[300:].tolist() == [-1] * 3
    assert model.probabilities_[300:].argmax(axis=1).tolist() == model.labels_[:3].tolist()
    assert mt.TreeClustering().fit(X).probabilities_.shape == (303, 3)


def test_a_masked_cell_is_missing():
    X = blobs(0, 300)
    X[::10, 0] = 1e20
    X = np.ma.masked_equal(X, 1e20)
    assert set(mt.HDBSCAN(10).fit_predict(X)[::10]) == {-3}
    assert mt.TreeClustering().fit(X).n_clusters_ == 3
    with pytest.raises(mt.InputError, match="NaN"):
        mt.SingleLinkage().fit(X)


def test_memberships_among_many_clusters_are_held_for_a_few_only(monkeypatch):
    X = np.random.default_rng(0).random((600, 2)) * 25
    model, new = mt.SingleLinkage(height=0.5).fit(X), X[:200] + 0.1
    with Pool(1) as pool:
        held = model._placer.memberships(model._placer.place(new, pool), pool)
    assert held.shares.shape[1] < 10 < 200 < model.n_clusters_
    monkeypatch.setattr(placer, "MOST_CLUSTERS", model.n_clusters_)
    assert model._placer._mixture is None
    np.testing.assert_allclose(held.table(), model.predict_proba(new), atol=1e-12)


def test_new_rows_are_placed_by_the_columns_that_made_the_clusters(tmp_path):
    random, classes = np.random.default_rng(0), np.arange(2400) % 3
    X = random.normal(size=(2400, 40))
    X[:, :3] += 3.2 * np.eye(3)[classes]
    model = mt.TreeClustering(contamination=0).fit(X[:400])
    plain = (
        replace(model._placer, is_adapted=False, tries_centres=False).place(X[400:], Pool(1)).labels
    )
    ours, theirs = (
        adjusted_rand_score(classes[400:], each) for each in (model.predict(X[400:]), plain)
    )
    assert ours > max(0.85, theirs + 0.03)
    model.save(tmp_path / "model")
    assert (mt.load(tmp_path / "model").predict(X[400:]) == model.predict(X[400:])).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_the_rough_search_of_predict_changes_no_label(metric, monkeypatch):
    monkeypatch.setattr(queries, "_FEWEST_ROUGH", 100)
    X, new = blobs(0, 3000, 8, 4) + 1, blobs(1, 2000, 8, 4) + 1
    new[:50], searched, nearest = X[:50], [], queries.Index.nearest
    model = mt.TreeClustering(3, metric=metric).fit(X)
    with Pool(2) as pool:
        expected = model._placer.place(new, pool).labels
    monkeypatch.setattr(
        queries.Index, "nearest", lambda *job: searched.append(len(job[1])) or nearest(*job)
    )
    assert np.array_equal(model.predict(new), expected)
    assert (expected == -1).any() and 0 < sum(searched) < len(new) / 2


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_the_nearest_centre_has_the_least_mean_distance_less_its_spread(metric, power):
    X, labels = blobs(0, 600, 5, 1) * (1 + np.arange(600) % 3)[:, None] + 2, np.arange(200) % 3
    powers = oracles.distances(X, metric)[:, :200] ** power
    spreads = np.array([powers[:200][labels == k][:, labels == k].mean() / 2 for k in range(3)])
    means = np.transpose([powers[200:, labels == k].mean(axis=1) for k in range(3)])
    with Pool(2) as pool:
        centres = centres_of(X[:200], labels, metric, pool)._replace(power=power, spreads=spreads)
        assert np.array_equal(centres.nearest(X[200:], pool), (means - spreads).argmin(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "hamming"])
@pytest.mark.parametrize("columns", [4, 40])
@pytest.mark.parametrize("batch", [5, 400])
def test_of_tied_neighbours_a_new_row_gets_the_first_in_any_batch(metric, columns, batch):
    X = np.random.default_rng(0).integers(3 if columns > 4 else 7, size=(1800, columns)) * 1.0
    known, new = np.unique(X[:1400], axis=0), X[1400 : 1400 + batch]
    known = np.random.default_rng(0).permutation(known)
    with Pool(2) as pool:
        near = queries.Index(known, metric, pool).nearest(new, 7, pool)
    distances = oracles.distances(np.vstack([known, new]), metric)[len(known) :, : len(known)]
    assert np.array_equal(near.rows, distances.round(9).argsort(kind="stable")[:, :7])
