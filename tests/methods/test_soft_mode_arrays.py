"""The parts of the soft mode, against hand calculation and plain linear algebra."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from critlab.methods import cleaning, planting, soft_mode
from critlab.methods.jumps import jumps
from critlab.methods.populations import Groups
from critlab.methods.profiles import Profile
from critlab.methods.rises import Replicates, Spreads


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_width_by_hand():
    # The distances to the median, 0, are 1, 1, 2, 2, 3, 3, 4, 4, 5 and 900, which is trimmed.
    position = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 900.0])
    assert soft_mode.width(position)[0] == pytest.approx(25 / 9 / 0.657)


def test_width_of_a_gaussian_is_its_sd(rng):
    assert soft_mode.width(rng.normal(5, 3, 200_000)) == pytest.approx((3, 0.86), rel=0.01)


@pytest.mark.parametrize("draw", ["standard_normal", "laplace", "standard_exponential"])
def test_the_error_of_a_width_is_its_spread(rng, draw):
    widths, errors = soft_mode.width(getattr(rng, draw)(size=(600, 100)))
    assert np.log(widths).std() == pytest.approx(errors.mean() / 10, rel=0.15)


@pytest.mark.parametrize(
    ("batches", "test"), [([0, 1, 2, 0, 1, 2], stats.ttest_rel), (range(6), stats.ttest_ind)]
)
def test_replicates_that_disagree_get_students_test(batches, test):
    logs = np.array([0.1, 0.9, 0.4, 0.6, 1.2, 1.1])
    replicates = Replicates.of(np.repeat([0, 1], 3), np.array(batches))
    spreads = Spreads(logs[None], np.full(6, 1e-6), np.array([300, 300]), replicates)
    expected = test(logs[3:], logs[:3], alternative="greater").pvalue
    assert spreads.rise(1, spreads.earlier(1)).pvalue() == pytest.approx(expected)


def test_stage_means_are_those_of_an_analysis_of_covariance(rng):
    stage = np.repeat([0, 1], 40)
    covariate = rng.normal(3 * stage)
    y = 2 * covariate + 0.5 * stage + rng.normal(size=80)
    means = cleaning.adjusted_means(np.split(y[:, None], 2), np.split(covariate[:, None], 2))
    fit = sm.OLS(y, sm.add_constant(np.column_stack([stage, covariate]))).fit()
    assert np.diff(means[:, 0]) == pytest.approx(fit.params[1])


def test_planted_counts_are_poisson_at_the_new_rate(rng):
    counts = rng.poisson(4, (40_000, 2))
    new = planting.scaled_counts(counts, np.broadcast_to([0.5, 3], counts.shape), rng)
    np.testing.assert_allclose([new.mean(axis=0), new.var(axis=0)], [[2, 12]] * 2, rtol=0.03)


def test_components_agree_with_the_svd(rng):
    x = rng.normal(size=(80, 3)) * [9, 5, 3] @ rng.normal(size=(3, 200)) + rng.normal(
        size=(80, 200)
    )
    exact = np.linalg.svd(x, full_matrices=False)[2][:3]
    found = cleaning.components(x, 8, rng)[:, :3]
    np.testing.assert_allclose(np.abs(exact @ found), np.eye(3), atol=1e-3)


def test_residuals_have_the_variance_that_statsmodels_estimates(rng):
    design, y = sm.add_constant(rng.normal(size=(30, 3))), rng.normal(size=30)
    found = cleaning.regress_out(y[:, None], design, np.ones(30, bool))[:, 0]
    fit = sm.OLS(y, design).fit()
    np.testing.assert_allclose(found, fit.resid * np.sqrt(30 / 26))
    assert np.mean(found**2) == pytest.approx(fit.scale)


def test_the_direction_is_the_one_that_grew_not_the_widest(rng):
    lasting, growing = np.kron(np.eye(10)[:2], np.ones(20)) / np.sqrt(20)

    def stage(sd):
        shared = np.outer(rng.normal(0, 12, 200), lasting) + np.outer(
            rng.normal(0, sd, 200), growing
        )
        return shared + rng.normal(size=(200, 200))

    assert abs(soft_mode.growing_direction(stage(1), stage(6), rng) @ growing) > 0.9


def test_genes_that_each_grow_noisier_are_no_mode(rng):
    values, samples = [rng.normal(0, sd, (300, 50)) for sd in (1, 3)], np.indices((2, 300))[0]
    stages = cleaning.clean(values, np.ones((2, 300, 1)), samples, rng)
    measuring = [soft_mode.split_cells(stage, 12, rng) for stage in stages]
    directions = soft_mode.find_directions(stages, measuring, 1, rng)
    profile = Profile(stages, directions, measuring, Replicates.of(np.arange(2), np.zeros(2)))
    assert np.exp(profile.widening(1).score) == pytest.approx(1, abs=0.1)


def test_two_groups_have_parted_but_a_skewed_or_stray_few_have_not(rng):
    noise = rng.normal(size=200)
    assert Groups.of(noise + 6 * (np.arange(200) < 40)).are_two
    assert not Groups.of(noise + 20 * (np.arange(200) < 4)).are_two
    assert not Groups.of(np.exp(noise / 2)).are_two
    assert not Groups.of(np.zeros(20)).are_two


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ((0, 0, 2, 2, 2), [2]),
        ((0, 2, 4, 6, 8), []),
        ((0, 0, 2, 0, 0), []),
        ((0, 0, 0, 0.3, 0.3), []),
    ],
    ids=["jump", "drift", "excursion", "overlapping"],
)
def test_jumps(rng, means, expected):
    stages = [rng.normal(mean, 1, (60, 30)) for mean in means]
    assert np.flatnonzero(jumps(stages, np.ones(30, bool))).tolist() == expected
