import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.clusters.agreement import adjusted_rand
from mergetree.trust.column_splits import split_of


def explained(X, labels):
    within = sum(((X[labels == k] - X[labels == k].mean(axis=0)) ** 2).sum() for k in set(labels))
    return 1 - within / ((X - X.mean(axis=0)) ** 2).sum()


def share_of_k_means(X, labels):
    theirs = KMeans(labels.max() + 1, n_init=10, random_state=0).fit_predict(X)
    return explained(X, labels) / explained(X, theirs)


@pytest.mark.parametrize("count", [2, 4, 9])
@pytest.mark.parametrize("columns", [2, 12, 80])
def test_segments_of_one_cloud_explain_nearly_what_k_means_does(count, columns):
    X = np.random.default_rng(1).normal(size=(900, columns)) / np.arange(1, columns + 1) ** 0.5
    found = mt.find_clusters(X, count)
    assert found.n_clusters == count and found.is_segment.all()
    assert share_of_k_means(X, found.labels) > 0.9
    assert np.bincount(found.labels).min() > 900 / count / 5


def test_under_gower_too():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((600, 3)), columns=[*"abc"])
    table = table.assign(
        kind=random.choice([*"xyz"], 600), is_new=random.choice(["no", "yes"], 600)
    )
    result = mt.analyze(table, metric="gower", clusters=4, resamples=0)
    assert share_of_k_means(pd.get_dummies(table).to_numpy(float), result.labels) > 0.9
    assert result.verdict.startswith("4 segments, as asked.")
    assert any("==" in rule.text for rule in result.rules)


def test_a_few_far_rows_get_no_segment_of_their_own_if_little_is_lost():
    X = np.random.default_rng(0).normal(size=(1000, 4))
    X[:3, 0] = 11, 11.5, 12
    assert np.bincount(KMeans(5, n_init=30, random_state=0).fit_predict(X)).min() == 3
    labels = mt.find_clusters(X, 5).labels
    assert np.bincount(labels).min() > 100 and share_of_k_means(X, labels) > 0.9


def test_no_segment_crosses_a_gap_and_the_whole_cluster_keeps_its_evidence():
    random = np.random.default_rng(0)
    X = np.vstack([random.normal(size=(1000, 2)) * [3, 1], random.normal([0, 14], 0.3, (60, 2))])
    found = mt.find_clusters(X, 4)
    assert (found.labels[1000:] == 3).all() and (found.labels[:1000] < 3).all()
    assert found.is_segment.tolist() == [True, True, True, False]
    assert found.evidence[3].nearest in (0, 1, 2)
    assert mt.analyze(X, clusters=4).verdict.startswith("1 cluster and 3 segments, as asked.")


def test_the_order_of_the_rows_changes_no_segment():
    random = np.random.default_rng(0)
    X, order = random.normal(size=(500, 5)), random.permutation(500)
    assert (
        adjusted_rand(mt.find_clusters(X, 4).labels[order], mt.find_clusters(X[order], 4).labels)
        == 1
    )


def test_one_cluster_has_nested_levels_and_names_the_number_that_comes_back():
    corners = np.array([[0, 0], [1, 0], [0.5, 0.87]])
    result = mt.analyze(np.random.default_rng(0).dirichlet([1, 1, 1], 900) @ corners, resamples=0)
    levels = result.clustering.levels
    assert [labels.max() + 1 for labels in levels] == [1, 3, 6]
    assert len({*zip(levels[1], levels[2], strict=True)}) == 6
    assert "try `clusters=3`" in repr(result)


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_new_row_goes_to_the_nearest_centre(method, tmp_path):
    X, new = np.random.default_rng(0).normal(size=(2, 400, 15))
    result = mt.analyze(X, method=method, clusters=3, resamples=2)
    centres = np.array([X[result.labels == k].mean(axis=0) for k in range(3)])
    result.model.save(tmp_path / "model")
    labels = mt.load(tmp_path / "model").predict(new)
    nearest = np.linalg.norm(new[:, None] - centres, axis=2).argmin(axis=1)
    assert np.array_equal(labels[labels >= 0], nearest[labels >= 0]) and (labels >= 0).mean() > 0.9
    assert len(result.stability.clusters) == 3 and share_of_k_means(X, result.labels) > 0.9


@pytest.mark.parametrize("method", ["ward", "average", "complete", "kmeans"])
def test_a_method_without_a_number_suggests_one(method):
    X = np.random.default_rng(0).normal(size=(200, 4)) + np.repeat(12 * np.eye(4), 50, axis=0)
    result = mt.analyze(X, method=method)
    assert result.labels.max() == 3 and "a suggestion" in result.verdict
    assert result.stability.grades == ["stable"] * 4


@pytest.mark.parametrize(
    "options", [{}, {"scale": "zscore"}, {"metric": "gower"}, {"method": "kmeans"}]
)
@pytest.mark.parametrize("column", ["a", "c"])
def test_a_weighted_column_decides_the_segments(options, column, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((400, 3)) + 5, columns=[*"abc"])
    result = mt.analyze(table, clusters=2, column_weights={column: 4}, resamples=0, **options)
    assert next(iter(result.importance)) == column and result.importance[column] > 0.95
    result.model.save(tmp_path / "model")
    assert (mt.load(tmp_path / "model").predict(table + 1e-4) == result.labels).mean() > 0.95


def test_weights_multiply_the_columns(cli, write):
    facts = cli.json(
        "cluster",
        write("a,b\n100.5,7.5\n101.5,9.5\n"),
        "--column-weights",
        "A=3,b=2",
        "--height",
        9,
    )
    assert facts["tree_length"] == pytest.approx(5)
    assert "Unknown measured column 'z'" in cli.error(
        "cluster", "data.csv", "--column-weights", "z=1"
    )
    assert "above 0" in cli.error("cluster", "data.csv", "--column-weights", "a=-1")
    assert "pairs such as" in cli.error("cluster", "data.csv", "--column-weights", "3")


def test_a_column_that_splits_is_found_or_named():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 30))).add_prefix("score ")
    table.columns = [f"{a}{b}" for a in "pqrstu" for b in "vwxyz"]
    table["calls"] = np.where(np.arange(2000) < 500, random.normal(30, 6, 2000).round(), 0)
    result = mt.analyze(table, adapt=False, resamples=0, column_weights={"calls": 0.01})
    assert result.labels.max() == 0
    assert "calls splits the rows in two: 1,500 near 0, and 500 near 30." in result.verdict
    assert "calls" not in mt.analyze(table[["calls", "pv"]], resamples=0).verdict


@pytest.mark.parametrize("size", [30, 300, 30_000])
def test_no_unimodal_column_splits(size):
    random = np.random.default_rng(size)
    columns = [
        random.normal(size=size),
        random.lognormal(size=size),
        random.random(size),
        random.poisson(6, size),
        random.integers(12, size=size) * 5,
        random.exponential(size=size) * (random.random(size) < 0.3),
    ]
    assert not any(split_of(column.astype(float)) for column in columns)


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), min_size=2))
def test_the_adjusted_rand_index(pairs):
    first, second = np.transpose(pairs)
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))
