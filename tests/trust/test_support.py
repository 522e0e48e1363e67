import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage, to_tree

import mergetree as mt

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3, 300)).repeat(5, axis=0) + RANDOM.normal(size=(15, 300))


@pytest.mark.parametrize("method", ["average", "complete", "ward", "single"])
def test_against_sets_of_rows(method):
    found, random = mt.branch_support(X, method, n_resamples=20), np.random.default_rng(0)
    trees = [
        to_tree(linkage(X[:, random.integers(300, size=300)], method), True) for _ in range(20)
    ]
    held = [[set(node.pre_order()) for node in nodes] for _, nodes in trees]
    for node, support in enumerate(found.support):
        assert support == np.mean([set(found.tree.members(node)) in sets for sets in held])


def test_true_groups_are_supported_and_noise_is_not():
    found = mt.branch_support(X, n_resamples=50)
    sizes = found.tree.nodes.size
    assert found.support[sizes == 5].tolist() == [1, 1, 1]
    assert np.median(found.support[(sizes > 1) & (sizes < 5)]) < 0.6


def test_it_is_written_and_drawn():
    found = mt.branch_support(X, n_resamples=10)
    inner = sorted(found.support[15:-1])
    assert sorted(map(float, re.findall(r"\)([\d.]+):", found.to_newick()))) == inner
    ax = mt.plot.dendrogram(found.tree, support=found.support, ax=Figure().subplots())
    assert sorted(int(text.get_text()) / 100 for text in ax.texts) == inner


def test_it_needs_columns():
    with pytest.raises(mt.InputError, match="resamples columns"):
        mt.branch_support(X[:, 0])
    with pytest.raises(mt.InputError, match="resamples columns"):
        mt.branch_support([[0, 1], [1, 0]], metric="precomputed")
    with pytest.raises(mt.InputError, match="one for each node"):
        mt.cluster_tree(X).to_newick(support=[1])


def test_a_tree_that_cannot_be_built_is_no_vote_against():
    sparse = np.vstack([X, np.eye(300)[:2].sum(axis=0)])
    found = mt.branch_support(sparse, metric="cosine", n_resamples=40)
    assert found.support[found.tree.nodes.size == 5].tolist() == [1, 1, 1]
    with pytest.raises(mt.InputError, match="lost all its values"):
        mt.branch_support(np.vstack([X, np.eye(300)[:9]]), metric="cosine", n_resamples=10)
