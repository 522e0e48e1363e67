import numpy as np
import pandas as pd
import pytest

import mergetree as mt

RANDOM = np.random.default_rng(0)
N = 120
BASE = pd.DataFrame(RANDOM.normal(50, 5, (N, 3)), columns=["a", "b", "c"])
WHOLE = RANDOM.integers(5, 90, N)


def facts(frame, **options):
    return mt.analyze(frame, **options).to_dict()


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("NO", WHOLE, None),
        ("No", WHOLE, "identifier"),
        ("No", np.arange(N) + 7, "identifier"),
        ("sample_no", RANDOM.permutation(9000)[:N], "identifier"),
        ("index", WHOLE, "identifier"),
        ("Batch", RANDOM.integers(1, 15, N), "category"),
        ("plate no", RANDOM.integers(100, 130, N), "category"),
        ("Day", RANDOM.integers(1, 32, N), "category"),
        ("kcal_day", 30 * WHOLE, None),
        ("cigarettes per day", WHOLE // 3, None),
        ("Chick", np.arange(1, 21).repeat(6), "category"),
        ("SampleDate", RANDOM.integers(44000, 45000, N), "date"),
        ("x", 44000 + 2 * np.arange(N), "date"),
        ("salary", RANDOM.integers(40000, 45000, N), None),
        ("price", np.sort(20_000 + 31 * WHOLE), None),
        ("reaction_time", 20_000 + 300.5 * WHOLE, None),
        ("NO", np.sort(WHOLE), None),
        ("SAMPLEID", WHOLE, "identifier"),
        ("day_of_year", 4 * WHOLE, "category"),
        ("when", pd.date_range("2020-01-01", periods=N, freq="1001ns", tz="UTC"), "date"),
        ("day", pd.date_range("2020-01-01", periods=N).date, "date"),
        ("smoker", WHOLE > 50, "category"),
        ("mixed", [1, "a"] * 20 + ["b"] * 80, "text"),
    ],
)
def test_a_role_follows_the_type_the_name_and_the_values(name, values, role):
    assert facts(BASE.assign(**{name: values}))["columns_left_out"].get(name) == role


def test_mixed_evidence_is_refused():
    with pytest.raises(mt.InputError, match=r"'No' could number the rows.*`exclude`"):
        mt.analyze(BASE.assign(No=RANDOM.permutation(9000)[:N]))


def test_a_date_cannot_be_measured():
    frame = BASE.assign(when=pd.date_range("2020-01-01", periods=N))
    for run in (lambda X: mt.analyze(X, columns=["a", "when"]), mt.find_clusters, mt.HDBSCAN().fit):
        with pytest.raises(mt.InputError):
            run(frame)


def test_spectra_are_measured_alone_and_not_scaled():
    peak = np.exp(-(((np.arange(40) - 20) / 4) ** 2)) + 0.01
    frame = pd.DataFrame(RANDOM.uniform(1, 2, (N, 1)) * peak).add_prefix("nm_").assign(fat=BASE.a)
    found = facts(frame)
    assert (found["columns_left_out"], found["scale"]) == ({"fat": "not of the series"}, "none")


def test_one_column_of_small_spread_is_enough_for_scaling():
    assert (
        facts(BASE.assign(d=BASE.a[::-1].to_numpy(), e=RANDOM.random(N) / 5))["scale"] == "zscore"
    )


def test_columns_that_span_powers_of_ten_get_logarithms_unless_a_length_is_meant(cli):
    frame = BASE.assign(mass=10 ** RANDOM.uniform(-2, 4, N))
    frame.to_csv("data.csv", index=False)
    assert "logarithms of mass" in cli("cluster", "data.csv").stdout
    assert "--no-log undoes" in cli("cluster", "data.csv").stdout
    for words in ("cluster", "--no-log"), ("cluster", "--height", 9), ("tree",), ("percolate",):
        assert "Took natural" not in cli(*words, "data.csv").stdout
    logged = mt.analyze(frame.assign(mass=np.log(frame.mass)), scale="zscore")
    assert mt.merge_distortion(mt.analyze(frame).tree, logged.tree).value < 1e-9


def test_an_error_is_converted_only_in_the_columns_that_were_logged():
    frame = pd.DataFrame({"a": BASE.a, "mass": 10 ** RANDOM.uniform(0, 6, N)})
    tree = mt.analyze(frame).tree
    moves = np.array([0.1, -np.log1p(-0.5 / frame.mass.min())]) / tree.origin.scaling.divisor
    assert mt.certify(tree, column_errors=[0.1, 0.5]).error == pytest.approx(np.hypot(*moves))


