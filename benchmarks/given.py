"""Fingerprints and a condensed matrix, against the usual routes."""

from functools import partial
from pathlib import Path
from typing import Any

import fastcluster
import numpy as np
import pandas as pd
from rdkit import Chem, DataStructs
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from rdkit.ML.Cluster import Butina
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import Job, confirm_equal, header, megabytes, race, row
from mergetree.runtime.arrays import Floats


def run(data: Path) -> None:
    """Print the table."""
    header("Case", "Peer", "Ours, s", "Peer, s", "Speed-up", "Ours, MB", "Peer, MB")
    D = pdist(cases.gaussian(10_000, 10))
    ours = partial(mt.spanning_tree, D, "precomputed")
    _compare("condensed, 10k points", "fastcluster", ours, partial(fastcluster.single, D))
    name = "wehi_10k_smiles"
    for _, smiles in cases.available({name: lambda: pd.read_csv(data / f"{name}.csv").smiles}):
        generator = GetMorganGenerator(radius=2, fpSize=2048)
        prints = [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]
        bits = np.array([list(fingerprint) for fingerprint in prints], bool)
        ours = partial(mt.spanning_tree, bits, "tanimoto")
        _compare(name, "RDKit and SciPy", ours, partial(_bulk_tanimoto_linkage, prints))
        pairs = np.random.default_rng(0).integers(len(bits), size=(2, 100_000))
        ours = partial(mt.spanning_tree, bits[pairs[0]] | bits[pairs[1]], "tanimoto")
        row("100k unions of two of those", "", race(ours)[0][0], "", "", megabytes(ours), "")
        butina = partial(mt.butina, ours.args[0], 0.65)
        row("Butina at 0.65 on those", "", race(butina)[0][0], "", "", megabytes(butina), "")
        ours, peer = partial(mt.butina, bits, 0.65), partial(_rdkit_butina, prints, 0.35)
        times, (found, groups) = race(ours, peer)
        title = (
            f"Butina at 0.65 on {name}: {len(found.representatives):,} and {len(groups):,} groups"
        )
        row(title, "RDKit", *times, times[1] / times[0], megabytes(ours), megabytes(peer))


def _compare(name: str, peer_name: str, ours: Job, peer: Job) -> None:
    times, (span, merges) = race(ours, peer)
    confirm_equal(span.weights, merges[:, 2])
    row(name, peer_name, *times, times[1] / times[0], megabytes(ours), megabytes(peer))


def _rdkit_butina(prints: list[Any], radius: float) -> Any:
    rows = (
        DataStructs.BulkTanimotoSimilarity(last, prints[:i], returnDistance=True)
        for i, last in enumerate(prints)
    )
    return Butina.ClusterData(np.concatenate(list(rows)), len(prints), radius, isDistData=True)


def _bulk_tanimoto_linkage(prints: list[Any]) -> Floats:
    rows = (
        np.array(DataStructs.BulkTanimotoSimilarity(first, prints[i + 1 :], returnDistance=True))
        for i, first in enumerate(prints)
    )
    return linkage(np.concatenate(list(rows)), "single")
