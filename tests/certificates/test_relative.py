import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from mergetree.analysis.cluster import Findings
from mergetree.options.table import Options


@given(
    st.integers(0, 2**32),
    st.sampled_from([0.5, 5, 40, 95]),
    st.booleans(),
    st.sampled_from(["none", "zscore"]),
    st.sampled_from(["euclidean", "manhattan", "chebyshev"]),
    st.integers(1, 3),
)
def test_no_change_within_a_percentage_moves_a_merge_out_of_its_interval(
    seed, percent, log, scale, metric, d
):
    random, r = np.random.default_rng(seed), percent / 100
    X = random.lognormal(0, random.choice([0.01, 2]), (6, d)) * (
        1 if log else random.choice([-1, 1], (6, d))
    )
    options = Options(metric=metric, scale=scale, log=log, height=1, error=f"{percent}%", jobs=1)
    found = Findings.of(X, options)
    i, j = np.triu_indices(6, 1)
    low, high = found.survival.certificate.merge_height(i, j)
    measure = np.log if log else np.asarray
    divisor = measure(X).std(axis=0) if scale == "zscore" else 1
    for _ in range(8):
        # The extremes of both readings: a share of the measured value, and of the true one.
        factors = random.choice([1 - r, 1 / (1 - r)], (6, random.choice([1, d])))
        heights = mt.cluster_tree(measure(X * factors) / divisor, metric).merge_height(i, j)
        assert (low <= heights).all()
        assert (heights <= high).all()


def test_percentages_and_amounts_mix(cli):
    random = np.random.default_rng(0)
    values = np.repeat([[10, 1], [100, 9]], 30, axis=0) * random.uniform(0.95, 1.05, (60, 2))
    pd.DataFrame(values, columns=["Cu", "Zn"]).to_csv("ore.csv", index=False)
    for more in ([], ["--log"]):
        run = ["cluster", "ore.csv", "--resamples", 0, *more]
        text = cli(*run, "--error", "cu=5%,Zn=0.02").stdout
        assert "cu by at most 5%, Zn by at most 0.02" in text
        assert text.count(": certified: 30 of its 30 rows (100%)") == 2
        assert ": certified" not in cli(*run, "--error", "80%").stdout
        assert "certified" not in cli(*run).stdout


@pytest.mark.parametrize("error", ["100%", "-1%", "%", "a=5%%"])
def test_a_percentage_must_make_sense(error):
    with pytest.raises(mt.InputError, match="cannot be read"):
        mt.analyze([1, 2, 9], error=error)


def test_given_distances_take_no_percentage():
    with pytest.raises(mt.InputError, match="cannot be a percentage"):
        mt.analyze([[0, 1], [1, 0]], metric="precomputed", height=1, error="5%")


def test_random_labels_certify_nothing():
    random = np.random.default_rng(0)
    tree = mt.cluster_tree(random.normal(size=(300, 2)))
    clusters = mt.certify(tree, error=1e-9).clusters(random.integers(3, size=300))
    assert [(len(c.core) > 0, c.certified) for c in clusters] == [(True, False)] * 3
    assert "0 of 3 certified" in repr(clusters)
