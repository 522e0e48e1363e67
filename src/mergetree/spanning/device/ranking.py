"""Each query row's best scores, from stock PyTorch operations in float16."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import psutil
import torch

from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.progress import report
from mergetree.spanning.device.halves import Halves
from mergetree.spanning.tiles.survey import Query
from mergetree.spanning.tiles.tiler import chop

_GROUP = 64
_MOST_SCORES = 2**31 - 1
_SHORTCUTS = "allow_fp16_reduced_precision_reduction", "allow_fp16_accumulation"
_SHARE = 1 / 4
"""Of the free memory: for the table, for a stripe of it, and for a chunk of scores."""


def free_bytes(device: Any) -> int:
    """Other devices than CUDA's and AMD's are taken to share this machine's memory."""
    if device.type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0])
    return int(psutil.virtual_memory().available)


class Ranker:
    """Scores a chunk of query rows against a stripe of candidates at a time."""

    def __init__(self, halves: Halves, candidates: int, device: Any) -> None:
        self.halves, self.candidates, self.device = halves, candidates, device
        budget, row_bytes = int(_SHARE * free_bytes(device)), halves.table[0].nbytes
        self.table = torch.from_numpy(halves.table)
        if halves.table.nbytes <= budget:  # Otherwise each stripe is sent in its turn.
            self.table = self.table.to(device)
        self.stripe_rows = min(max(budget // row_bytes, _GROUP), candidates)
        scores = min(budget // 2, _MOST_SCORES)
        self.chunk_rows = max(scores // (self.stripe_rows + 8 * _GROUP + row_bytes) // 8 * 8, 8)

    def best(self, query: Query) -> tuple[Indices, Array]:
        """Give each query row's best rows in other components, and their descending scores."""
        # With both sides in the order of their components, a chunk's own lie in one range.
        others = query.component[: self.candidates].argsort(kind="stable")
        places = query.component[query.query_rows].argsort(kind="stable")
        stripes, chunks = chop(others, self.stripe_rows), chop(places, self.chunk_rows)
        rows = np.zeros((len(places), query.length), np.int32)
        scores = np.full(rows.shape, -np.inf, np.float32)
        with _sums_in_float32():
            for done, stripe in enumerate(stripes):
                right = torch.nn.functional.pad(
                    self._rows(stripe), (0, 0, 0, -len(stripe) % (8 * _GROUP))
                )
                homes = query.component[stripe]
                sent_homes = self._sent(homes)
                caps = (
                    self._sent(self.halves.caps(query.core[stripe])) if query.core.any() else None
                )
                for number, chunk in enumerate(chunks):
                    asking = query.query_rows[chunk]
                    own = query.component[asking]
                    tile = products(self._rows(asking)[:, self._sent(self.halves.swapped)], right)
                    tile[:, len(stripe) :] = -torch.inf
                    if caps is not None:
                        tile[:, : len(stripe)].clamp_(max=caps)
                    shared = slice(homes.searchsorted(own[0]), homes.searchsorted(own[-1], "right"))
                    is_own = self._sent(own)[:, None] == sent_homes[shared]
                    tile[:, shared].masked_fill_(is_own, -torch.inf)
                    found, found_scores = _top(tile, query.length)
                    del tile, is_own
                    _merge(rows, scores, chunk, stripe.take(found, mode="clip"), found_scores)
                    report(query.stage, (done + (number + 1) / len(chunks)) / len(stripes))
        return rows, scores

    def _rows(self, rows: Indices) -> Any:
        return self.table[torch.from_numpy(rows.astype(np.int64)).to(self.table.device)].to(
            self.device
        )

    def _sent(self, values: Array) -> Any:
        return torch.from_numpy(values).to(self.device)


def products(left: Any, right: Any) -> Any:
    """Score each of some rows against each of the others."""
    return left @ right.T


def _top(tile: Any, length: int) -> tuple[Indices, Array]:
    """The best scores lie in the groups with the best tops. Strided groups reduce much faster."""
    count = tile.shape[1] // _GROUP
    tile = tile.view(len(tile), _GROUP, count)
    groups = tile.amax(1).topk(min(length, count), sorted=False).indices
    kept = tile.gather(2, groups[:, None].expand(-1, _GROUP, -1)).flatten(1)
    scores, places = kept.topk(min(length, kept.shape[1]))
    width = groups.shape[1]
    columns = places // width * count + groups.gather(1, places % width)
    return columns.cpu().numpy(), scores.float().cpu().numpy()


def _merge(rows: Indices, scores: Array, chunk: Indices, found: Indices, theirs: Array) -> None:
    """A score that is no number goes first, so that the check meets it."""
    both = np.hstack([scores[chunk], np.where(np.isnan(theirs), np.inf, theirs)])
    order = np.argsort(-both, axis=1, kind="stable")[:, : rows.shape[1]]
    rows[chunk] = np.take_along_axis(np.hstack([rows[chunk], found]), order, 1)
    scores[chunk] = np.take_along_axis(both, order, 1)


@contextmanager
def _sums_in_float32() -> Iterator[None]:
    """The proof needs that. The settings are global, so they are put back."""
    settings = torch.backends.cuda.matmul
    changed = [name for name in _SHORTCUTS if getattr(settings, name)]
    try:
        for name in changed:
            setattr(settings, name, False)
        yield
    finally:
        for name in changed:
            setattr(settings, name, True)
