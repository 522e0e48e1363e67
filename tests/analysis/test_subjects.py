import numpy as np
import pandas as pd
import pytest

import mergetree as mt


def readings(subjects, apart=0):
    random, whose = np.random.default_rng(1), np.arange(subjects).repeat(50)
    means = 3 * random.normal(size=(subjects, 5)) + apart * (np.arange(subjects) % 2)[:, None]
    X = means[whose] + 0.6 * random.normal(size=(len(whose), 5))
    return pd.DataFrame(X, columns=list("abcde")).assign(patient_id=whose + 100)


def test_clusters_that_are_subjects_are_called_so():
    result = mt.analyze(readings(12), resamples=0)
    assert len(result.names) > 8 and "follow the column 'patient_id'" in result.verdict


def test_subjects_of_one_population_are_one_cluster():
    result = mt.analyze(readings(12), subjects="patient_id")
    assert not result.labels.any() and "no group of subjects" in result.verdict
    assert "by subject" in result.methods


def test_an_asked_number_of_them_has_no_evidence():
    assert mt.analyze(readings(12), subjects="patient_id", clusters=4).clustering.is_segment.all()


def test_two_populations_are_found_and_return():
    table = readings(24, apart=14)
    result = mt.analyze(table, subjects="patient_id")
    assert (
        pd.crosstab(result.labels, table.patient_id % 2).to_numpy().max(axis=1).tolist()
        == [600] * 2
    )
    assert result.stability.grades == ["stable"] * 2


def test_kinds_within_each_donor_stay_apart():
    random, donors, kinds = np.random.default_rng(0), np.arange(1200) // 300, np.arange(1200) % 3
    X = 14 * np.eye(3, 5)[kinds] + 2.5 * random.normal(size=(4, 5))[donors]
    table = pd.DataFrame(X + 0.5 * random.normal(size=X.shape)).assign(donor=donors)
    labels = mt.analyze(table, subjects="donor", resamples=0).labels
    assert labels.max() == 2 and len(set(zip(labels, kinds, strict=True))) == 3


def test_a_resample_takes_whole_subjects(monkeypatch):
    from mergetree.methods.auto import Auto

    sizes = []

    def noting(method, found, part, pool):
        sizes.append(np.bincount(found.problem.subjects).tolist())
        return np.zeros(len(part), int)

    monkeypatch.setattr(Auto, "refit", noting)
    mt.analyze(readings(10), subjects="patient_id", resamples=3)
    assert sizes == [[50] * 7] * 3


@pytest.mark.parametrize(("clusters", "share"), [(5, 0.1), (5, 0.2), (3, 0.3), (None, 0.1)])
@pytest.mark.parametrize("seed", range(3))
def test_no_group_falls_below_the_floor(clusters, share, seed):
    X = np.random.default_rng(seed).lognormal(size=(1000, 3))
    X[:40] += 60
    X[40:240, 0] -= 60
    result = mt.analyze(X, clusters=clusters, min_share=share, log=False, resamples=0)
    sizes = np.bincount(result.labels)
    assert sizes.min() >= share * 1000 and clusters in (None, len(sizes)) and len(sizes) > 1


def test_a_floor_that_cannot_be_met():
    with pytest.raises(mt.InputError, match=r"at most 0\.2"):
        mt.analyze(readings(4), clusters=5, min_share=5)


def test_one_subject_is_refused():
    with pytest.raises(mt.InputError, match="the same 'patient_id'"):
        mt.analyze(readings(1), subjects="patient_id")
