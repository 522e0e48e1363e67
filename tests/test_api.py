import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mergetree as mt


def test_a_path_and_both_kinds_of_frame_give_what_the_command_gives(cli, penguins):
    expected = cli.json("cluster", penguins, "-o", "out.csv")
    labels = pd.read_csv("out.csv").cluster.fillna(-2)
    for table in (penguins, pd.read_csv(penguins), pl.read_csv(penguins, null_values="NA")):
        result = mt.analyze(table)
        assert result.to_dict() | {"notes": []} == expected | {"notes": []}
        assert result.verdict == expected["verdict"]
        assert result.labels.tolist() == labels.tolist()
        assert list(result.to_frame().columns) == list(pd.read_csv("out.csv").columns)
        assert isinstance(result.to_frame(), pl.DataFrame) == isinstance(table, pl.DataFrame)


def test_a_frame_keeps_its_index_and_types_and_is_not_changed(penguins):
    frame = pd.read_csv(penguins).astype({"species": "category"}).rename(index="bird {}".format)
    before = frame.copy()
    result = mt.analyze(frame, exclude=["year"], clusters=2, error={"body_mass_g": 1, None: 0})
    found = result.to_frame()
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(found[frame.columns], frame)
    assert found.cluster.isna().tolist() == (result.labels == -2).tolist()
    assert "bird " in repr(result)


def test_an_array():
    X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 9], 30)[:, None]
    X[4] = np.nan
    result = mt.analyze(X)
    assert np.bincount(result.labels + 2).tolist() == [1, 0, 30, 29]
    assert result.to_frame().shape[0] == 60


def test_each_door_names_its_own_options(cli, penguins):
    with pytest.raises(mt.InputError, match="`min_cluster_size` does not apply") as caught:
        mt.analyze(penguins, method="auto", min_cluster_size=5)
    assert "--" not in str(caught.value) + " ".join(mt.analyze(penguins).notes)
    assert "--min-cluster-size does not apply" in cli.error(
        "cluster", penguins, "--method", "auto", "--min-cluster-size", 5
    )
    assert "`" not in cli("cluster", penguins).stdout
    with pytest.raises(mt.InputError, match="Did you mean 'smiles'"):
        mt.analyze(penguins, smile="x")


def test_a_notebook_shows_the_page_and_users_text_stays_text(tmp_path):
    frame = pd.DataFrame({"<b>x</b>": np.arange(30.0) ** 2, "y": np.arange(30.0) / 7})
    result = mt.analyze(frame)
    assert result._repr_html_().startswith("<iframe")
    assert "<b>" not in result._repr_html_() + result.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8").startswith("<!DOCTYPE")


def test_the_other_commands(cli, penguins):
    options = {"columns": ["flipper_length_mm"]}
    for command, answer in (
        (["modes", penguins], mt.analyze_modes(penguins, **options)),
        (["percolate", penguins], mt.analyze_percolation(penguins, **options)),
        (["compare", penguins, penguins], mt.analyze_differences([penguins] * 2, **options)),
    ):
        assert repr(answer) + "\n" == cli(*command, "--columns", "flipper_length_mm").stdout


def test_the_room_percolation_does_not_hide_the_function():
    script = (
        "import mergetree.percolation.lattices, mergetree as mt; assert callable(mt.percolation)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_package_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(mt)) is mt
