"""The spanning tree in few dimensions, against quitefastmst."""

from functools import partial
from pathlib import Path

import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import confirm_equal, header, megabytes, race, row, summarise
from benchmarks.peers import quitefastmst_weights


def run(data: Path) -> None:
    """Print the tables."""
    _compare(
        {
            "Gaussian 1M x 2": lambda: cases.gaussian(10**6, 2),
            "Gaussian 1M x 3": lambda: cases.gaussian(10**6, 3),
            "Gaussian 200k x 5": lambda: cases.gaussian(200_000, 5),
            "clustered 1M x 3": lambda: cases.clustered(10**6, 3),
            "uniform 500k x 2": lambda: cases.uniform(500_000, 2),
            "curve 500k x 3": lambda: cases.curve(500_000, 3),
            "random walk 500k x 3": lambda: cases.gaussian(500_000, 3).cumsum(axis=0),
            "lognormal 500k x 3": lambda: np.exp(2 * cases.gaussian(500_000, 3)),
            "plane in 300k x 7": lambda: cases.subspace(300_000, 7),
            "diamonds": lambda: cases.table(data / "diamonds.csv.gz"),
            "nyc_flights": lambda: cases.table(data / "nyc_flights.csv.gz"),
            "shuttle": lambda: cases.table(data / "shuttle.csv.gz"),
            "cities": lambda: cases.cities(data),
        }
    )
    _compare(
        {
            "letter": lambda: cases.table(data / "letter.csv.gz"),
            "Gaussian 50k x 10": lambda: cases.gaussian(50_000, 10),
        }
    )
    _compare({f"Gaussian {n:,} x 2": partial(cases.gaussian, n, 2) for n in (1000, 3000, 10_000)})


def _compare(inputs: cases.Cases) -> None:
    header("Case", "min_samples", "Ours, s", "Peer, s", "Speed-up", "Ours, MB", "Peer, MB")
    speedups = []
    for name, X in cases.available(inputs):
        for min_samples in (1, 10):
            ours = partial(mt.spanning_tree, X, min_samples=min_samples)
            peer = partial(quitefastmst_weights, X, min_samples)
            (our_time, peer_time), (span, weights) = race(ours, peer)
            confirm_equal(span.weights, weights)
            speedups.append(peer_time / our_time)
            row(name, min_samples, our_time, peer_time, speedups[-1], *map(megabytes, (ours, peer)))
    summarise(speedups)
