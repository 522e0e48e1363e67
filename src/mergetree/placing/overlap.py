"""Memberships where clusters overlap, from a mixture of Gaussians.

A clustering draws a sharp border, so the neighbours of a row just beside it all agree, although the
row could as well have come from the other side. A mixture knows that, where it fits.
"""

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices

MOST_CLUSTERS = 64
_AXES, _ROUNDS = 24, 25
_AGREEMENT = 0.92
"""Two clusters count as Gaussians if the mixture sorts this share of their rows as they are."""


class Mixture:
    """A Gaussian for each cluster, on the leading principal axes of a sample of its rows."""

    def __init__(self, points: Floats, labels: Indices, touch: Flags) -> None:
        self._centre = points.mean(axis=0)
        centred = points - self._centre
        _, spreads, axes = np.linalg.svd(centred[:: len(points) // 1000 + 1], full_matrices=False)
        self._axes = axes[: min(_AXES, int((spreads > 1e-9 * spreads[0]).sum()))].T / spreads[0]
        own = np.eye(len(touch))[labels]
        shares: Floats = own
        for _ in range(_ROUNDS):  # The border cut the tails off. These rounds give them back.
            self._fit(centred @ self._axes, shares)
            scores = self.log_densities(points)
            shares = softmax(np.where(touch[labels], scores, -np.inf))
        wins = own.T @ ((scores * own).sum(axis=1, keepdims=True) >= scores)
        shares_won = wins / own.sum(axis=0)[:, None].clip(1)
        self.overlaps: Flags = touch & (shares_won + shares_won.T >= 2 * _AGREEMENT)
        """Whether each two clusters touch, and are Gaussians."""

    def log_densities(self, points: Floats) -> Floats:
        """Give each row's log density under each cluster, weighted by its size."""
        places = (points - self._centre) @ self._axes
        scores = np.empty((len(points), len(self._means)))
        for cluster, (mean, root) in enumerate(zip(self._means, self._roots, strict=True)):
            scores[:, cluster] = -(((places - mean) @ root) ** 2).sum(axis=1) / 2
        return scores + self._offsets

    def _fit(self, places: Floats, shares: Floats) -> None:
        sizes, width = shares.sum(axis=0) + 1e-9, places.shape[1]
        self._means = shares.T @ places / sizes[:, None]
        clusters = zip(self._means, shares.T, strict=True)
        scatters = np.array([(places - mean).T * own @ (places - mean) for mean, own in clusters])
        # A cluster with few rows for its dimension takes the others' shape.
        pooled, borrowed = scatters.sum(axis=0) / sizes.sum(), width * (width + 1)
        pooled += (np.trace(pooled) / len(places) + 1e-12) * np.eye(width)
        covariances = (scatters + borrowed * pooled) / (sizes + borrowed)[:, None, None]
        self._roots = np.linalg.cholesky(np.linalg.inv(covariances))
        self._offsets = np.log(sizes) + np.log(np.linalg.diagonal(self._roots)).sum(axis=1)


def softmax(scores: Floats) -> Floats:
    """Turn each row of logarithms into shares that add up to 1."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
