import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

import mergetree as mt
from tests import oracles


def assert_butina(found, are_near):
    """Replay the method, letting ``found`` settle which of two equal counts goes first."""
    counts, leaders = are_near.sum(axis=1), found.representatives
    leader = leaders[found.labels]
    assert are_near[np.arange(len(leader)), leader].all()
    assert are_near[np.ix_(leaders, leaders)].sum() == len(leaders)
    assert (counts[leader] >= counts).all()
    assert (counts[leader] == (are_near[:, leaders] * counts[leaders]).max(axis=1)).all()


@given(st.integers(0, 10**6), st.integers(1, 80), st.sampled_from([0, 0.3, 0.5, 0.7, 1]))
def test_butina_on_bits(seed, n, similarity):
    random = np.random.default_rng(seed)
    bits, order = random.random((n, 12)) < 0.4, random.permutation(n)
    found = mt.butina(bits, similarity)
    assert_butina(found, oracles.distances(bits, "jaccard") <= 1 - similarity + 1e-12)
    shuffled = mt.butina(bits[order], similarity).labels
    assert oracles.partition(shuffled) == oracles.partition(found.labels[order])


def test_butina_over_many_blocks():
    X = np.random.default_rng(0).random((2500, 3))
    assert_butina(mt.butina(X, metric="euclidean", height=0.06), oracles.distances(X) <= 0.06)


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_each_pick_is_the_furthest_from_those_before(seed, k):
    X = np.random.default_rng(seed).integers(4, size=(30, 2))
    picks, D = mt.diverse_pick(X, k), oracles.distances(X)
    assert len(set(picks)) == k
    for step in range(1, k):
        assert D[picks[step], picks[:step]].min() == D[:, picks[:step]].min(axis=1).max()


@pytest.mark.parametrize(
    ("options", "labels", "leaders"),
    [
        (["--method", "butina", "--height", 1], [0, 0, 0, 1, 1, 1], [1, 4]),
        (["--method", "diverse", "--clusters", 2], [0, 0, 0, 1, 1, 1], [0, 5]),
        (["--method", "potential", "--bandwidth", 1], [0, 0, 0, 1, 1, 1], [1, 4]),
        (["--method", "zahn"], [0, 0, 0, 1, 1, 1], None),
    ],
)
def test_the_fixed_rules_as_options(cli, write, options, labels, leaders):
    cli(
        "cluster",
        write("x\n0\n1\n2\n10\n11\n12\n"),
        *options,
        "-o",
        "out.csv",
        "--report",
        "r.html",
    )
    out = pd.read_csv("out.csv")
    assert out["cluster"].tolist() == labels
    assert leaders is None or np.flatnonzero(out["is_representative"]).tolist() == leaders


def test_the_map_the_tour_and_the_lattice_as_options(cli, write):
    path = write("x\n0\n7\n1\n10\n3\n")
    cli("tree", path, "--format", "tour", "-o", "tour.csv")
    assert pd.read_csv("tour.csv")["row"].tolist() == [0, 2, 4, 1, 3]
    cli("cluster", path, "--map", "sammon", "-o", "map.csv")
    out = pd.read_csv("map.csv")
    np.testing.assert_allclose(
        oracles.distances(out[["map_x", "map_y"]]), oracles.distances(out["x"]), atol=1e-4
    )
    assert cli.json("lattice", "32x32")["threshold"] == mt.lattice_percolation((32, 32)).threshold
    assert cli.json("lattice", "bethe6", "--runs", 5)["threshold"] == pytest.approx(0.2, abs=0.02)
    assert "128x128" in cli.error("lattice", "big")


def test_enrichment_is_fishers_test_corrected():
    random = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [90, 60, 30])
    is_active = random.random(180) < np.array([0.2, 0.2, 0.8])[group]
    frame = pd.DataFrame({"x": 20 * group + random.normal(size=180), "hit": is_active.astype(int)})
    found = mt.analyze(frame, classes="hit", resamples=0).to_dict()["enrichment"]
    p = fisher_exact(pd.crosstab(group == 2, is_active), "greater").pvalue
    assert (found[2]["value"], found[2]["p"]) == ("1", pytest.approx(p * 3 * 2))
    frame["hit"] = random.permutation(frame["hit"])
    assert mt.analyze(frame, classes="hit", resamples=0).to_dict()["enrichment"] == [None] * 3
