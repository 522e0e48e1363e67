import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage

import mergetree as mt
from mergetree.space.mixed import make_mixed
from mergetree.spanning.tiles.boxes import box_gaps, boxed_blocks
from tests import oracles


def mixed_table(seed, n, missing):
    random = np.random.default_rng(seed)
    numbers = np.where(random.random((n, 2)) < missing, np.nan, random.normal(size=(n, 2)))
    return pd.DataFrame(numbers, columns=["a", "b"]).assign(
        c=random.normal(size=n).round(1), k=random.choice(list("xyz"), n), f=random.random(n) < 0.3
    )


@pytest.mark.parametrize("missing", [0, 0.02])
@pytest.mark.parametrize("seed", range(3))
def test_no_two_rows_are_nearer_than_their_boxes(seed, missing):
    table = mixed_table(seed, 300, missing)
    mixed, distances = make_mixed(table), oracles.gower(table)
    blocks = boxed_blocks(mixed, 12)
    least = np.array([[distances[np.ix_(a, b)].min() for a in blocks] for b in blocks])
    gaps = box_gaps(mixed, blocks)
    assert (gaps <= least).all() and (gaps > 0).mean() > 0.5
    assert sorted(np.concatenate(blocks)) == list(range(300))


def test_the_gower_tree_of_several_blocks_is_minimal():
    table = mixed_table(0, 1000, 0.002)
    expected = oracles.forest_weights(oracles.reachability(oracles.gower(table), 4))
    np.testing.assert_allclose(mt.spanning_tree(table, "gower", 4).weights, expected, atol=1e-12)


def test_mixed_rows_have_approximate_neighbours_too():
    random, classes = np.random.default_rng(0), np.arange(3000) % 3
    table = pd.DataFrame(5 * np.eye(3, 16)[classes] * 2 + random.normal(size=(3000, 16)))
    table["kind"] = np.array(list("xyz"))[classes]
    found = mt.find_clusters(table, metric="gower", exact=False)
    assert found.is_approximate and found.recall > 0.8
    assert oracles.partition(found.labels) == oracles.partition(classes)


@pytest.mark.parametrize("gap", [300, 1e4, 1e7])
def test_ward_on_islands_gives_scipys_heights(gap):
    random = np.random.default_rng(0)
    homes = np.append(random.integers(8, size=2999), 8)  # One island is a lone row.
    X = gap * random.normal(size=(9, 40))[homes] + random.normal(size=(3000, 40))
    ours = mt.cluster_tree(X, linkage="ward").to_linkage()[:, 2]
    np.testing.assert_allclose(ours, linkage(X, "ward")[:, 2], rtol=1e-6)
