"""One table gives one answer by every way in, and a model reads new rows as it read its own."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mergetree as mt
from mergetree.datasets import opening
from tests.strategies import generators

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RANDOM = np.random.default_rng(0)
GROUPS = np.repeat([0, 1], [50, 40])
TABLE = pd.DataFrame(
    (RANDOM.normal(20, 1, (90, 3)) + 12 * GROUPS[:, None]).round(3), None, [*"abc"]
)
OPTIONS = st.sampled_from(
    [
        {},
        {"log": True},
        {"scale": "robust"},
        {"metric": "gower"},
        {"metric": "cosine"},
        {"transform": "clr"},
        {"transform": "rank"},
        {"missing": "drop"},
        {"method": "hdbscan"},
        {"method": "ward", "clusters": 3},
    ]
)


def random_table(random):
    n, width = random.integers(30, 80), random.integers(3, 6)
    values = random.lognormal(2, 0.3, (n, width)) * random.choice([1, 4], (n, 1))
    table = pd.DataFrame(values.round(3), columns=[f"m{k}" for k in range(width)])
    if random.random() < 0.5:
        table = table.mask(random.random(table.shape) < 0.05)
    if random.random() < 0.4:
        table["m0"] = [None if v != v else "<6" if v < 6 else str(v) for v in table["m0"]]
    if random.random() < 0.4:
        table["m1"] = [None if v != v else f"{v} mm" for v in table["m1"]]
    return table.assign(kind=random.choice(["red", "green", "blue"], n))


@settings(max_examples=40)
@given(generators, OPTIONS)
def test_every_way_in_gives_the_same_answer(tmp_path_factory, random, options):
    table, folder = random_table(random), tmp_path_factory.mktemp("ways")
    table.to_csv(folder / "t.csv", index=False)
    ways = folder / "t.csv", table, pa.Table.from_pandas(table)
    first, *others = (mt.analyze(way, resamples=0, **options) for way in ways)
    first.model.save(folder / "model")
    for other in others:
        assert np.array_equal(other.labels, first.labels)
        assert np.array_equal(other.tree.to_linkage(), first.tree.to_linkage())
    model = mt.load(folder / "model")
    for way in ways:
        assert np.array_equal(model.predict(way), first.labels)
    row = random.integers(len(table))
    assert model.predict(table.iloc[[row]]) == first.labels[row]


@given(generators)
@settings(max_examples=15)
def test_no_guess_hangs_on_the_order_of_rows_or_columns(random):
    table = random_table(random)
    table["dose"] = np.arange(len(table)) * 12 // len(table) + 1
    rows = random.permutation(len(table))
    first = mt.analyze(table, resamples=0)
    second = mt.analyze(table.iloc[rows, random.permutation(table.shape[1])], resamples=0)
    assert first.to_dict()["columns_left_out"] == second.to_dict()["columns_left_out"]
    assert np.allclose(first.tree.to_linkage()[:, 2], second.tree.to_linkage()[:, 2])


@pytest.mark.parametrize(
    "make", [pl.from_pandas, lambda t: pl.from_pandas(t).lazy(), duckdb.from_df, pa.table]
)
def test_frames_of_any_library(make):
    result = mt.analyze(make(TABLE), resamples=0)
    assert np.array_equal(result.labels, GROUPS)
    assert np.array_equal(result.to_frame()["cluster"], GROUPS)
    assert np.array_equal(result.model.predict(make(TABLE)), GROUPS)
    assert mt.cluster_tree(make(TABLE)).to_newick() == mt.cluster_tree(TABLE).to_newick()


def test_a_file_is_parsed_once(monkeypatch, tmp_path):
    calls, read_text = [], opening.read_text
    monkeypatch.setattr(opening, "read_text", lambda *a, **k: calls.append(1) or read_text(*a, **k))
    TABLE.to_csv(tmp_path / "t.csv")
    result = mt.analyze(tmp_path / "t.csv", resamples=0)
    assert len(result.to_frame()) == 90 and result.model and len(calls) == 1


def test_the_model_keeps_the_decimal_mark(tmp_path):
    cells = [f"{value / 10:.3f}" for value in TABLE["a"]]
    (path := tmp_path / "t.csv").write_text("x;y\n" + "".join(f"{c};{c}\n" for c in cells))
    result = mt.analyze(path, decimal=",", resamples=0)
    assert np.array_equal(result.model.predict(path), GROUPS)


def test_another_unit_is_refused():
    model = mt.analyze({"length": [f"{v} mm" for v in TABLE["a"]]}, resamples=0).model
    assert model.predict({"length": ["20.1 mm", "32 mm"]}).tolist() == [0, 1]
    with pytest.raises(mt.InputError, match="in mm"):
        model.predict({"length": ["20.1 cm"]})


def test_a_row_of_gaps_is_left_out_alone_as_in_company():
    model = mt.analyze(TABLE, resamples=0).model
    assert model.predict(pd.DataFrame(np.nan, [0], [*"abc"])).tolist() == [-2]


def test_a_series_is_a_column_or_a_row():
    assert np.array_equal(mt.analyze(TABLE["a"], resamples=0).model.predict(TABLE["a"]), GROUPS)
    for table in (TABLE, TABLE[["a"]]):
        assert mt.analyze(table, resamples=0).model.predict(TABLE.iloc[-1]).tolist() == [1]


def test_hdbscan_places_new_rows_alike_by_either_door():
    new = pd.DataFrame(RANDOM.normal(20, 12, (300, 3)), columns=[*"abc"])
    ours = mt.analyze(TABLE, method="hdbscan", scale="none", resamples=0).model.predict(new)
    assert np.array_equal(ours, mt.HDBSCAN().fit(TABLE).predict(new)) and {-1, 0} <= set(ours)


def test_gower_reads_a_frame_alike_by_either_door():
    table = TABLE.assign(kind=RANDOM.choice(["red", "Red ", "green", "blue", "n/a", None], 90))
    ours = mt.analyze(table, metric="gower", height=0.1).tree.to_linkage()[:, 2]
    assert np.allclose(ours, mt.cluster_tree(table, metric="gower").to_linkage()[:, 2])


@pytest.mark.parametrize("seed", [0, 1, 6])
def test_whole_weights_are_copies_beside_limits_too(seed):
    random = np.random.default_rng(seed)
    cells = ["<2" if v < 2 else f"{v:.4f}" for v in random.lognormal(1, 0.6, 60)]
    counts = random.integers(1, 12, 60)
    weighted = mt.analyze({"cu": cells, "n": counts}, weights="n", min_cluster_size=8)
    copied = mt.analyze({"cu": np.repeat(cells, counts)}, min_cluster_size=8, resamples=0)
    assert np.array_equal(weighted.labels.repeat(counts), copied.labels)


def test_skip_and_na_say_what_the_file_cannot(cli, write):
    marked = TABLE.astype(str)
    marked.loc[3, "a"], marked.loc[60, "b"] = "-1", "lost"
    path = write("1,2,3\n4,5,6\n" + marked.to_csv(index=False))
    options = "--skip", 2, "--na", "-1", "--na", "lost"
    cli("cluster", path, *options, "--save-model", "m", "-o", "out.csv")
    assert np.flatnonzero(mt.analyze(path, skip=2, na=["-1", "lost"]).is_partial).tolist() == [
        3,
        60,
    ]
    assert np.array_equal(mt.load("m").predict(marked), GROUPS)
    cli("assign", "m", path, "--skip", 2, "-o", "new.csv")
    assert pd.read_csv("new.csv")["cluster"].tolist() == GROUPS.tolist()
    assert "-1," in Path("out.csv").read_text()


def test_a_model_of_bits_in_either_order_of_memory():
    bits = np.asfortranarray(RANDOM.random((90, 70)) < 0.1 + 0.8 * GROUPS[:, None])
    result = mt.analyze(bits, metric="jaccard", resamples=0)
    assert np.array_equal(result.model.predict(bits), result.labels)
