"""The first filter on x86: snapped rows, screened a tile at a time."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, bits, first_bit, highest, load, spread
from mergetree.runtime.processor import compiles_for
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.norms import HALF
from mergetree.space.points import Points
from mergetree.spanning.tiles.product import exact_distances
from mergetree.spanning.tiles.ranking import PassState, offer
from mergetree.spanning.tiles.screening import (
    PANEL,
    TILE,
    Screen,
    first_tile,
    flag_pairs,
    flagged_others,
    has_vnni,
    hold,
    in_turns,
    is_flooded,
)
from mergetree.spanning.tiles.snapping import MAX_COLUMNS, Frame, Snapped, score
from mergetree.spanning.tiles.tiler import Scorer


@cache
def integers_pay(columns: int) -> bool:
    """Say whether this processor multiplies pairs of int16 in one instruction."""
    return columns <= MAX_COLUMNS and compiles_for("avx2")


class Job(NamedTuple):
    """One task."""

    snapped: Snapped
    screen: Screen
    component: Indices
    """Of each held row, and so is the floor."""
    floor: Floats
    mutual: bool
    state: PassState


class IntegerFilter(Scorer):
    """Ranks the rows by their snapped scores."""

    dtype = np.float32

    def __init__(self, points: Points | Borrowed, frame: Frame, pool: Pool) -> None:
        self.points, self.frame = points, frame
        self.snapped = frame.snap(points, pool)

    def sweep(self, rows: Indices, others: Indices, mutual: bool, state: PassState) -> None:
        screen = Screen.of(self.snapped, rows, state.ranking.limits[rows])
        job = Job(
            self.snapped,
            screen,
            state.component[screen.rows],
            state.floor[screen.rows],
            mutual,
            state,
        )
        job.floor[len(rows) :] = np.inf  # Spare lanes are infinitely far away.
        in_turns(
            others, lambda some: self._roughly(job, some), lambda some: _pass(job, some, False)
        )

    def _roughly(self, job: Job, others: Indices) -> int:
        return _pass(job, others, has_vnni())

    def least_distances(self, scores: Floats) -> Floats:
        lengths = self.frame.least_lengths(scores)
        return lengths * lengths / 2 if self.points.norm.key == HALF else lengths

    def least_scores(self, distances: Floats) -> Floats:
        is_half = self.points.norm.key == HALF
        return self.frame.least_scores(np.sqrt(2 * distances) if is_half else distances)

    def distances(self, rows: Indices, neighbours: Indices, scores: Floats) -> Floats:
        assert isinstance(self.points, Points)
        return exact_distances(self.points, rows, neighbours)


class SnappedScorer(IntegerFilter):
    """Takes the snapped rows for the rows themselves. Its distances are off by about one step."""

    def least_distances(self, scores: Floats) -> Floats:
        halves = scores.astype(float).clip(0) * self.frame.step**2
        return halves if self.points.norm.key == HALF else np.sqrt(2 * halves)

    def least_scores(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore"):
            halves = distances if self.points.norm.key == HALF else distances**2 / 2
            return (halves / self.frame.step**2).clip(max=1e37).astype(np.float32)

    def distances(self, rows: Indices, neighbours: Indices, scores: Floats) -> Floats:
        return self.least_distances(scores)


@kernel
def _pass(job: Job, others: Indices, in_bytes: bool) -> int:
    """Returns how many of the others are done."""
    screen, done, misses = job.screen, 0, 0
    hold(job.snapped, screen, others, in_bytes)
    shortest = first_tile(screen)
    while done < len(others) and not job.state.stopped[0]:
        some = others[done : done + min(max(done, shortest), TILE)]
        read_limits(job, some)
        flag_pairs(job.snapped, screen, some)
        misses += offer_flagged(job, some)
        done += len(some)
        if screen.zoom[0] and is_flooded(job.snapped, screen, misses, done):
            break
    return done


@inline
def read_limits(job: Job, some: Indices) -> None:
    """A limit read without the lock may be stale, but only too high, which loses nothing."""
    if job.mutual:
        for other in range(len(some)):
            job.screen.other_limits[other] = job.state.ranking.limits[some[other]]


@inline
def offer_flagged(job: Job, some: Indices) -> int:
    """Score the flagged pairs from two components, and count those that no list wants."""
    screen, state, misses = job.screen, job.state, 0
    for panel in range(len(screen.panels)):
        for first in range(0, len(some), WIDTH):
            flagged = flagged_others(screen, panel, first)
            while flagged:
                other = np.uint64(first + first_bit(flagged))
                flagged &= flagged - 1
                row, limit = some[other], screen.other_limits[other]
                hits = screen.masks[np.uint64(panel), other] & _eligible(job, panel, row, limit)
                while hits:
                    place = np.uint64(panel * PANEL + first_bit(hits))
                    hits &= hits - 1
                    held = screen.rows[place]
                    value = max(score(job.snapped, row, held), job.floor[place], state.floor[row])
                    misses += value >= max(limit, screen.limits[place])
                    if value < screen.limits[place]:
                        screen.limits[place] = offer(state.ranking, held, value, row)
                    if value < limit:
                        limit = screen.other_limits[other] = offer(state.ranking, row, value, held)
    return misses


@inline
def _eligible(job: Job, panel: int, row: int, limit: float) -> int:
    """Flag the held rows of another component, unless the floors alone rule the pair out."""
    home, floor, flags = spread(job.state.component[row]), spread(job.state.floor[row]), 0
    for half in range(2):
        start = panel * PANEL + half * WIDTH
        bar = highest(load(job.screen.limits, start), spread(limit))
        is_low = highest(load(job.floor, start), floor) < bar
        flags |= bits(is_low & (load(job.component, start) != home)) << half * WIDTH
    return flags
