"""AnnData: a representation to measure, the cells' table beside it, and genes to describe by."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mergetree.datasets.genes import Genes, genes_of, in_memory
from mergetree.errors import InputError
from mergetree.runtime.wording import listed
from mergetree.tables.sources import first_bytes
from mergetree.tables.writing import unused_name

LABELS_KEY = "mergetree"
_USUAL = "X_pca"
_HDF5 = b"\x89HDF\r\n\x1a\n"


class SingleCells(NamedTuple):
    """The parts of an AnnData object."""

    source: str
    representation: str
    basis: str | None
    rows: Any
    obs: Any
    genes: Genes | None


def is_anndata(given: Any) -> bool:
    """Recognise the object without importing its library."""
    return hasattr(given, "obsm") and hasattr(given, "obs")


def single_cells_of(given: Any, representation: str | None) -> SingleCells | None:
    """Take an AnnData object or file apart. Any other input gives None."""
    source = "the AnnData object"
    if isinstance(given, str | os.PathLike) and first_bytes(Path(given), len(_HDF5)) == _HDF5:
        source, given = str(Path(given)), _read(Path(given))
    if not is_anndata(given):
        return None
    representation = representation or _USUAL
    if representation != "X" and representation not in given.obsm:
        others = (
            f" It has {listed(list(given.obsm))}, which `use_rep` chooses." if given.obsm else ""
        )
        raise InputError(
            f"There is no representation {representation!r} in {source}.{others} Make one with "
            "scanpy: pp.normalize_total, pp.log1p, pp.highly_variable_genes and pp.pca."
        )
    if representation == "X" and given.X is None:
        raise InputError(f"There is no X in {source}. Copy one of its layers there.")
    rows = given.X if representation == "X" else given.obsm[representation]
    ours = [key for key in given.obs if f"X_{key}" in given.obsm and f"{key}_colors" in given.uns]
    obs = given.obs.drop(columns=[LABELS_KEY, *ours], errors="ignore")  # Our answers are no class.
    obs.insert(0, unused_name("cell", list(obs.columns)), obs.index)  # So that files keep it.
    basis = _basis(given, representation)
    return SingleCells(source, representation, basis, in_memory(rows), obs, genes_of(given))


def require_same_basis(fitted: str | None, given: str | None, representation: str | None) -> None:
    """Refuse cells whose columns mean something else than a model's, where both are known."""
    if fitted is None or given is None or fitted == given:
        return
    if representation == "X":
        raise InputError("The cells have other genes than the model, or in another order.")
    raise InputError(
        "The cells have a PCA of their own, whose components are not the model's. Project them on "
        "the old components with scanpy.tl.ingest, from an object that has no uns['pca']."
    )


def _basis(cells: Any, representation: str) -> str | None:
    """Digest the genes' names, or the components' variances, which any subset of cells keeps."""
    if representation == "X":
        return sha256("\n".join(map(str, cells.var_names)).encode()).hexdigest()
    if "pca" in representation and "variance" in cells.uns.get("pca", {}):
        return sha256(np.asarray(cells.uns["pca"]["variance"], "<f4").tobytes()).hexdigest()
    return None


def _read(path: Path) -> Any:
    try:
        import anndata
    except ImportError as error:
        raise InputError(
            f'{path} needs anndata. In a clone, run: pip install ".[cells]"'
        ) from error
    try:
        return anndata.read_h5ad(path)
    except Exception as error:  # Its readers raise whatever they meet.
        raise InputError(f"{path} is damaged, or is HDF5 but not AnnData: {error}") from error
