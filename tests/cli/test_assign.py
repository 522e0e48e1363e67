from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mergetree as mt
from mergetree.placing import archive


def table(seed, n=240):
    random, group = np.random.default_rng(seed), np.arange(n) % 3
    return pd.DataFrame(
        {
            "id": [f"S{row}" for row in range(n)],
            "mass": np.exp(random.normal(4 * group, 0.4)),
            "length": random.normal(300 + 90 * (group == 1), 9),
            "pH": random.normal(5 + group, 0.2),
            "depth": random.normal(30 + 9 * group, 2),
            "soil": np.array(["clay", "sand", "peat"])[group],
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--transform", "rank"],
        ["--transform", "clr"],
        ["--metric", "gower"],
        ["--metric", "correlation"],
        ["--metric", "spearman"],
        ["--method", "butina", "--height", 30],
        ["--method", "ward", "--clusters", 3],
        ["--method", "hdbscan"],
    ],
)
def test_a_saved_model_gives_its_own_rows_their_labels(cli, options):
    old = table(0).astype({"depth": object})
    old.loc[:20:4, "pH"], old.loc[old["depth"] < 27, "depth"] = np.nan, "<27"
    old.to_csv("old.csv", index=False)
    cli("cluster", "old.csv", *options, "--resamples", 0, "--save-model", "m", "-o", "fit.csv")
    old.iloc[::-1, ::-1].rename(columns=str.upper).to_csv("new.csv", index=False, sep=";")
    cli("assign", "m", "new.csv", "-o", "out.csv")
    assert (
        pd.read_csv("out.csv", sep=";")["cluster"].tolist()[::-1]
        == pd.read_csv("fit.csv")["cluster"].tolist()
    )


def test_new_rows_and_drift(cli):
    result = mt.analyze(table(0), resamples=0)
    result.model.save("m")
    new = table(1, 600)
    labels = mt.load("m").predict(new)
    assert (labels == np.tile(result.labels[:3], 200)).mean() > 0.93
    assert labels[:1] == result.model.predict(new[:1])
    new.to_parquet("new.parquet")
    assert not cli.json("assign", "m", "new.parquet")["has_drifted"]
    new.assign(pH=new["pH"] + 3).to_excel("new.xlsx", index=False)
    assert cli.json("assign", "m", "new.xlsx")["noise_share"] > 0.9
    assert "have drifted" in cli("assign", "m", "new.xlsx").stdout
    new.drop(columns="pH").to_csv("new.csv")
    assert "needs the column 'pH'" in cli.error("assign", "m", "new.csv")
    odd = new[:4].assign(
        mass=[0, 1, 1, np.nan], length=[300, 990, np.nan, np.nan], pH=[5, 5, 5, np.nan], depth=30
    )
    assert result.model.predict(odd).tolist() == [-1, -1, labels[0], -2]
    assert result.model.predict(new.iloc[0]) == result.model.predict(dict(new.iloc[0])) == labels[0]
    with pytest.raises(mt.InputError, match="by name"):
        result.model.predict(new.select_dtypes(float).to_numpy())


def test_codes_are_read_as_they_were_when_fitted():
    old = table(0).assign(site=np.arange(240) % 3 + 1)
    old.loc[0, "depth"] = -9999
    result = mt.analyze(old, metric="gower", resamples=0)
    assert result.model.predict(old.astype({"site": float})).tolist() == result.labels.tolist()


def test_butinas_radius_holds_for_new_rows():
    old, new = (np.random.default_rng(seed).normal(size=(200, 2)) for seed in (0, 1))
    result = mt.analyze(old, method="butina", height=0.5)
    distances = np.linalg.norm(new[:, None] - old[result.to_dict()["representatives"]], axis=2)
    expected = np.where(distances.min(axis=1) <= 0.5, distances.argmin(axis=1), -1)
    assert result.model.predict(new).tolist() == expected.tolist()


