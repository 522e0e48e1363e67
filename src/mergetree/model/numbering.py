"""The numbers by which clusters are known, which a refit keeps."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mergetree.hierarchy.cuts import NOISE
from mergetree.runtime.arrays import Indices

Item = TypeVar("Item")


class Numbering(NamedTuple):
    """Labels go by descending size, and so do numbers unless an earlier fit gave them out."""

    numbers: Indices
    """The number of each label."""
    issued: int
    """How many numbers have ever been given out. That of a cluster that is gone stays unused."""

    @classmethod
    def plain(cls, count: int) -> "Numbering":
        """Let each label be its own number."""
        return cls(np.arange(count), count)

    def of(self, labels: Indices) -> Indices:
        """Turn labels into numbers. Noise stays noise."""
        return np.append(self.numbers, NOISE)[labels]

    def number(self, label: int) -> int:
        """Turn one label into its number."""
        return NOISE if label == NOISE else int(self.numbers[label])

    def spread(self, items: Sequence[Item], blank: Item) -> list[Item]:
        """Put the items of the first labels at their numbers, and the blank between them."""
        is_whole = 0 < len(items) == len(self.numbers)
        length = self.issued if is_whole else self.numbers[: len(items)].max(initial=-1) + 1
        spread = [blank] * int(length)
        for number, item in zip(self.numbers.tolist(), items, strict=False):
            spread[number] = item
        return spread
