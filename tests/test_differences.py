import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import mergetree as mt
from mergetree.analysis.differences import _rank_sum


def sample(seed, n=150):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 3)), columns=["a", "b", "c"])


def compared(*tables):
    return mt.analyze_differences(tables).to_dict()


def test_the_rank_sum_against_scipy():
    values, is_first = sample(0).a.round().to_numpy(), np.arange(150) < 40
    theirs = mannwhitneyu(values[is_first], values[~is_first], use_continuity=False).pvalue
    assert _rank_sum(values, is_first) == pytest.approx(theirs)


@pytest.mark.parametrize("digits", [0, 9])
def test_samples_of_one_source_seldom_differ(digits):
    pairs = [(sample(k, 50).round(digits), sample(100 + k, 30).round(digits)) for k in range(40)]
    assert sum(compared(*pair)["differ"] for pair in pairs) <= 4


def test_a_shift_is_named_although_the_mergegram_cannot_see_it():
    a = sample(0)
    answer = mt.analyze_differences([a, a.assign(b=a.b + 2)[["c", "b", "a"]]])
    found = answer.to_dict()
    assert found["differ"]
    assert found["mergegram_distance"] < 1e-12
    assert ([each["column"] for each in found["centres"]], found["spreads"]) == (["b"], [])
    assert "cannot see a shift" in answer.verdict
    assert "random parts of their pooled rows" in answer.verdict


def test_a_change_of_spread_is_named():
    found = compared(sample(0), (sample(1) - sample(1).mean()) * [1, 1, 3])
    assert (found["centres"], [each["column"] for each in found["spreads"]]) == ([], ["c"])


def test_a_change_of_shape_that_no_column_shows():
    b = sample(1)
    found = compared(sample(0), b.assign(b=np.sort(b.b)[b.a.argsort().argsort()]))
    assert (found["differ"], found["centres"], found["spreads"]) == (True, [], [])


def test_a_mistyped_value_is_named_and_decides_nothing():
    a, b = sample(0), sample(1)
    b.loc[17, "a"] = 500
    found = compared(a, b)
    without = compared(a, b.drop(index=17))["mergegram_distance"]
    assert found["stray"] == {"file": "table 2", "rows": [17], "distance_without": without}
    assert not found["differ"]


def test_two_mistyped_values():
    b = sample(1)
    b.loc[7, "b"], b.loc[9, "a"] = 1000, -900
    assert compared(sample(0), b)["stray"]["rows"] == [7, 9]


def test_replicates_count_once():
    samples = [sample(k, 40).to_numpy().repeat(3, axis=0) for k in range(20)]
    pairs = [compared(a, b) for a, b in zip(samples[::2], samples[1::2], strict=True)]
    assert sum(pair["differ"] for pair in pairs) <= 2
    assert "from 80 of the rows" in pairs[0]["verdict"]


def test_too_few_rows_are_not_called_alike():
    assert "Not tested" in compared(sample(0, 4), sample(1, 4) + 1000)["verdict"]


def test_the_order_of_rows_does_not_matter():
    a, b = sample(0), sample(1) + 0.2
    assert compared(a, b)["p"] == compared(a[::-1], b.sample(frac=1, random_state=0))["p"]


def test_trees_are_not_tested():
    found = compared(mt.cluster_tree(sample(0)), mt.cluster_tree(sample(1)))
    assert found["differ"] is None
    assert "Not tested" in found["verdict"]


def test_a_far_row_among_rows_with_gaps():
    a, b = np.random.default_rng(0).normal(size=(2, 80, 3))
    a[0], a[5, 1] = 60, np.nan
    assert "row 0" in str(mt.analyze_differences([a, b], missing="fill"))