def test_an_array_with_a_column_that_was_left_out():
    X = np.column_stack([np.full(240, np.nan), table(0).select_dtypes(float)])
    result = mt.analyze(X, resamples=0)
    assert result.model.predict(X).tolist() == result.labels.tolist()


def test_arrays_molecules_and_estimators(cli, write):
    X = table(0).select_dtypes(float).to_numpy()
    np.save("rows.npy", X)
    sizes = cli.json("cluster", "rows.npy", "--resamples", 0, "--save-model", "m")["sizes"]
    assert cli.json("assign", "m", "rows.npy")["sizes"] == sizes
    mt.TreeClustering(scale="zscore").fit(X).save("m")
    assert cli.json("assign", "m", "rows.npy")["noise"] == 0
    path = write("smiles\nCCCCO\nCCCCCO\nc1ccccc1O\n")
    cli("cluster", path, "--smiles", "smiles", "--similarity", 0.5, "--save-model", "m")
    assert mt.load("m").predict({"SMILES": ["CCCCCCO", "N#N", "?"]}).tolist() == [0, -1, -2]


def test_files_that_cannot_be_used(cli, penguins, monkeypatch):
    cli("cluster", penguins, "--resamples", 0, "--save-model", "m")
    whole = Path("m").read_bytes()
    Path("cut").write_bytes(whole[: len(whole) // 2])
    for path in ("cut", penguins):
        assert "is not a saved model, or is damaged" in cli.error("assign", path, penguins)
    assert "is a saved model" in cli.error("cluster", "m")
    assert "is the input file" in cli.error("assign", "m", penguins, "-o", "m")
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", 3)
        mt.load("m").save("newer")
    assert "Upgrade mergetree" in cli.error("assign", "newer", penguins)


def test_format_version_2_still_opens():
    model = mt.load(Path(__file__).with_name("version_2.model"))
    new = {"b": ["1.2", "1100", "lost", "<1"], "a": ["0.1 mm", "10.2 mm", "50 mm", None]}
    assert model.predict(new).tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize("kind", ["logarithms", "gower", "vectors", "array"])
def test_format_version_1_predicts_as_it_did(kind, tmp_path):
    folder = Path(__file__).with_name("version_1")
    new = pd.read_parquet(folder / f"{kind}.parquet")
    expected = new.pop("predicted")
    new = new.to_numpy() if kind == "array" else new
    (model := mt.load(folder / f"{kind}.model")).save(tmp_path / "again")
    for each in (model, mt.load(tmp_path / "again")):
        assert np.array_equal(each.predict(new), expected)


def test_format_version_1_still_opens():
    model = mt.load(Path(__file__).with_name("version_1.model"))
    new = {"b": [1.2, 1100, 1100], "a": [0.1, 10.2, 50]}
    assert model.predict(new).tolist() == [0, 1, -1]
    estimator = mt.load(Path(__file__).with_name("version_1.estimator"))
    assert estimator.predict([[0.5], [10.5], [99]]).tolist() == [0, 1, -1]


@pytest.mark.parametrize("rows", [1, 60])
def test_a_code_for_a_gap_may_be_new(rows):
    model, new = mt.analyze(table(0), resamples=0).model, table(1, rows)
    coded, blank = (new.assign(depth=new.depth.mask(new.index % 4 == 0, v)) for v in (-999, np.nan))
    assert model.predict(coded).tolist() == model.predict(blank).tolist()
    assert model.predict(coded)[0] >= 0


@pytest.mark.parametrize("options", [{}, {"method": "butina", "similarity": 0.9}])
def test_fitted_rows_keep_their_labels_beside_a_row_that_matches_many(options):
    frame = table(0).drop(columns=["id", "pH", "depth"]).round({"mass": -1, "length": -1})
    frame.loc[:30, "length"] = frame.loc[31:60, "soil"] = frame.loc[61:90, "mass"] = None
    result = mt.analyze(frame, metric="gower", resamples=0, **options)
    assert result.model.predict(frame).tolist() == result.labels.tolist()
