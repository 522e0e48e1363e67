"""Every figure that describes a cluster is worked out again here, from the table."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.sparse import csr_array

import mergetree as mt
from mergetree.describe.conditions import RuleSearch
from mergetree.describe.contrasts import contrasts
from mergetree.runtime.threads import Pool


@pytest.fixture(scope="module")
def birds(penguins):
    return mt.analyze(penguins)


@pytest.fixture(scope="module")
def table(birds, penguins):
    return pd.read_csv(penguins).assign(cluster=birds.labels).query("cluster >= 0")


def naive(ours, rest):
    if not len(ours) or not len(rest):
        return [np.median(side) if len(side) else np.nan for side in (ours, rest, [])]
    above = (ours[:, None] > rest).mean() + (ours[:, None] == rest).mean() / 2
    return [np.median(ours), np.median(rest), above]


@given(
    st.lists(
        st.tuples(
            st.sampled_from([-2, 0, 0, 1, 1.5, 7, np.nan]), st.integers(-1, 2), st.integers(1, 3)
        ),
        min_size=1,
    ),
    st.booleans(),
)
def test_contrasts_equal_those_of_repeated_rows(rows, is_sparse):
    values, labels, copies = np.transpose(rows)
    values, labels, copies = (
        np.nan_to_num(values) if is_sparse else values,
        labels.astype(int),
        copies.astype(int),
    )
    with Pool(1) as pool:
        numbers = csr_array(values[:, None]) if is_sparse else values[:, None]
        found = np.array(contrasts(numbers, labels, copies * 1.0, pool))[:, 0]
    copies = copies * (values == values)
    values, groups = values.repeat(copies), labels.repeat(copies)
    for label in range(labels.max() + 1):
        expected = naive(values[groups == label], values[groups != label])
        assert np.allclose(found[:, label], expected, equal_nan=True)


def test_profiles(birds, table):
    profiles = birds.profiles()
    assert len(profiles) == 3 * (4 + 3 + 3 + 2 + 3)
    assert not profiles.duplicated(["cluster", "column", "category"]).any()
    for line in profiles.itertuples():
        cells = table[line.column].dropna()
        is_ours = table["cluster"][cells.index] == line.cluster
        assert line.is_measured == line.column.endswith(("_mm", "_g"))
        if line.is_measured:
            expected = naive(cells[is_ours].to_numpy(), cells[~is_ours].to_numpy())
        else:
            flags = (cells.astype(str) == line.category).to_numpy(float)
            expected = [
                flags[is_ours].mean(),
                flags[~is_ours].mean(),
                naive(flags[is_ours], flags[~is_ours])[2],
            ]
        assert np.allclose([line.value, line.rest, line.auc], expected)


def test_importance(birds):
    lines = birds.profiles().query("is_measured")
    sizes = np.bincount(birds.labels[birds.labels >= 0])
    scores = (
        (abs(2 * lines["auc"] - 1) * sizes[lines["cluster"]] / sizes.sum())
        .groupby(lines["column"])
        .sum()
    )
    assert birds.importance == pytest.approx(scores.to_dict())
    assert list(birds.importance) == list(scores.sort_values(ascending=False).index)


def test_rules_and_names(birds, table):
    assert birds.names == ["Adelie", "Gentoo", "Chinstrap"]
    assert birds.to_frame()["cluster_name"].dropna().tolist() == [
        birds.names[k] for k in table["cluster"]
    ]
    for label, rule in enumerate(birds.rules):
        is_met, is_ours = table.eval(rule.text), table["cluster"] == label
        assert np.array_equal(
            rule.matches(
                table[[each.column for each in rule.clauses][::-1]]
                .T.drop_duplicates()
                .T.astype(float)
            ),
            is_met,
        )
        assert rule.precision == pytest.approx(is_ours[is_met].mean()) and rule.precision >= 0.9
        assert rule.coverage == pytest.approx(is_met[is_ours].mean()) and rule.coverage >= 0.9
        assert len(rule.clauses) <= 3 and all(
            float(f"{each.value:.3g}") == each.value for each in rule.clauses
        )


def test_the_printed_figures(birds, table):
    blocks = re.findall(
        r"^(\d): .*\n  Rule: (.*) \(precision (\d+)%, coverage (\d+)%\)\n  Typical: (.*)\n  "
        r"Enriched in: species (\w+) \((\d+)% against (\d+)%",
        repr(birds),
        re.M,
    )
    assert len(blocks) == 3
    for label, rule, precision, coverage, typical, species, share, usual in blocks:
        is_ours, is_met = table["cluster"] == int(label), table.eval(rule)
        is_species = table["species"] == species
        shares = is_ours[is_met], is_met[is_ours], is_species[is_ours], is_species
        assert [round(100 * each.mean()) for each in shares] == [
            *map(int, (precision, coverage, share, usual))
        ]
        for column, ours, rest in re.findall(r"(\w+) (\S+) against ([\d.,]+)", typical):
            medians = table[column][is_ours].median(), table[column][~is_ours].median()
            assert [float(each.replace(",", "")) for each in (ours, rest)] == pytest.approx(
                medians, rel=0.005
            )


def test_rules_on_categories_and_odd_names(penguins):
    frame = pd.read_csv(penguins).drop(columns="year").rename(columns={"species": "kind of bird"})
    result = mt.analyze(frame, metric="gower", clusters=6, resamples=0)
    assert any("`kind of bird`" in rule.text for rule in result.rules)
    for label, rule in enumerate(result.rules):
        is_met = rule.matches(frame)[result.labels >= 0]
        assert rule.coverage == pytest.approx(
            is_met[result.labels[result.labels >= 0] == label].mean()
        )


def test_where_no_rule_fits_it_says_so():
    X = np.random.default_rng(0).normal(size=(1500, 40))
    result = mt.analyze(X, clusters=6, resamples=0)
    assert {rule.text for rule in result.rules} == {"no short rule fits"}
    assert "Rule: no short rule fits" in repr(result) and not result.rules[0].matches(X).any()
    assert len(set(result.names)) == 6


@given(st.integers(0, 99))
def test_the_search_finds_a_planted_box_with_round_bounds(seed):
    columns = np.random.default_rng(seed).uniform(0, 100, (5, 1500))
    is_member = (columns[1] > 40) & (columns[3] < 70) & (columns[3] > 20)
    assert sorted(RuleSearch(columns, is_member, np.ones(1500)).best()) == [
        (1, True, 40),
        (3, False, 70),
        (3, True, 20),
    ]


def two_groups(n=4000):
    random = np.random.default_rng(0)
    is_far = np.arange(n) < n // 4
    return (
        random,
        is_far,
        pd.DataFrame({"x": random.normal(12 * is_far), "y": random.normal(size=n)}),
    )


def test_a_sure_but_small_enrichment_is_not_printed():
    random, is_far, frame = two_groups()
    frame["plan"] = np.where(random.random(4000) < 0.5 + 0.12 * is_far, "basic", "extra")
    assert mt.analyze(frame, resamples=0).to_dict()["enrichment"] == [None, None]


@pytest.mark.parametrize("name", ["batch", "Plate_ID", "study site", "runNumber"])
def test_a_batch_is_warned_of_only_if_the_clusters_follow_it(name):
    random, is_far, frame = two_groups(400)
    followed = frame.assign(**{name: 2 * is_far + random.integers(2, size=400)})
    assert f"follow the column {name!r}" in mt.analyze(followed, resamples=0).verdict
    assert (
        "batch"
        not in mt.analyze(
            frame.assign(**{name: random.integers(40, size=400)}), resamples=0
        ).verdict
    )
    assert (
        "batch"
        not in mt.analyze(frame.assign(kind=np.where(is_far, "a", "b")), resamples=0).verdict
    )


def test_within_equals_a_run_on_those_rows_and_keeps_all_rows(birds, table, penguins, cli):
    inside = mt.analyze(penguins, within=1)
    alone = mt.analyze(table.query("cluster == 1").drop(columns="cluster"), scale="zscore")
    assert np.array_equal(inside.labels[birds.labels == 1], alone.labels)
    assert (inside.labels[birds.labels != 1] == -2).all() and len(inside.to_frame()) == 344
    assert "within cluster 1 of 3 (Gentoo)" in repr(inside)
    assert "give 3 clusters" in cli.error("cluster", penguins, "--within", 3)


def test_within_a_matrix():
    x = np.random.default_rng(0).normal(np.repeat([0, 9, 500], 40), 1)
    result = mt.analyze(abs(x - x[:, None]), clusters=2, within=0, resamples=0)
    assert np.bincount(result.labels + 2).tolist() == [40, 0, 40, 40]


def test_the_profiles_file_and_names_stay_text(cli, write):
    rows = "".join(
        f"{k % 7 / 9 + 9 * (k < 30)},{'=Danger()' if k < 30 else '@Other'}\n" for k in range(70)
    )
    cli(
        "cluster",
        write("x,kind\n" + rows),
        "--profiles",
        "profiles.csv",
        "-o",
        "out.csv",
        "--clusters",
        2,
    )
    assert set(pd.read_csv("out.csv")["cluster_name"]) == {"'=Danger()", "'@Other"}
    assert set(pd.read_csv("profiles.csv")["category"].dropna()) == {"'=Danger()", "'@Other"}
    assert "earlier result" in cli.json("cluster", "out.csv")["columns_left_out"]["cluster_name"]
    assert "data.csv" in cli.error("cluster", "data.csv", "--profiles", "data.csv")


def test_methods(birds):
    parts = f"mergetree {mt.__version__}", "unit variance", "seed 0", "3 clusters", "Hennig (2007)"
    assert all(part in birds.methods for part in parts) and "Ward" not in birds.methods
    assert birds.to_dict()["version"] == mt.__version__


def test_the_heat_map_keeps_each_cluster_together():
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(60, 5)), random.integers(4, size=60)
    ax = mt.plot.heatmap(
        mt.cluster_tree(X), X, labels, classes={"kind": labels % 2}, ax=Figure().subplots()
    )
    assert [len(bar.get_paths()) for bar in ax.collections[:4]] == [1] * 4
    assert [len(margin.collections[0].get_paths()) for margin in ax.child_axes] == [59, 4]
    assert len(ax.figure.legends[0].get_texts()) == 6


def test_no_number_of_segments_is_advised_if_none_comes_back():
    X = np.random.default_rng(0).normal(size=(300, 40))
    assert "None comes back well" in repr(mt.analyze(X, resamples=0))
    assert "That number comes back best" in repr(mt.analyze(X[:, :2] * [3, 1], resamples=0))
