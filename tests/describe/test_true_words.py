"""Rules select the rows that they claim, and the methods paragraph forgets no option."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mergetree as mt

RANDOM, GROUP = np.random.default_rng(0), np.arange(150) % 3
NOISE = RANDOM.normal(size=(150, 2))


def assert_rules_are_queries(given, table, **options):
    rules = [rule for rule in mt.analyze(given, resamples=0, **options).rules if rule.clauses]
    assert rules
    for rule in rules:
        assert table.query(rule.text).index.tolist() == np.flatnonzero(rule.matches(given)).tolist()
    return " ".join(map(str, rules))


@settings(max_examples=40)
@given(
    st.text("ab1 µ²é`'\"#()[]/%.-\\", min_size=1, max_size=6) | st.sampled_from([7, "inf", "if"])
)
def test_pandas_finds_a_column_of_any_name(name):
    table = pd.DataFrame({"other": NOISE[:, 1], name: NOISE[:, 0] + 12 * GROUP})
    assert_rules_are_queries(table, table, scale="none")


@pytest.mark.parametrize("is_file", [False, True])
@pytest.mark.parametrize(
    "column",
    [
        GROUP == 1,
        pd.Categorical(GROUP + 10),
        pd.Categorical(np.array(["1", "2", "3"])[GROUP]),
        np.array(["yes", "no", 'it\'s "so"', "Yes ", "no", None])[np.arange(150) % 6],
    ],
)
def test_pandas_finds_the_rows_of_any_category(column, is_file, tmp_path):
    table = given = pd.DataFrame({"class": column, "type": column, "x": NOISE[:, 0]})
    if is_file:
        table.to_csv(given := tmp_path / "table.csv", index=False)
        table = pd.read_csv(given)
    assert_rules_are_queries(given, table, metric="gower", method="average", clusters=2)


def test_a_code_for_a_missing_value_meets_no_rule():
    table = pd.DataFrame({"x": NOISE[:, 0] + 12 * GROUP + 5, "y": NOISE[:, 1]})
    table.loc[:2, "x"] = -999
    assert "x != -999" in assert_rules_are_queries(table, table, scale="none")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": "n"}, "counted by their weights, 300 in all"),
        ({"detail": 0}, "Level 0 of the hierarchy"),
        ({"min_samples": 3, "adapt": False}, "min_samples=3, resamples=0, adapt=False."),
        ({"metric": "gower"}, "Missing values in 1 observation were not imputed"),
        ({}, "Missing values in 1 observation were imputed"),
        ({"missing": "drop"}, "1 incomplete or unusable"),
    ],
)
def test_the_methods_say_what_was_done(options, words):
    table = pd.DataFrame(NOISE + 9 * GROUP[:, None], columns=["x", "y"]).assign(n=GROUP + 1)
    table.loc[0, "x"] = np.nan
    assert words in mt.analyze(table, columns="x,y", resamples=0, **options).methods


def test_no_text_is_padded_to_the_length_of_the_longest():
    words = ["".join(RANDOM.choice(list("abcdefgh"), 7)) for _ in range(1200)]
    table = pd.DataFrame(RANDOM.normal(size=(1200, 5)) + 9 * GROUP.repeat(8)[:, None])
    table["note"] = ["a" * 50_000, *(f"please see {word} very soon" for word in words[1:])]
    table["item"] = np.array(["b" * 50_000, *words[:299]], object).repeat(4)
    mt.analyze(table[4:], resamples=0).to_html()  # Importing and compiling do not count.
    tracemalloc.start()
    mt.analyze(table, classes="item", resamples=0).to_html()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 4 * 50_000 * 0.8
