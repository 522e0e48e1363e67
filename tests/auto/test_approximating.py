import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.auto import sample
from mergetree.auto.views import Listed
from mergetree.methods.clustering import partition_in
from mergetree.neighbours import approximating
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.metrics import make_space
from mergetree.spanning import queries, short
from mergetree.spanning.tiles import cells, engine, surroundings
from mergetree.spanning.tiles.nearby import quick_effort
from mergetree.trust import stability
from tests.maps.test_neighbours import share_in_own_class

LITTLE = quick_effort(0)._replace(block_rows=64, reach=3, scouts=20)


@pytest.fixture(autouse=True)
def few_rows_count_as_many(monkeypatch):
    monkeypatch.setattr(approximating, "_MOST_EXACT_ROWS", 1000)
    for module in (short, surroundings):
        monkeypatch.setattr(module, "quick_effort", lambda _: LITTLE)


def groups(columns, dtype=np.float32, n=3000):
    random = np.random.default_rng(0)
    classes = np.append(np.arange(n - 8) % 5, [5] * 8)
    return (
        random.normal(size=(n, columns)) + 3 * random.normal(size=(6, columns))[classes]
    ).astype(dtype), classes


@pytest.mark.parametrize(
    ("columns", "dtype", "metric"),
    [(60, float, "euclidean"), (200, np.float32, "euclidean"), (200, np.float16, "cosine")],
)
def test_approximate_neighbours_give_the_clusters_and_the_tree_stays_exact(columns, dtype, metric):
    X, classes = groups(columns, dtype)
    X[10], classes[10] = X[0], classes[0]
    found = mt.find_clusters(X, metric=metric)
    assert isinstance(partition_in(found).space, Borrowed) == (columns == 200)
    assert adjusted_rand_score(classes, found.labels) == 1
    assert 0.3 < found.recall < 1
    exact = mt.spanning_tree(X, metric, 4)
    assert np.array_equal(found.span.weights, exact.weights)
    assert np.array_equal(found.tree.nodes.birth, mt.cluster_tree(exact).nodes.birth)
    assert found.tree.origin.kind == "exact"
    assert partition_in(found).searched_tree.nodes.birth.sum() > found.tree.nodes.birth.sum()
    assert mt.find_clusters(X, metric=metric, exact=True).recall is None


@pytest.mark.parametrize("columns", [60, 200])
def test_the_order_of_rows_and_the_threads_change_nothing(columns):
    X = groups(columns)[0]
    order = np.random.default_rng(1).permutation(len(X))
    first, second = mt.find_clusters(X, n_jobs=1), mt.find_clusters(X[order], n_jobs=3)
    assert adjusted_rand_score(first.levels[-1][order], second.levels[-1]) == 1
    assert np.array_equal(first.outlier_scores[order], second.outlier_scores)
    assert first.recall == second.recall


def test_borrowing_makes_no_float64_copy():
    X = groups(600, n=30_000)[0]
    tracemalloc.start()
    with Pool(1) as pool:
        space = approximating.kept_as_given(X, "cosine", None, pool)
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert space.given is X
    assert peak < 1.3 * X.nbytes


@pytest.mark.parametrize("flaw", [1e9, np.nan])
def test_rows_that_16_bits_would_blur_are_not_borrowed(flaw):
    X, classes = groups(200, float)
    X[5, 7] = flaw
    found = mt.find_clusters(X)
    assert not isinstance(partition_in(found).space, Borrowed)
    assert adjusted_rand_score(classes[6:], found.labels[6:]) == 1


def test_bad_rows_are_named_as_ever():
    X = groups(200)[0]
    X[1234] = 0
    with pytest.raises(mt.InputError, match="row 1234 is all zeros"):
        mt.find_clusters(X, metric="cosine")


def test_the_command_says_so_and_states_no_approximate_height(cli):
    X = groups(200)[0]
    X[7] += 3
    np.save("rows.npy", X)
    words = "cluster", "rows.npy", "--resamples", 2
    text = cli(*words, "--report", "page.html", "--save-model", "model").stdout
    assert "neighbours are approximate" in text
    assert "--exact turns that off" in text
    assert "row 7: " in text
    facts = cli.json(*words)
    assert (facts["tree_length"], "margins" in facts) == (None, False)
    assert 0 < facts["recall"] < 1
    assert cli.json("assign", "model", "rows.npy")["sizes"] == facts["sizes"]
    for option in (["--exact"], ["--error", 0.001]):
        facts = cli.json(*words, *option)
        assert (facts["tree"], facts["recall"]) == ("exact", None)


