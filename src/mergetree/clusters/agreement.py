"""How far two labellings of the same rows agree."""

import numpy as np

from mergetree.runtime.arrays import Floats, Indices


def overlaps(first: Indices, second: Indices) -> Indices:
    """Count the rows of each pair of labels. Noise has the last line and the last column."""
    shape = int(first.max()) + 2, int(second.max()) + 2
    cells = np.ravel_multi_index((first, second), shape, mode="wrap")
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def adjusted_rand(first: Indices, second: Indices) -> float:
    """Give Hubert and Arabie's index: 1 for the same groups, and near 0 for unrelated ones."""
    both, ours, theirs = (float((each * (each - 1)).sum()) for each in _sizes(first, second))
    by_chance = ours * theirs / max(len(first) * (len(first) - 1), 1)
    most = (ours + theirs) / 2
    return (both - by_chance) / (most - by_chance) if most > by_chance else 1.0


def information_shares(first: Indices, second: Indices) -> tuple[float, float]:
    """Give the share of each labelling's entropy that the other explains, beyond chance."""
    both, ours, theirs = map(_entropy, _sizes(first, second))
    shuffled = _entropy(_sizes(first, np.random.default_rng(0).permutation(second))[0])
    gain = shuffled - both
    return gain / max(shuffled - theirs, 1e-9), gain / max(shuffled - ours, 1e-9)


def _sizes(first: Indices, second: Indices) -> tuple[Indices, Indices, Indices]:
    pairs = (first.astype(np.intp) + 1) * (int(second.max()) + 2) + second
    return np.unique(pairs, return_counts=True)[1], np.bincount(first + 1), np.bincount(second + 1)


def _entropy(sizes: Indices) -> float:
    shares: Floats = sizes[sizes > 0] / sizes.sum()
    return float(-(shares * np.log(shares)).sum())
