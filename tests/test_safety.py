"""Nothing that was left out gets into an output, and no output replaces an input."""

import base64
import gzip
import json
import re
import tempfile
from pathlib import Path

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mergetree as mt

ROWS = np.arange(40)
MARKED = {
    "name": [f"Zq{row}" for row in ROWS],
    "Unnamed: 0": [f"Zq{row}" for row in ROWS],
    "patient_id": 7351900 + ROWS,
    "status": ["Zq ill", "Zq well"] * 20,
    "remark": [f"Zqword {'Zqleft' if row % 2 else 'Zqright'} was seen on {row}" for row in ROWS],
    "visit": [f"1873-01-{row % 28 + 1:02}" for row in ROWS],
    "income": 73519.25 + ROWS,
    "latitude": 52.73519 + ROWS / 100,
    "longitude": 4.73519 + ROWS / 100,
}
"""A column of each role. Each holds one of the markers."""
MARKERS = re.compile(
    r"(?i:zq(?:\d+\b| ill| well|word|left|right))|7351900|73519\.25|\.73519\b|1873-01"
)


def measurements():
    values = np.random.default_rng(0).normal(size=(40, 3)) + 8 * (ROWS % 2)[:, None]
    values[5, 1:] = values[7] = np.nan  # The notes name such rows.
    return pd.DataFrame(values.round(2), columns=["alb", "crp", "glu"])


def unpacked(text):
    """Inflate what a page packs, and take out its images, whose letters are random."""
    text = re.sub(r"base64,[^\"]*", "", text)
    packed = re.compile(r"H4sI[A-Za-z0-9+/=]+")
    return packed.sub(lambda match: gzip.decompress(base64.b64decode(match[0])).decode(), text)


def all_outputs(result, folder):
    result.model.save(folder / "model.npz")
    with np.load(folder / "model.npz") as archive:
        model = [
            each.tobytes().decode() if each.dtype == np.uint8 else each.tolist()
            for each in archive.values()
        ]
    figures = [path.read_text() for path in result.save_figures(folder)]
    parts = [repr(result), json.dumps(result.to_dict()), result.to_html(), *figures, str(model)]
    return unpacked("\n".join(parts))


@settings(max_examples=12)
@given(
    hidden=st.permutations(list(MARKED)),
    count=st.integers(1, len(MARKED)),
    option=st.sampled_from(["exclude", "columns"]),
    form=st.sampled_from(["frame", "csv", "parquet", "metadata"]),
    metric=st.sampled_from([None, "gower"]),
)
def test_a_column_that_was_left_out_is_in_no_output(hidden, count, option, form, metric):
    hidden = hidden[:count]
    frame = pd.DataFrame({name: MARKED[name] for name in hidden}).join(measurements())
    options = {"exclude": hidden} if option == "exclude" else {"columns": ["alb", "crp", "glu"]}
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), frame
        if form == "csv":
            frame.to_csv(table := folder / "table.csv", index=False)
        elif form == "parquet":
            frame.set_index(hidden[0]).to_parquet(table := folder / "table.parquet")
        elif form == "metadata":
            table, metric = measurements().to_numpy(), None
            options = {"metadata": frame, "exclude": hidden}
        result = mt.analyze(table, metric=metric, resamples=0, **options)
        assert MARKERS.findall(all_outputs(result, folder)) == []
        assert MARKERS.search(result.to_frame().to_csv())


@pytest.mark.parametrize("name", ["name", "status", "remark", "income", "latitude"])
def test_the_markers_are_found_in_a_column_that_is_not_left_out(name, tmp_path):
    frame = measurements().assign(**{name: MARKED[name]})
    assert MARKERS.search(all_outputs(mt.analyze(frame, resamples=0), tmp_path))


def test_a_column_that_another_option_names_is_asked_for():
    frame = measurements().assign(who=MARKED["name"])
    assert "Zq" in repr(mt.analyze(frame, columns=["alb", "crp"], names="who", resamples=0))


