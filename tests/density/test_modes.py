import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mergetree as mt
from mergetree.density import axes, grid, ladder


def two_groups(d, n=400, apart=7):
    X = np.random.default_rng(d).normal(size=(n, d))
    X[: n // 4, 0] += apart
    return X, np.arange(n) < n // 4


def kernel_sums(X, at, bandwidth):
    return np.exp(-cdist(at / bandwidth, X / bandwidth, "sqeuclidean") / 2).mean(axis=1)


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_two_groups_are_two_modes(d):
    X, is_small = two_groups(d, 2000)
    fit = mt.density_tree(X * 100 + 5000)
    significant = [mode for mode in fit.modes if mode.significant]
    assert [mode.label for mode in significant] == [0, 1]
    assert [mode.location[0] for mode in significant] == pytest.approx([5000, 5700], abs=90)
    assert (fit.labels == is_small).mean() > 0.99
    ((pair, height, low, high),) = fit.merges
    assert pair == (1, 0)
    assert low <= height == significant[1].saddle < high


@pytest.mark.parametrize(("d", "tolerance"), [(1, 0.005), (2, 0.02), (3, 0.06)])
def test_the_grid_holds_the_kernel_estimate(d, tolerance):
    X = np.vstack([two_groups(d, 60)[0], np.full((20, d), 1e7)])
    bandwidth = np.array([0.6, 1, 2])[:d]
    estimate = grid.GridEstimate(X, bandwidth)
    nodes = np.arange(0, len(estimate.values), 7)
    truth = kernel_sums(X, estimate.locations(nodes), bandwidth) / np.prod(
        bandwidth * np.sqrt(2 * np.pi)
    )
    np.testing.assert_allclose(estimate.values[nodes], truth, atol=tolerance * truth.max())


def test_above_three_dimensions_it_is_the_kernel_sum_at_the_rows():
    X = two_groups(4, 100)[0][np.arange(130) % 100]
    fit = mt.density_tree(X, bandwidth=1.5)
    locations = np.array([mode.location for mode in fit.modes])
    assert [mode.peak for mode in fit.modes] == pytest.approx(kernel_sums(X, locations, 1.5))


def test_the_scale_equals_the_sum_over_all_pairs():
    x = np.sort(two_groups(1)[0].ravel())
    scale = plain = min(x.std(ddof=1), np.subtract(*np.quantile(x, [0.75, 0.25])) / 1.349)
    for _ in range(3):
        g = 1.24 * scale * len(x) ** (-1 / 7)
        z = np.subtract.outer(x, x) / g
        psi = ((z**4 - 6 * z**2 + 3) * np.exp(-(z**2) / 2)).mean() / np.sqrt(2 * np.pi) / g**5
        scale = min(plain, (3 / (8 * np.sqrt(np.pi) * psi)) ** 0.2)
    assert axes.curvature_scale(x, 0) == pytest.approx(scale, rel=0.005)


@pytest.mark.parametrize("n", [150, 5000])
def test_the_band_is_the_spread_of_fresh_samples(n):
    random, bandwidth, at = np.random.default_rng(0), 0.4, np.linspace(-4, 4, 81)[:, None]
    variance = 1 + bandwidth**2
    truth = np.exp(-(at[:, 0] ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    samples = random.normal(size=(60, n, 1))
    roots = np.sqrt(
        [kernel_sums(X, at, bandwidth) / (bandwidth * np.sqrt(2 * np.pi)) for X in samples]
    )
    errors = np.abs(roots - np.sqrt(truth)).max(axis=1)
    assert (
        np.quantile(errors, 0.85) < mt.density_tree(samples[0], bandwidth).band < 1.5 * errors.max()
    )


@pytest.mark.parametrize("rounding", [9, 0])
def test_unimodal_samples_seldom_get_a_second_mode(rounding):
    samples = np.random.default_rng(0).uniform(0, 12, (60, 300)).round(rounding)
    assert sum(mt.density_tree(x).n_significant > 1 for x in samples) <= 3


def test_one_stray_value_does_not_turn_rounding_into_modes():
    x = np.append(np.random.default_rng(0).normal(0, 2, 5000).round(), 0.01)
    assert mt.density_tree(x).n_significant == 1
    with pytest.warns(UserWarning, match="raised to the spacing"):
        assert mt.density_tree(x, bandwidth=0.1).bandwidth.tolist() == [1]


def test_orders_of_merges():
    fit = mt.density_tree(np.random.default_rng(0).normal([0, 0, 3.7, 14], 1, (1000, 4)).ravel())
    near, far = (merge.modes for merge in fit.merges)
    assert fit.ordered(near, far)
    assert not fit.ordered(far, near)
    assert not fit.ordered(near, near)


@pytest.mark.parametrize("d", [2, 4])
def test_threads_and_row_order_change_nothing(d):
    X, order = two_groups(d, apart=5)[0].round(1), np.random.default_rng(0).permutation(400)
    fit = mt.density_tree(X, n_jobs=1)
    other = pickle.loads(pickle.dumps(mt.density_tree(X[order], n_jobs=3)))
    assert (fit.band, fit.merges) == (other.band, other.merges)
    assert np.array_equal(fit.labels[order], other.labels)


@pytest.mark.parametrize("far", [1e4, -1e18, 1e200])
def test_a_far_outlier_and_a_constant_column(far):
    X, is_small = two_groups(2)
    fit = mt.density_tree(np.column_stack([np.vstack([X, [far, far]]), np.full(401, 7)]))
    assert (fit.n_significant, fit.bandwidth[2], fit.modes[0].location[2]) == (2, 0, 7)
    assert fit.tree.n_points < 20_000
    assert (fit.labels[:-1] == is_small).mean() > 0.99


def test_heavy_tails_are_trimmed_to_fit_the_grid(monkeypatch):
    monkeypatch.setattr(grid, "MAX_NODES", 40_000)
    X = two_groups(2)[0]
    fit = mt.density_tree(np.vstack([X, 50.0 * np.arange(1, 7)[:, None] * [1, 1]]))
    assert (fit.n_significant, fit.rows_used, len(fit.labels)) == (2, 402, 406)
    with pytest.raises(mt.InputError, match="larger one"):
        mt.density_tree(X, bandwidth=0.05)


def test_many_rows_above_three_dimensions_are_sampled(monkeypatch):
    monkeypatch.setattr(ladder, "MAX_ROWS", 300)
    X, is_small = two_groups(4, 1000)
    fit = mt.density_tree(X)
    assert fit.rows_used == 300
    assert (fit.labels == is_small).mean() > 0.99


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, 2]], {}, "single row"),
        ([[1, 2]] * 3, {}, "identical"),
        ([1, np.nan], {}, "NaN"),
        ([0, 1e-200, 3e-200], {}, "Rescale"),
        ([1, 2], {"bandwidth": 0}, "bandwidth"),
        ([1, 2], {"bandwidth": [1, 2]}, "bandwidth"),
        ([1, 2], {"level": 95}, "level"),
        ([1, 2], {"random_state": -1}, "seed"),
    ],
)
def test_bad_samples(X, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.density_tree(X, **options)


@pytest.mark.parametrize("rescale", [np.log1p, np.sqrt, np.asarray])
def test_counts_with_one_peak_have_one_mode_on_any_scale(rescale):
    samples = np.random.default_rng(0).negative_binomial(3, 0.2, (4, 3000))
    assert [mt.density_tree(rescale(counts)).n_significant for counts in samples] == [1] * 4


def test_two_peaks_among_five_ratings():
    values = np.arange(1, 6).repeat([300, 700, 100, 700, 200])
    fit = mt.density_tree(values)
    assert sorted(round(mode.location[0]) for mode in fit.modes if mode.significant) == [2, 4]
    assert len(set(zip(values, fit.labels, strict=True))) == 5
