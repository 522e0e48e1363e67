"""The saved-model format: a NumPy ``.npz`` archive with a JSON header, read without pickle."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.placing.placer import Placer
from mergetree.runtime.archives import MODEL_ENTRY, Contents, write_archive
from mergetree.runtime.arrays import Array, frozen_view
from mergetree.runtime.choices import choose
from mergetree.space.metrics import Metric, metric_name
from mergetree.space.mixed import Coding, Mixed
from mergetree.space.numbers import is_sparse
from mergetree.space.origin import Origin
from mergetree.space.periodic import box_lengths
from mergetree.space.scaling import Scaling
from mergetree.spanning.queries import Near

VERSION = 2
_KINDS = "number", "ordered", "category", "flag"


def write_model(
    path: str | os.PathLike[str], placer: Placer, header: dict[str, Any], arrays: dict[str, Array]
) -> None:
    """Save a placer, with what its owner adds."""
    known = placer.known
    own: dict[str, Any] = {
        "version": VERSION,
        "metric": None if callable(placer.metric) else placer.metric,
        "scaling": placer.scaling and asdict(placer.scaling),
        "contamination": placer.contamination,
        "is_adapted": placer.is_adapted,
        "is_compact": placer.is_compact,
        "tries_centres": placer.tries_centres,
        "is_approximate": placer.is_approximate,
        "box": placer.box,
        "fills_by_position": placer.fills_by_position,
    }
    if isinstance(known, Near):
        arrays = arrays | {"near_rows": known.rows, "near_distances": known.distances}
    elif isinstance(known, Mixed):
        own |= {"codings": known.codings, "column_names": known.origin.column_names}
        arrays = arrays | {"rows": known.rows}
    elif is_sparse(known):
        own["width"] = known.shape[1]
        arrays = arrays | {"values": known.data, "columns": known.indices, "starts": known.indptr}
    elif known.dtype == bool:
        own["width"] = known.shape[1]
        arrays = arrays | {"bits": np.packbits(known, axis=1)}
    else:
        arrays = arrays | {"rows": known}
    rule = {"labels": placer.labels, "reach": placer.reach, "leaders": placer.leaders}
    arrays = arrays | {name: values for name, values in rule.items() if values is not None}
    write_archive(path, MODEL_ENTRY, own | header, arrays)


def read_placer(contents: Contents, metric: Metric | None = None) -> Placer:
    """Check what was saved, and put it together. A function as the metric comes from the owner."""
    header, arrays = contents
    scaling = header["scaling"] and Scaling.from_saved(header["scaling"])
    labels, reach = arrays["labels"].astype(np.intp, casting="safe"), arrays.get("reach")
    known, n = _known(contents, scaling), len(labels)
    if isinstance(known, Near):
        is_whole = known.rows.shape == known.distances.shape and known.rows.ndim == 2
        is_whole &= bool(((known.rows >= 0) & (known.rows < n)).all())
    else:
        rows, width = (known.rows if isinstance(known, Mixed) else known).shape
        is_whole = rows == n and (not scaling or len(scaling.centre) == width) and width > 0
    is_whole &= labels.shape == (n,) and -1 <= labels.min() <= labels.max() < n
    is_whole &= reach is None or reach.shape == (n,)
    if not is_whole or not 0 <= header["contamination"] < 1:
        raise InputError("its parts do not fit together")
    leaders = np.arange(n)[arrays["leaders"]] if "leaders" in arrays else None
    metric = metric or metric_name(header["metric"])
    is_adapted = header["version"] > 1 and header["is_adapted"] is True
    if is_adapted and not isinstance(known, np.ndarray):
        raise InputError("its parts do not fit together")
    box = header.get("box") and tuple(box_lengths(header["box"], known.shape[1]).tolist())
    return Placer(
        known,
        labels,
        metric,
        scaling,
        contamination=header["contamination"],
        reach=reach,
        leaders=leaders,
        is_adapted=is_adapted,
        fills_by_position=header["version"] == 1 or header["fills_by_position"] is True,
        is_compact=header["version"] > 1 and header["is_compact"] is True and labels.min() >= 0,
        box=box,
        tries_centres=header.get("tries_centres") is True,
        is_approximate=header.get("is_approximate") is True,
    )


def _known(contents: Contents, scaling: Scaling | None) -> Any:
    header, arrays = contents
    if "near_rows" in arrays:
        neighbours = arrays["near_rows"].astype(np.intp, casting="safe")
        return Near(neighbours, arrays["near_distances"].astype(float))
    if "bits" in arrays:
        return np.unpackbits(arrays["bits"], axis=1)[:, : header["width"]].astype(bool)
    if "starts" in arrays:
        from scipy.sparse import csr_array  # Slow to import.

        parts = arrays["values"], arrays["columns"], arrays["starts"]
        rows = csr_array(parts, (len(parts[2]) - 1, header["width"]))
        rows.check_format(full_check=True)
        return rows
    if "codings" not in header:
        return arrays["rows"]
    codings = tuple(
        Coding(choose("kind", kind, _KINDS), tuple(map(str, levels)))
        for kind, levels in header["codings"]
    )
    origin = Origin("exact", "gower", 1, scaling, len(codings), tuple(header["column_names"]))
    rows = np.ascontiguousarray(arrays["rows"], float).reshape(-1, len(codings))
    return Mixed(frozen_view(rows), codings, origin)