def test_a_total_is_known_by_its_label_in_a_column_that_was_left_out(write):
    file = write("region,x,y\na,1,2\nb,2,3\nNorth Total,3,5\nc,7,1\nd,8,2\nSouth Total,15,3\n")
    labels = mt.analyze(file, columns=["x", "y"], height=2).labels
    assert labels.tolist() == [0, 0, -2, 1, 1, -2]


@pytest.mark.parametrize(
    "command",
    ["cluster x.npy", "tree x.npy", "modes x.npy", "compare x.npy x.npy", "percolate x.npy"],
)
def test_no_command_writes_over_its_metadata(cli, command):
    np.save("x.npy", np.random.default_rng(0).normal(size=(40, 2)))
    Path("rows.csv").write_text(before := "sample\n" + "".join(f"s{row}\n" for row in ROWS))
    assert "is the input" in cli.error(*command.split(), "--metadata", "rows.csv", "-o", "rows.csv")
    assert Path("rows.csv").read_text() == before


def test_no_method_of_a_result_writes_over_an_input(cli, tmp_path, monkeypatch):
    np.save("x.npy", np.random.default_rng(0).normal(size=(40, 2)))
    Path("dendrogram.svg").write_text("sample\n" + "".join(f"s{row}\n" for row in ROWS))
    result = mt.analyze("x.npy", metadata="dendrogram.svg", resamples=0)
    monkeypatch.chdir(tmp_path.parent)
    for write in (result.to_html, result.model.save):
        for name in ("x.npy", "dendrogram.svg"):
            with pytest.raises(mt.InputError, match="is the input"):
                write(tmp_path / name)
    with pytest.raises(mt.InputError, match="is the input"):
        result.save_figures(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dendrogram.svg", "x.npy"]


def test_a_workbook_opens_whatever_its_cells_hold(cli, write):
    write("note,x\na\ufffeb\uffff\x0b\U0001f600,0.5\nc,1.5\nd,9.5\n")
    cli("cluster", "data.csv", "--height", 2, "-o", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["A2"].value == "a\ufffdb\ufffd\ufffd\U0001f600"


@settings(max_examples=6)
@given(
    hidden=st.permutations(["name", "status", "remark"]),
    option=st.sampled_from(["exclude", "columns"]),
    named=st.booleans(),
)
def test_a_column_that_is_left_out_of_a_refit_is_in_no_inherited_name(hidden, option, named):
    frame = measurements().assign(**{name: MARKED[name] for name in hidden[:2]})
    options = {"exclude": hidden[:2]} if option == "exclude" else {"columns": "alb,crp,glu"}
    first = options | {"classes": hidden[0], "names": hidden[1]} if named else {}
    old = mt.analyze(frame, resamples=0, **first)
    refit = mt.analyze(frame, previous=old.model, resamples=0, **options)
    with tempfile.TemporaryDirectory() as name:
        assert MARKERS.findall(all_outputs(refit, Path(name))) == []
    assert np.array_equal(refit.labels, old.labels)


def test_a_refit_that_leaves_out_no_more_than_before_keeps_the_names():
    frame = measurements().assign(status=MARKED["status"], name=MARKED["name"])
    old = mt.analyze(frame, exclude="name", resamples=0)
    refit = mt.analyze(frame.drop(columns="status"), exclude="name", previous=old.model)
    assert refit.names == old.names == ["Zq ill", "Zq well"]


@pytest.mark.parametrize("hidden", [["cell"], ["cell", "status"]])
def test_barcodes_that_were_left_out_are_in_no_output(hidden, tmp_path):
    obs = pd.DataFrame({name: MARKED[name] for name in hidden[1:]}, index=MARKED["name"])
    cells = anndata.AnnData(obs=obs, obsm={"X_pca": measurements().fillna(0).to_numpy()})
    assert MARKERS.search(all_outputs(mt.analyze(cells, resamples=0), tmp_path))
    result = mt.analyze(cells, exclude=hidden, resamples=0)
    assert MARKERS.findall(all_outputs(result, tmp_path)) == []
    result.annotate(cells)
    with pytest.raises(mt.InputError, match="the analysed cells"):
        result.annotate(cells[::-1].copy())
