"""Move the data as far as an error allows, rebuild the tree, and test every claim on it."""

import numpy as np

from tests import oracles


def assert_claims_hold(certificate, moved_tree, random):
    tree, sign = certificate.tree, certificate.tree.origin.sign
    rows = np.arange(tree.n_points)
    before, after = oracles.all_merge_heights(tree), oracles.all_merge_heights(moved_tree)
    low, high = certificate.merge_height(rows[:, None], rows)
    assert (low <= after).all() and (after <= high).all()

    pairs = random.integers(tree.n_points, size=(8, 2))
    ranking = certificate.ranking(pairs)
    moved = sign * after[tuple(pairs[ranking.order].T)]
    for gap in np.flatnonzero(ranking.proved):
        assert moved[: gap + 1].max() < moved[gap + 1 :].min()
        assert certificate.ordered(*pairs[ranking.order[gap : gap + 2]])

    levels = np.unique(np.append(before[np.isfinite(before)], 0))
    for height in random.choice(np.append(levels, (levels[1:] + levels[:-1]) / 2), 4):
        cut, truth = certificate.cut(height), moved_tree.cut(height)
        assert refines(cut.finer, truth) and refines(truth, cut.coarser)
        assert not cut.certified or np.array_equal(truth, tree.cut(height))
        labels = tree.cut(height)
        labels[random.random(len(labels)) < random.choice([0, 0.2])] = 0
        for cluster in certificate.clusters(labels):
            if cluster.certified:
                assert cluster.margin >= certificate.error
                assert holds_together(sign * after, cluster.core, labels != cluster.label)
            if cluster.bulk_margin > certificate.error:
                assert holds_together(sign * after, cluster.bulk, labels != cluster.label)


def refines(finer, coarser):
    groups = oracles.partition(coarser)
    return all(any(part <= group for group in groups) for part in oracles.partition(finer))


def holds_together(U, core, outside):
    """Some cluster holds all of the core and nothing from outside."""
    return U[core][:, core].max() < U[core][:, outside].min(initial=np.inf)


def worst_directions(X, tree, random):
    """Push a cluster's two halves apart, and its nearest outsider and itself toward each other."""
    span = np.unique(oracles.all_merge_heights(tree))
    inside = tree.merge_height(random.integers(len(X)), np.arange(len(X))) <= random.choice(span)
    if inside.all() or not inside.any():
        return X - X.mean(axis=0)
    D = oracles.distances(X)
    directions = X - X[inside].mean(axis=0)
    directions[~inside] = (X[inside][D[:, inside].argmin(axis=1)] - X)[~inside]
    across = np.where(inside[:, None] & ~inside, D, np.inf)
    ours, theirs = np.unravel_index(across.argmin(), D.shape)
    directions[ours] = X[theirs] - X[ours]
    return directions
