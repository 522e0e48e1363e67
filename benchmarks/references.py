"""The command line's results on real data, against values computed with other libraries."""

import json
import math
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import header, row

_NCI = "cluster nci_5k_smiles.csv --smiles smiles --similarity"
# For a tree, its length and top merge. For a cut, the number of groups and the largest.
_EXPECTED = {
    "tree olive.csv --scale zscore": (399.942140758, 2.53318748582),
    "tree digits.csv --exclude digit": (30692.759899, 32.109188716),
    "tree letter.csv.gz": (39280.2334919, 5.74456264654),
    "tree shuttle.csv.gz --scale none": (155349.039451, 12902.5452528),
    "tree nyc_flights.csv.gz --scale none": (3173844.28424, 1763.59377409),
    "tree mnist_5k.csv.gz --exclude digit": (6303634.41761, 2193.53276702),
    "tree embeddings_20k.npy --metric cosine": (6236.51698889, 0.691560363067),
    "tree eurodist.csv": (8521, 817),
    "tree watervoles_dist.csv": (0.757, 0.234),
    "cluster world_cities.csv.gz --metric haversine --height 10": (54501, 58862),
    f"{_NCI} 0.7": (4172, 19),
    f"{_NCI} 0.6": (3150, 173),
    f"{_NCI} 0.5": (1562, 2412),
}


def run(data: Path) -> None:
    """Print the table, and stop at a wrong value."""
    header("Command", "Found")
    for words, expected in _EXPECTED.items():
        if not (data / words.split()[1]).exists():
            row(f"`{words}`", "skipped")
            continue
        command = [sys.executable, "-m", "mergetree", *words.split(), "--json"]
        facts = json.loads(subprocess.check_output(command, cwd=data, stderr=subprocess.DEVNULL))
        if "sizes" in facts:
            found = facts["clusters"], facts["sizes"][0]
        else:
            found = facts["tree_length"], facts["top_merge"]
        row(f"`{words}`", ", ".join(f"{value:.12g}" for value in found))
        if not all(math.isclose(a, b, rel_tol=1e-11) for a, b in zip(found, expected, strict=True)):
            sys.exit(f"Expected {expected}.")