def test_the_estimator_builds_its_exact_tree_when_asked():
    X = groups(60)[0]
    model = mt.TreeClustering(scale="zscore").fit(X)
    assert "tree_" not in vars(model)
    expected = mt.cluster_tree(X, min_samples=4, scale="zscore")
    np.testing.assert_allclose(model.tree_.to_linkage()[:, 2], expected.to_linkage()[:, 2])


def test_thinned_lists_are_those_of_a_new_search():
    X = np.random.default_rng(0).normal(size=(200, 4))
    is_kept = np.arange(200) % 10 < 7

    def listed(rows, length):
        distances = cdist(rows, rows)
        return Listed(
            rows, distances.argsort()[:, 1 : length + 1], np.sort(distances)[:, 1 : length + 1]
        )

    thinned, fresh = listed(X, 24).thinned(is_kept), listed(X[is_kept], 18)
    is_listed = thinned.distances < np.inf
    assert is_listed.mean() > 0.85
    assert np.array_equal(thinned.neighbours[is_listed], fresh.neighbours[is_listed])
    assert np.array_equal(thinned.distances[is_listed], fresh.distances[is_listed])


def test_resamples_of_the_lists_grade_as_new_searches_do(monkeypatch):
    X = groups(20, float, 12_000)[0]
    X[::5, 0] += 2.5 * (np.arange(2400) % 2)
    monkeypatch.setattr(approximating, "_MOST_EXACT_ROWS", 10**6)
    with monkeypatch.context() as patch:
        patch.setattr(stability, "_resample_rows", None)
        quick = mt.stability(X)
    monkeypatch.setattr(stability, "FEWEST_THINNED", 10**6)
    searched = mt.stability(X)
    np.testing.assert_allclose(quick.clusters[:5], searched.clusters[:5], atol=0.1)
    assert quick.share == pytest.approx(0.7)


@pytest.mark.parametrize(("columns", "most"), [(5, np.inf), (6, 32_000), (10, 8000), (16, 1000)])
def test_fewer_columns_allow_more_exact_rows(columns, most):
    n = min(most, 100_000)
    spaces = (
        make_space(np.ones((rows, columns)), "euclidean", None, Pool(1)) for rows in (n, n + 1)
    )
    assert [approximating.is_approximated(each, None) for each in spaces] == [False, most == n]


def test_a_large_group_sends_only_scouts_and_a_small_one_all_its_rows(monkeypatch):
    X = groups(60)[0]
    X[-8:] += 30
    asked, search = [], engine.TileSearch._search_exits

    def counted(self, forest, rows, tier):
        asked.append(np.bincount(forest.exits.component[rows]).max())
        return search(self, forest, rows, tier)

    monkeypatch.setattr(engine.TileSearch, "_search_exits", counted)
    with Pool(2) as pool:
        quick = short.quick_span(make_space(X, "euclidean", None, pool), 1, pool)
    assert max(asked) == LITTLE.scouts
    longest = quick.weights[-5:] / mt.spanning_tree(X).weights[-5:]
    assert longest.min() >= 1 and longest.max() < 1.15 and longest[-1] < 1.01


@pytest.mark.parametrize("metric", ["manhattan", "braycurtis", "tanimoto"])
def test_other_metrics_have_approximate_neighbours(metric, monkeypatch):
    monkeypatch.setattr(cells, "_AXES", 16)
    X, classes = groups(600 if metric == "tanimoto" else 60)
    found = mt.find_clusters(X > 2 if metric == "tanimoto" else np.exp(X / 4), metric=metric)
    assert 0.3 < found.recall < 1
    assert adjusted_rand_score(classes, found.labels) > 0.99


