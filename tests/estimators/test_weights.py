import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from tests import oracles


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 40]),
    st.integers(2, 12),
    st.integers(1, 8),
    st.sampled_from(["eom", "leaf"]),
)
def test_a_whole_weight_is_that_many_copies(seed, d, size, min_samples, method):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(50, d)) + 4 * random.integers(3, size=(50, 1))).round(1 + seed % 9)
    weights = random.choice([0, 1, 1, 2, 3, 15], 50)
    model = mt.HDBSCAN(size, min_samples, cluster_selection_method=method)
    copied = vars(model.fit(X.repeat(weights, axis=0))).copy()
    model.fit(X, sample_weight=weights)
    assert model.labels_.repeat(weights).tolist() == copied["labels_"].tolist()
    for name in ("probabilities_", "outlier_scores_"):
        np.testing.assert_allclose(getattr(model, name).repeat(weights), copied[name])


@pytest.mark.parametrize(("n", "d"), [(300, 2), (1400, 40)])
def test_any_weights_give_the_exact_core_distances(n, d):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(n, d)), random.uniform(0.05, 2, n)
    D = oracles.distances(X)
    order = D.argsort(axis=1)
    core = np.sort(D)[np.arange(n), (weights[order].cumsum(axis=1) >= 6).argmax(axis=1)]
    tree = mt.HDBSCAN(6).fit(X, sample_weight=weights).tree_
    np.testing.assert_allclose(tree.nodes.birth[:n], core)
    expected = oracles.forest_weights(np.maximum(D, np.maximum(core[:, None], core)))
    np.testing.assert_allclose(tree.to_linkage()[:, 2], expected)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_a_density_of_counts_is_that_of_the_copies(d):
    random = np.random.default_rng(0)
    X, weights = (
        random.normal(size=(80, d)) + 7 * (np.arange(80) % 2)[:, None],
        random.integers(4, size=80),
    )
    ours, copied = (
        mt.density_tree(X, sample_weight=weights),
        mt.density_tree(X.repeat(weights, axis=0)),
    )
    assert [mode[1:] for mode in ours.modes] == [mode[1:] for mode in copied.modes]
    assert ours.labels.repeat(weights).tolist() == copied.labels.tolist()


@pytest.mark.parametrize("d", [1, 4])
def test_sampling_weights_shape_the_density_and_add_no_evidence(d):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(300, d)), 1000 * random.lognormal(size=300)
    assert mt.density_tree(X, sample_weight=weights).n_significant == 1
    X[:100] += 9
    top = mt.density_tree(X, sample_weight=np.where(X[:, 0] > 4, 8.5, 1)).modes[0]
    assert top.location[0] > 4


def test_weights_as_an_option(cli):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=60) + np.repeat([0, 9], 30), "n": random.integers(5, size=60)}
    )
    frame.to_csv("counts.csv", index=False)
    cli("cluster", "counts.csv", "--weights", "n", "--min-cluster-size", 20, "-o", "out.csv")
    labels = pd.read_csv("out.csv")["cluster"].repeat(frame["n"])
    assert (
        labels.tolist()
        == mt.HDBSCAN(20).fit_predict(frame[["x"]].to_numpy().repeat(frame["n"], 0)).tolist()
    )
    assert cli.json("modes", "counts.csv", "--weights", "n")["rows_in_estimate"] == frame["n"].sum()
    assert cli.json("cluster", "counts.csv", "--weights", "n")["clusters"] == 2
    ward = ["cluster", "--method", "ward", "--clusters", 2]
    assert cli.json(*ward, "counts.csv", "--weights", "n")["clusters"] == 2
    for command in (["tree"], ["percolate"], ["compare", "counts.csv"]):
        assert "--weights" in cli.error(*command, "counts.csv", "--weights", "n")


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, -1, 1], "row 1 is -1"),
        ([1, np.nan, 1], "row 1 is missing"),
        ([1, 1], "shape"),
        ([0] * 3, "zero"),
    ],
)
def test_bad_weights(weights, cause):
    with pytest.raises(mt.InputError, match=cause):
        mt.HDBSCAN(2).fit([[0], [1], [2]], sample_weight=weights)


@pytest.mark.parametrize("scale", [None, "robust"])
def test_weights_count_in_the_scaling_too(scale):
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(150, 2)) * [1, 100], columns=["a", "b"]
    )
    weights = np.where(frame["a"].abs() < 0.5, 6, 1)
    ours = mt.analyze(frame.assign(w=weights), weights="w", min_cluster_size=15, scale=scale)
    copied = mt.analyze(
        frame.loc[frame.index.repeat(weights)], min_cluster_size=15, scale=scale, resamples=0
    )
    assert ours.tree.origin.scaling.divisor == pytest.approx(copied.tree.origin.scaling.divisor)
    assert ours.labels.repeat(weights).tolist() == copied.labels.tolist()
    with pytest.raises(mt.InputError, match="with weights needs the rows"):
        mt.analyze(ours.tree, min_cluster_size=15)
