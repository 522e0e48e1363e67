"""The automatic choice of engine, against the better of the two."""

from functools import partial
from pathlib import Path

from benchmarks import cases
from benchmarks.measure import header, race, row
from mergetree.runtime.arrays import Floats
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning.engines import exact_edges, tile_edges
from mergetree.spanning.exact import Engine, span_space
from mergetree.spanning.kdtree.engine import KdSearch


def run(data: Path) -> None:
    """Print the table."""
    inputs: cases.Cases = {
        f"{make.__name__} 40k x {columns}": partial(make, 40_000, columns)
        for make in (cases.gaussian, cases.blobs, cases.surface)
        for columns in (6, 8, 10, 16, 24)
    }
    inputs["letter"] = lambda: cases.table(data / "letter.csv.gz")
    inputs["shuttle"] = lambda: cases.table(data / "shuttle.csv.gz")
    engines = exact_edges, lambda *job: KdSearch(*job).edges(), tile_edges
    header("Case", "min_samples", "Automatic, s", "k-d tree, s", "Tiles, s", "Automatic / better")
    worst = 0.0
    for name, X in cases.available(inputs):
        for min_samples in (1, 10):
            times, _ = race(*(partial(_span, X, min_samples, e) for e in engines), rounds=2)
            row(name, min_samples, *times, times[0] / min(times[1:]))
            worst = max(worst, times[0] / min(times[1:]))
    print(f"\nAt worst {worst:.3g}x.")


def _span(X: Floats, min_samples: int, engine: Engine) -> None:
    with Pool(None) as pool:
        span_space(make_space(X, "euclidean", None, pool), min_samples, pool, engine)