@pytest.mark.parametrize(("needed", "is_whole"), [(0.7, False), (0.9, True)])
def test_a_sample_of_nearly_all_rows_needs_no_search_of_its_own(needed, is_whole, monkeypatch):
    monkeypatch.setattr(sample, "MOST_JUDGED", 500)
    monkeypatch.setattr(sample, "shares_for_modes", lambda rows, _: np.full(len(rows), needed))
    found = partition_in(mt.find_clusters(groups(60)[0]))
    assert (len(found.selection.proposals.sample.drawn) == 3000) == is_whole


def test_a_new_row_is_placed_alike_alone_and_in_a_crowd(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "paying_kd_tree", lambda *job: None)
    X = np.random.default_rng(1).permutation(groups(60, n=4000)[0])
    known, new = X[:3000], np.vstack([X[3000:], X[:1] + 50])
    found = mt.analyze(known, resamples=0)
    model, exact = found.model, mt.analyze(known, resamples=0, exact=True).model
    scores, true = model.score_samples(new), exact.score_samples(new)
    assert (scores <= true).all() and 1 < np.mean(scores / true) < 1.1
    assert (model.predict(new) == exact.predict(new)).mean() > 0.97
    assert model.predict(new)[-1] == -1
    assert [model.score_samples(row[None])[0] for row in new[:40]] == scores[:40].tolist()
    assert np.array_equal(model.predict(known), found.labels)
    model.save(tmp_path / "model")
    assert np.array_equal(mt.load(tmp_path / "model").score_samples(new), scores)


def test_a_new_row_with_too_few_rows_in_reach_looks_at_all(monkeypatch):
    monkeypatch.setattr(queries, "paying_kd_tree", lambda *job: None)
    monkeypatch.setattr(surroundings, "quick_effort", lambda _: LITTLE._replace(block_rows=2))
    X = np.random.default_rng(0).normal(size=(200, 40))
    with Pool(2) as pool:
        near = queries.Index(X[:150], "euclidean", pool, is_approximate=True).nearest(
            X[150:], 140, pool
        )
    np.testing.assert_allclose(near.distances, np.sort(cdist(X[150:], X[:150]))[:, :140])


def test_k_means_and_the_map_need_no_exact_tree(monkeypatch):
    X, classes = groups(60)
    X[7] += 6
    exact = mt.analyze(X, method="kmeans", clusters=6, exact=True, resamples=0)
    monkeypatch.setattr("mergetree.spanning.exact.exact_edges", None)
    found = mt.analyze(X, method="kmeans", clusters=6, resamples=2)
    assert np.array_equal(found.labels, exact.labels)
    backward = mt.analyze(X[::-1], method="kmeans", clusters=6, resamples=0)
    assert np.array_equal(found.remoteness.scores, backward.remoteness.scores[::-1])
    assert 7 in [each.row for each in found.outliers]
    assert "neighbours are approximate" in repr(found) and "With `exact`" in found.to_html()
    assert share_in_own_class(mt.neighbor_map(X).points, classes) > 0.99


@pytest.mark.parametrize("columns", [3, 40])
def test_large_integers_are_placed_as_small_ones_are(columns):
    X = np.random.default_rng(1).permutation(groups(columns)[0] * 100).astype(int)
    small, large = (
        mt.TreeClustering().fit(rows[:2500]).score_samples(rows[2500:]) for rows in (X, X + 2**60)
    )
    np.testing.assert_allclose(large, small, rtol=0.2)
    assert np.median(large / small) == pytest.approx(1, abs=0.02)


def test_small_groups_that_the_blocks_cut_apart_are_found_whole(monkeypatch):
    monkeypatch.setattr(queries, "paying_kd_tree", lambda *job: None)
    for module in (short, surroundings):
        monkeypatch.setattr(
            module, "quick_effort", lambda _: LITTLE._replace(block_rows=400, reach=1)
        )
    random = np.random.default_rng(0)
    X = 2 * random.normal(size=(250, 64)).repeat(20, axis=0) + random.normal(size=(5000, 64))
    found = mt.find_clusters(X, adapt=False)
    assert found.recall < 0.9
    model, new = (
        mt.TreeClustering(adapt=False, contamination=0).fit(X),
        X + random.normal(size=X.shape),
    )
    assert (model.predict(new) == model.labels_).mean() > 0.98
    assert adjusted_rand_score(np.arange(5000) // 20, found.labels) > 0.97
