"""Open what was saved."""

import os
from pathlib import Path
from typing import Any

from mergetree.hierarchy.tree import load_tree
from mergetree.model.model import load_model
from mergetree.runtime.archives import MODEL_ENTRY, is_archive


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved tree or model. No code from the file is run.

    Parameters
    ----------
    path
        A file that a ``save`` method, ``tree -o`` or ``cluster --save-model`` wrote.

    Returns
    -------
    ClusterTree, Model or estimator
        Whichever was saved.

    Examples
    --------
    >>> import mergetree as mt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mt.cluster_tree([0, 1, 3]).save(path := pathlib.Path(folder, "saved"))
    ...     mt.load(path).n_points
    3
    """
    return load_model(path) if is_archive(Path(path), MODEL_ENTRY) else load_tree(path)
