"""More rows never give a worse answer. `benchmarks/rows.py` has the long form."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import mergetree as mt
from benchmarks import kinds
from benchmarks.rows import recovered
from fitting import hard
from mergetree.methods.clustering import partition_in


def seeded(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("kind", kinds.NO_GROUPS)
def test_kinds_with_no_groups_are_one_cluster(kind):
    samples = [kinds.NO_GROUPS[kind](seeded(n), n) for n in (500, 1000, 2000, 4000)]
    assert sum(mt.find_clusters(X).n_clusters == 1 for X in samples) >= 3


@pytest.mark.parametrize("kind", [hard.column, hard.derived, hard.surface, hard.flags])
def test_the_hard_kinds_are_one_cluster(kind):
    found = [mt.find_clusters(kind(seeded(k), 1500).X) for k in range(8)]
    assert sum(each.n_clusters == 1 for each in found) >= 6
    assert max(split.probability for each in found for split in each.evidence) < 0.7


@pytest.mark.parametrize("kind", kinds.GROUPS)
def test_groups_of_each_kind_are_recovered(kind):
    X, classes = kinds.GROUPS[kind](seeded(), 3000)
    assert recovered(classes, mt.find_clusters(X).labels) >= 0.9


def test_far_groups_are_found_whatever_their_widths():
    sets = [hard.unlike_widths(seeded(seed), 2000) for seed in range(1000, 1040)]
    assert (
        np.mean([recovered(each.classes, mt.find_clusters(each.X).labels) for each in sets]) > 0.95
    )


def test_a_long_column_with_one_peak_is_one_cluster():
    assert [mt.find_clusters(seeded(k).normal(size=30_000)).n_clusters for k in range(5)] == [1] * 5


@pytest.mark.parametrize(("d", "apart"), [(100, 4), (5, 6)])
def test_two_clouds_are_two_clusters(d, apart):
    classes = np.arange(5000) % 2
    found = mt.find_clusters(classes[:, None] * apart / d**0.5 + seeded().normal(size=(5000, d)))
    assert (found.n_clusters, recovered(classes, found.labels)) == (2, 1)


def test_a_crowd_of_blobs_is_resolved():
    classes = np.arange(100).repeat(200)
    X = 5.0 * np.column_stack(divmod(classes, 10)) + seeded().normal(size=(20_000, 2))
    assert recovered(classes, mt.find_clusters(X).labels) >= 0.95


def test_a_row_of_blobs_that_shows_no_valley_from_afar_is_resolved():
    classes = np.arange(60).repeat(700)
    X = seeded().normal(size=(len(classes), 2)) + np.outer(4.5 * classes, [1, 0])
    assert recovered(classes, mt.find_clusters(X).labels) >= 0.9


@pytest.mark.parametrize("draw", [kinds.many_groups, kinds.rare_groups])
@pytest.mark.parametrize("d", [2, 12])
def test_small_groups_are_found_among_more_rows_than_get_a_first_look(draw, d):
    X, classes = draw(seeded(), 60_000, d)
    found = mt.find_clusters(X)
    assert partition_in(found).selection.proposals.sample.is_thinned
    assert recovered(classes, found.labels) >= 0.95


@pytest.mark.parametrize("metric", [None, "gower"])
def test_coin_flips_beside_measurements_make_no_clusters(metric):
    table = pd.DataFrame(
        np.hstack([seeded().integers(2, size=(800, 6)), seeded(1).normal(size=(800, 3))])
    )
    result = mt.analyze(
        table, columns=list(table), metric=metric, scale=None if metric else "zscore", resamples=0
    )
    assert result.labels.max() == 0


def test_flags_that_agree_with_each_other_still_make_clusters():
    classes = np.arange(600) % 2
    X = np.hstack(
        [classes[:, None] ^ (seeded().random((600, 8)) < 0.05), seeded().normal(0, 0.5, (600, 2))]
    )
    assert recovered(classes, mt.find_clusters(X).labels) == 1


@pytest.mark.parametrize("heavy", [np.arange(900) == 0, np.arange(900) % 3 == 0])
def test_heavy_rows_do_not_hide_the_light_groups(heavy):
    classes = np.arange(900) % 3
    X = seeded().normal(size=(900, 4)) + 10 * np.eye(4)[classes]
    found = mt.find_clusters(X, sample_weight=np.where(heavy, 1000, 1))
    assert found.labels.tolist() == classes.tolist()


def test_writing_every_row_many_times_changes_nothing():
    X = seeded().normal(size=(90, 4)) + 10 * np.eye(4)[np.arange(90) % 3]
    result = mt.analyze(X.repeat(100, axis=0), resamples=4)
    assert result.labels.tolist() == mt.find_clusters(X).labels.repeat(100).tolist()
    assert result.stability.grades == ["stable"] * 3


def test_levels_are_nested_where_rows_repeat():
    for random in seeded().spawn(25):
        X = (random.random((6, 16)) < 0.4)[random.integers(6, size=100)] ^ (
            random.random((100, 16)) < 0.05
        )
        for coarse, fine in pairwise(mt.find_clusters(X * 1.0).levels):
            assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))


def test_a_doubtful_answer_is_left_open_and_a_plain_one_is_not():
    def analysed(apart, seed):
        shifts = np.outer(np.arange(160) % 2, [apart, 0, 0])
        return mt.analyze(seeded(seed).normal(size=(160, 3)) + shifts, scale="none", resamples=6)

    assert "open" not in analysed(0, 0).verdict + analysed(9, 0).verdict
    result = next(r for seed in range(20) if (r := analysed(3.2, seed)).to_dict()["other_answer"])
    other = result.to_dict()["other_answer"]
    assert result.verdict.startswith("The data leave it open:")
    assert sum(other) == 160 and len(other) != result.labels.max() + 1
    assert f"clusters={len(other)}" in repr(result)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_best_of_many_chance_clumps_is_no_cluster(d):
    for seed in range(3):
        assert mt.find_clusters(seeded(seed).uniform(size=(300_000, d))).n_clusters == 1
