"""The inputs: generated ones, and real ones from the data folder."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mergetree.runtime.arrays import Floats, Indices

Cases = dict[str, Callable[[], Floats]]


class LabelledSet(NamedTuple):
    """Rows with known classes, counted from 0."""

    name: str
    X: Floats
    classes: Indices
    metric: str

    @property
    def count(self) -> int:
        """The number of classes."""
        return len(np.unique(self.classes[self.classes >= 0]))


def labelled_sets(data: Path) -> list[LabelledSet]:
    """Read the folder ``labelled``. Text embeddings are compared by cosine."""
    files = {path.stem: np.load(path) for path in sorted(data.glob("labelled/*.npz"))}
    return [
        LabelledSet(
            name,
            file["X"].astype(float),
            np.unique(file["y"], return_inverse=True)[1],
            "cosine" if name.startswith("text_") else "euclidean",
        )
        for name, file in files.items()
    ]


def shape_sets(data: Path) -> list[LabelledSet]:
    """Read the folder ``bench``, in which the label 0 is background noise."""
    tables = {path.stem: pd.read_csv(path) for path in sorted(data.glob("bench/*.csv"))}
    return [
        LabelledSet(
            name, t.drop(columns="label").to_numpy(float), t.label.to_numpy() - 1, "euclidean"
        )
        for name, t in tables.items()
    ]


def available(cases: Cases) -> Iterator[tuple[str, Floats]]:
    """Make each input in turn, and skip those whose file is missing."""
    for name, make in cases.items():
        try:
            data = make()
        except FileNotFoundError as error:
            print(f"| {name} | skipped: no {Path(error.filename).name} |")
        else:
            yield name, np.ascontiguousarray(data)


def table(path: Path, *dropped: str) -> Floats:
    """Read a table's numeric columns."""
    return pd.read_csv(path).drop(columns=list(dropped)).select_dtypes("number").to_numpy(float)


def gaussian(n: int, columns: int) -> Floats:
    """One standard normal cloud."""
    return np.random.default_rng(0).normal(size=(n, columns))


def clustered(n: int, columns: int) -> Floats:
    """A thousand clumps, whose widths span two orders of magnitude."""
    random = np.random.default_rng(1)
    clump = random.integers(1000, size=n)
    centres, widths = random.uniform(0, 100, (1000, columns)), 10 ** random.uniform(-2, 0, 1000)
    return centres[clump] + gaussian(n, columns) * widths[clump, None]


def blobs(n: int, columns: int) -> Floats:
    """Fifty well separated unit Gaussians."""
    random = np.random.default_rng(1)
    centres = 10 * random.normal(size=(50, columns))
    return centres[random.integers(50, size=n)] + gaussian(n, columns)


def close_blobs(n: int, columns: int, apart: float = 1, count: int = 20) -> Floats:
    """Unit Gaussians in turn, whose centres have this deviation in each column."""
    centres = apart * np.random.default_rng(1).normal(size=(count, columns))
    return centres[np.arange(n) % count] + gaussian(n, columns)


def surface(n: int, columns: int) -> Floats:
    """A curved 8-dimensional surface with a little noise, as embeddings tend to be."""
    random = np.random.default_rng(1)
    angles = gaussian(n, 8) @ random.normal(size=(8, columns)) / 3 + random.uniform(0, 7, columns)
    return np.sin(angles) + 0.02 * random.normal(size=(n, columns))


def uniform(n: int, columns: int) -> Floats:
    """The unit square or cube."""
    return np.random.default_rng(2).random((n, columns))


def curve(n: int, columns: int) -> Floats:
    """A winding line with a little noise."""
    along = np.random.default_rng(3).uniform(0, 20, (n, 1))
    return along * np.sin(along * (1 + np.arange(columns) / 3)) + 0.001 * gaussian(n, columns)


def subspace(n: int, columns: int) -> Floats:
    """A Gaussian on a tilted plane."""
    return gaussian(n, 2) @ np.random.default_rng(4).normal(size=(2, columns))


def unit_length(rows: Floats) -> Floats:
    """Normalise the rows, so that a Euclidean peer finds the cosine tree."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cities(data: Path) -> Floats:
    """The world's cities as unit vectors."""
    lat, lon = np.radians(table(data / "world_cities.csv.gz", "population")).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def many_embeddings(data: Path, n: int) -> Floats:
    """Stand-ins for more sentences: each blends three real ones of a neighbourhood, with noise."""
    real, random = unit_length(embeddings(data)).astype(np.float32), np.random.default_rng(0)
    near = np.vstack([(part @ real.T).argpartition(-100)[:, -100:] for part in np.split(real, 20)])
    rows = np.empty((n, real.shape[1]), np.float32)
    for part in np.array_split(rows, n // 10_000 + 1):
        chosen = near[
            random.integers(len(real), size=len(part)), random.integers(100, size=(3, len(part)))
        ]
        blend = real[chosen].mean(axis=0) + random.normal(0, 0.015, part.shape)
        part[:] = unit_length(blend)
    return rows


def embeddings(data: Path) -> Floats:
    """Sentence embeddings."""
    return np.load(data / "embeddings_20k.npy").astype(float)
