"""The public sets that the shipped judge was fitted on, and whether a folder holds them."""

import csv
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn import datasets

from benchmarks.cases import LabelledSet

MANIFEST = Path(__file__).with_name("manifest.csv")
SEED = 0
_EXAMPLES = Path(__file__).parents[1] / "examples"


def checksums() -> dict[str, str]:
    """Give each listed file's SHA-256."""
    with MANIFEST.open(encoding="utf-8") as file:
        return {line["file"]: line["sha256"] for line in csv.DictReader(file)}


def digest(sums: dict[str, str]) -> str:
    """Sum up the names and checksums of some files."""
    return sha256("".join(f"{name} {sums[name]}\n" for name in sorted(sums)).encode()).hexdigest()


def files_in(data: Path) -> dict[str, str]:
    """Give the SHA-256 of each set in a folder."""
    paths = [*data.glob("labelled/*.npz"), *data.glob("bench/*.csv")]
    return {p.relative_to(data).as_posix(): sha256(p.read_bytes()).hexdigest() for p in paths}


def fitted_on(data: Path) -> dict[str, object]:
    """Say what a fit on this folder rests on. The weights record that."""
    found, listed = files_in(data), checksums()
    held = sum(found.get(name) == checksum for name, checksum in listed.items())
    what = "the sets of fitting/manifest.csv, and generated data"
    if not any(name.startswith("labelled") for name in found):
        what = "generated and bundled data, without the labelled sets of fitting/manifest.csv"
    elif found != listed:
        what = f"{len(found)} sets, with {held} of the manifest's {len(listed)}, and generated data"
    return {"data": what, "digest": digest(found), "seed": SEED}


def bundled_sets() -> list[LabelledSet]:
    """Give the labelled sets that come with this project or with scikit-learn."""
    birds = pd.read_csv(_EXAMPLES / "penguins.csv").dropna()
    intents = pd.read_csv(_EXAMPLES / "banking_messages.csv").category
    tables = {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "wdbc": datasets.load_breast_cancer(return_X_y=True),
        "penguins": (birds.filter(regex="_(mm|g)$").to_numpy(), pd.factorize(birds.species)[0]),
    }
    embeddings = np.load(_EXAMPLES / "banking_embeddings.npy").astype(float)
    return [
        *(LabelledSet(name, zscore(X), y, "euclidean") for name, (X, y) in tables.items()),
        LabelledSet("digits", *datasets.load_digits(return_X_y=True), "euclidean"),
        LabelledSet("text_banking", embeddings, pd.factorize(intents)[0], "cosine"),
    ]