@pytest.mark.parametrize(("code", "rows"), [(-9999, N - 5), (-99, N - 5), (999.9, N - 5), (99, N)])
def test_a_mark_of_a_missing_value(code, rows):
    frame = BASE.copy()
    frame.loc[:4, "b"] = code
    found = facts(frame)
    assert found["rows_used"] - found["rows_partial"] == rows
    assert (f"Read {code} as" in " ".join(found["notes"])) == (rows < N)


@pytest.mark.parametrize("word", ["Average", "Mean", "Total"])
@pytest.mark.parametrize("every", [3, 12])
def test_a_category_that_sounds_like_a_summary(word, every):
    rating = np.where(np.arange(N) % every == every - 1, word, "Good")
    assert facts(pd.concat([pd.Series(rating, name="rating"), BASE], axis=1))["rows_used"] == N


def test_the_mean_under_each_group_is_a_summary():
    parts = [BASE[start : start + 30].round(2) for start in range(0, N, 30)]
    named = [
        each
        for part in parts
        for each in (part.assign(n="x"), part.mean().round(2).to_frame().T.assign(n="Mean"))
    ]
    assert facts(pd.concat(named)[["n", "a", "b", "c"]])["rows_used"] == N


def test_rows_are_named_as_r_names_them_or_by_their_line(cli):
    frame = pd.concat([BASE, BASE[:1] + 100], ignore_index=True)
    frame.set_axis([f"s{k}" for k in range(N + 1)]).to_csv("named.csv")
    frame.to_csv("counted.csv")
    assert f"s{N} (line {N + 2}):" in cli("cluster", "named.csv").stdout
    assert f"row {N} (line {N + 2}):" in cli("cluster", "counted.csv").stdout


def test_on_a_map_y_is_the_latitude():
    frame = pd.DataFrame({"X": [10.0, 10.1], "Y": [60.0, 60.0]})
    assert facts(frame, metric="haversine", height=9)["tree_length"] == pytest.approx(
        5.56, abs=0.01
    )
    with pytest.raises(mt.InputError, match="swapped"):
        mt.spanning_tree(frame, "haversine")


def test_the_units_of_heights_are_printed(cli):
    BASE.assign(c=100 * BASE.c).to_csv("data.csv", index=False)
    cli("tree", "data.csv", "-o", "saved")
    assert "the columns' own" in cli("cluster", "data.csv", "--height", 1).stdout
    assert "standard deviations" in cli("cluster", "saved", "--height", 1).stdout


@pytest.mark.parametrize("codes", [(-999, -9999), (-999, 999), (99998, 99999)])
def test_missing_codes_do_not_hide_each_other(codes):
    frame = BASE.copy()
    frame.loc[[3, 7], "a"] = codes
    assert np.flatnonzero(mt.analyze(frame).is_partial).tolist() == [3, 7]


@pytest.mark.parametrize("spell", [lambda row: " ".join(map(str, row)), lambda row: str(list(row))])
def test_vectors_are_read_however_they_were_printed(spell):
    frame = pd.DataFrame({"e": map(spell, RANDOM.normal(size=(N, 6))), "length": WHOLE})
    assert facts(frame)["columns_left_out"] == {"length": "beside the vectors"}


def test_columns_may_be_named_as_pandas_names_them():
    numbered = pd.DataFrame(BASE.to_numpy())
    assert facts(numbered, exclude=0)["columns_left_out"] == {"0": "excluded"}
    assert facts(BASE, columns=BASE.columns[:2])["columns_left_out"] == {"c": "not asked for"}


def test_numbered_nodes_are_no_measurements():
    i, j = np.triu_indices(12, 1)
    pairs = pd.DataFrame({"node1": i, "node2": j, "tanimoto": np.where(i // 6 == j // 6, 0.9, 0.1)})
    assert facts(pairs, similarity=0.5)["sizes"] == [6, 6]
    assert facts(pairs.set_axis(["from", "to", "pearson"], axis=1), height=0.5)["sizes"] == [6, 6]
    for names in (["id1", "id2", "weight"], ["from", "to", "count"], ["p", "q", "v"]):
        with pytest.raises(mt.InputError, match="distances or similarities"):
            mt.analyze(pairs.set_axis(names, axis=1))
    people = pd.DataFrame({"age": WHOLE, "height": WHOLE[::-1] + 100, "tc": BASE.a})
    assert len(mt.analyze(people).labels) == N
