import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.space.filling import filled


def groups(seed, spread, n=450):
    random = np.random.default_rng(seed)
    truth = np.arange(n) % 3
    X = random.normal(size=(n, 10)) + spread * random.normal(size=(3, 10))[truth]
    return np.where(random.random(X.shape) < 0.15, np.nan, X), truth


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_found_for_all_rows(seed):
    X, truth = groups(seed, 3)
    result = mt.analyze(pd.DataFrame(X), resamples=0)
    assert adjusted_rand_score(truth, result.labels) > 0.9
    assert result.to_frame()["is_partial"].tolist() == np.isnan(X).any(axis=1).tolist()
    assert adjusted_rand_score(truth, mt.find_clusters(X).labels) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_gaps_make_no_clusters(seed):
    X = groups(seed, 0)[0]
    assert mt.find_clusters(X).n_clusters == 1
    X[:150, :4] = np.nan
    assert mt.find_clusters(X).n_clusters == 1


def test_rows_that_lack_the_one_telling_column_do_not_gather_between_the_groups():
    """A few are filled in between, and now and then the judge takes those for a small cluster."""
    samples = [np.random.default_rng(seed).normal(size=(600, 4)) for seed in range(10)]
    for X in samples:
        X[::2, 0] += 12
        X[:150, 0] = np.nan
    sizes = [np.bincount(mt.find_clusters(X).labels) for X in samples]
    assert sum(len(each) == 2 for each in sizes) >= 9
    assert all(each[1] > 250 and each[2:].sum() <= 10 for each in sizes)


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 6))
def test_filling_keeps_what_was_measured_in_any_order_of_rows(seed, n, d):
    random = np.random.default_rng(seed)
    X = random.lognormal(size=(n, d)).round(seed % 3)
    gaps = random.random(X.shape) < 0.3
    gaps[gaps.all(axis=1)] = gaps[0] = False
    X[gaps], order = np.nan, random.permutation(n)
    whole = filled(X)
    assert (whole[~gaps] == X[~gaps]).all()
    assert ((whole >= np.nanmin(X, axis=0)) & (whole <= np.nanmax(X, axis=0))).all()
    np.testing.assert_allclose(filled(X[order]), whole[order])


def test_only_what_holds_too_little_is_left_out_and_named():
    frame = (
        pd.DataFrame(groups(0, 3, 60)[0]).add_prefix("v").assign(name=[f"S{k}" for k in range(60)])
    )
    frame.loc[10:, "v3"] = frame.loc[7, "v1":"v9"] = np.nan
    result = mt.analyze(frame, resamples=0)
    assert np.flatnonzero(result.labels == -2).tolist() == [7]
    assert result.to_dict()["columns_left_out"]["v3"] == "too few values"
    assert "too many missing values: S7." in " ".join(result.notes)
    dropped = mt.analyze(frame, exclude="v3", missing="drop", resamples=0)
    assert (dropped.labels == -2).tolist() == frame.drop(columns="v3").isna().any(axis=1).tolist()


def test_no_certificate_covers_what_was_not_measured(cli):
    X = groups(0, 9, 90)[0]
    np.save("rows.npy", X)
    facts = cli.json("cluster", "rows.npy", "--error", 0.001, "--resamples", 0)
    complete = (~np.isnan(X).any(axis=1)).sum()
    assert facts["rows_covered"] == complete >= sum(c["core_size"] for c in facts["certificates"])
    assert "margins" not in cli.json("cluster", "rows.npy", "--resamples", 0)
    cli("tree", "rows.npy", "-o", "saved")
    assert "not measured" in cli.error("cluster", "saved", "--clusters", 3, "--error", 0.001)
    with pytest.raises(mt.InputError, match="not measured"):
        mt.certify(mt.find_clusters(X).tree, 0.001)
    assert "measured values only" in cli.error("modes", "rows.npy", "--missing", "fill")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("<0.5", 0.25),
        ("< 0.5", 0.25),
        ("≤0.5", 0.25),
        ("<LOD", 1),
        ("n.d.", 1),
        ("ND", 1),
        (">500", 500),
    ],
)
@pytest.mark.parametrize("has_commas", [False, True])
def test_a_limit_of_detection(cli, write, cell, value, has_commas):
    text = f"id;Hg\na;{cell}\nb;2.0\nc;4.5\nd;7.0\n"
    text = text.replace(".5", ",5").replace(".0", ",0") if has_commas else text
    facts = cli.json("tree", write(text))
    assert facts["tree_length"] == np.ptp([value, 2, 7])
    assert any(note.startswith("Read 1 cell ") for note in facts["notes"])


def censored(values, low, high=np.inf):
    return [f"<{low}" if v < low else f">{high}" if v > high else f"{v:.5g}" for v in values]


@pytest.mark.parametrize("sigma", [0.3, 1, 2])
@pytest.mark.parametrize("log", [None, True])
def test_substitutes_make_no_cluster_and_no_mode(sigma, log):
    values = np.random.default_rng(0).lognormal(0, sigma, (800, 2))
    low, high = np.exp([-0.5 * sigma, 1.1 * sigma]).round(2)
    table = {"a": censored(values[:, 0], low, high), "b": censored(values[:, 1], low)}
    result = mt.analyze(table, log=log, resamples=0)
    assert result.labels.max() == 0
    # Some samples of a skewed cloud are split on weak evidence. Substitutes would give strong.
    under_gower = mt.analyze(table, metric="gower", resamples=0).clustering
    assert under_gower.evidence[0].probability < 2 / 3
    for outlier in result.to_dict()["outliers"]:
        assert all(table[name][outlier["row"]][0] not in "<>" for name in outlier["columns"])
    assert mt.analyze_modes(table, columns="a", log=log).result.n_significant == 1


def test_undetected_rows_far_below_the_others_stay_a_group():
    values = np.random.default_rng(0).normal(20, 2, 200) * (np.arange(200) % 2)
    assert mt.analyze({"a": censored(values, 0.1)}, resamples=0).labels.max() == 1


def test_a_column_of_undetected_values_alone_is_left_out(cli, write):
    facts = cli.json("tree", write("a,b,c\n1.5,<1,n.d.\n2.5,<1,n.d.\n4.5,<2,n.d.\n"))
    assert (facts["columns"], facts["rows_partial"]) == (["a"], 0)
