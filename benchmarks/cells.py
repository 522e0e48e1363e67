"""Single cells as AnnData, against scanpy's neighbours, Leiden, UMAP and ranking of markers."""

from pathlib import Path

import numpy as np
import scanpy
from anndata import AnnData
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row, timed_peak

_TYPES, _GENES, _EXPRESSED = 20, 20_000, 1000
# scanpy 1.11 calls this on what pynndescent 0.8 gives it, which is no longer a matrix.
sparse.csr_array.getnnz = sparse.csr_matrix.getnnz


def run(data: Path) -> None:
    """Print the tables."""
    header("Adjusted Rand index", "Ours", "Leiden")
    for each in cases.labelled_sets(data):
        if each.name.startswith("omics_sc_"):
            cells = AnnData(shape=(len(each.X), 0), obsm={"X_pca": each.X})
            ours = mt.analyze(cells, resamples=0).labels
            _leiden(cells)
            scores = (
                adjusted_rand_score(each.classes, labels) for labels in (ours, cells.obs.leiden)
            )
            row(each.name, *scores)
    small, large = simulated(10_000)[0], simulated(100_000)
    race(lambda: _ours(small), lambda: _scanpy(small), rounds=1)
    header("100,000 cells, 20,000 genes", "Seconds", "Peak, MB", "Adjusted Rand index")
    for name, job, key in (("Ours", _ours, "mergetree"), ("scanpy", _scanpy, "leiden")):
        cells, types = large
        seconds, peak = timed_peak(lambda job=job, cells=cells: job(cells))
        row(name, seconds, f"{peak / 1e6:,.0f}", adjusted_rand_score(types, cells.obs[key]))


def simulated(n: int) -> tuple[AnnData, np.ndarray]:
    """Cells of 20 types in 50 components. Each expresses 1,000 genes, some of its type's own."""
    random = np.random.default_rng(0)
    types = random.choice(_TYPES, n, p=random.dirichlet([3] * _TYPES))
    spreads = 3 / np.sqrt(np.arange(1, 51))
    components = random.normal(0, 2 * spreads, (_TYPES, 50))[types] + random.normal(size=(n, 50))
    stride = _GENES // _EXPRESSED
    genes = random.integers(stride, size=(n, _EXPRESSED), dtype=np.int32)
    genes[:, :10] = types[:, None]
    genes += np.arange(0, _GENES, stride, dtype=np.int32)
    values = np.log1p(random.exponential(2, genes.size).astype(np.float32))
    starts = np.arange(0, genes.size + 1, _EXPRESSED, dtype=np.int32)
    X = sparse.csr_matrix((values, genes.ravel(), starts), (n, _GENES))
    return AnnData(X, obsm={"X_pca": components.astype(np.float32)}), types


def _ours(cells: AnnData) -> None:
    result = mt.analyze(cells)
    result.annotate(cells)
    result.profiles()


def _leiden(cells: AnnData) -> None:
    scanpy.pp.neighbors(cells, use_rep="X_pca")
    scanpy.tl.leiden(cells, flavor="igraph", n_iterations=2)


def _scanpy(cells: AnnData) -> None:
    _leiden(cells)
    scanpy.tl.umap(cells)
    scanpy.tl.rank_genes_groups(cells, "leiden")
