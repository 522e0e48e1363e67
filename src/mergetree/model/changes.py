"""How the clusters of a refit follow from those of an earlier model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import NOISE
from mergetree.model.numbering import Numbering
from mergetree.model.succession import Kind, Traces, succession
from mergetree.runtime.arrays import Indices


class Change(NamedTuple):
    """What became of one cluster since the previous model.

    Attributes
    ----------
    cluster
        Its number.
    kind
        ``"same"``; ``"new"`` if many of its rows fit no old cluster; ``"split"`` if it is a part of
        an old one; ``"merged"`` if it took another in, or was taken in; ``"gone"``.
    share, share_before
        Its share of the rows now, and in the previous model.
    related
        The other clusters that it came from or, if it has no rows now, that its rows went to.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=500) + np.repeat([0, 10, 30], [120, 80, 300])
    >>> first = mt.analyze({"x": x[:200]})
    >>> [(c.cluster, c.kind) for c in mt.analyze({"x": x}, previous=first.model).changes]
    [(0, 'same'), (1, 'same'), (2, 'new')]
    """

    cluster: int
    kind: Kind
    share: float
    share_before: float
    related: list[int]


class History(NamedTuple):
    """What a refit inherits."""

    numbering: Numbering
    names: list[str]
    """The previous model's, by number."""
    changes: list[Change]

    @property
    def kept_names(self) -> dict[int, str]:
        """The old names that still hold. That of a part would be false of a merged cluster."""
        merged = {each.cluster for each in self.changes if each.kind == "merged"}
        return {number: name for number, name in enumerate(self.names) if number not in merged}


def history_of(old: Numbering, names: Sequence[str], traces: Traces, labels: Indices) -> History:
    """Number the clusters, and say what became of each."""
    old_shares, shares = traces.old_shares, np.bincount(labels + 1)[1:] / len(labels)
    found = succession(traces, labels)
    is_fresh = found.ancestors == NOISE
    numbers = np.where(is_fresh, old.issued + is_fresh.cumsum() - 1, old.of(found.ancestors))
    numbering = Numbering(numbers, old.issued + int(is_fresh.sum()))
    changes = [
        Change(
            numbering.number(label),
            found.kinds[label],
            float(shares[label]),
            0.0 if ancestor == NOISE else float(old_shares[ancestor]),
            [old.number(each) for each in found.sources[label] if each != ancestor],
        )
        for label, ancestor in enumerate(found.ancestors.tolist())
    ]
    changes += [
        Change(
            old.number(label),
            "merged" if successors else "gone",
            0.0,
            float(old_shares[label]),
            list(map(numbering.number, successors)),
        )
        for label, successors in found.successors.items()
    ]
    return History(numbering, list(names), sorted(changes))
