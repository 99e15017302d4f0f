"""The parts of the soft mode, against hand calculation and plain linear algebra."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.mixture import GaussianMixture

from critlab.methods.rises import Replicates, Spreads, width
from critlab.methods.soft_mode.axes import growing
from critlab.methods.soft_mode.cells import Cells, components, regress_out
from critlab.methods.soft_mode.groups import Groups
from critlab.methods.soft_mode.limits import USUAL
from critlab.methods.soft_mode.silence import jumps
from critlab.methods.soft_mode.verdicts import judge


def cells_of(stages, covariate=None):
    values = np.vstack(stages)
    stage, ones = np.repeat(range(len(stages)), list(map(len, stages))), np.ones(len(values))
    design = np.column_stack([ones] if covariate is None else [ones, covariate])
    fold = np.arange(len(values)) % 10
    return Cells(values, values[:, :0], design, stage, stage, ones, ones, fold, np.array([]))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_width_by_hand():
    # The distances to the median, 0, are 1, 1, 2, 2, 3, 3, 4, 4, 5 and 900, which is trimmed.
    position = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 900.0])
    assert width(position)[0] == pytest.approx(25 / 9 / 0.657)


def test_rows_that_are_filled_up_have_the_width_of_their_own_cells(rng):
    rows = rng.normal(size=(2, 31))
    rows[1, 18:] = np.nan
    np.testing.assert_allclose(np.transpose(width(rows)), [width(rows[0]), width(rows[1, :18])])


def test_width_of_a_gaussian_is_its_sd(rng):
    assert width(rng.normal(5, 3, 200_000)) == pytest.approx((3, 0.86), rel=0.01)


@pytest.mark.parametrize("draw", ["standard_normal", "laplace", "standard_exponential"])
def test_the_error_of_a_width_is_its_spread(rng, draw):
    widths, errors = width(getattr(rng, draw)(size=(600, 100)))
    assert np.log(widths).std() == pytest.approx(errors.mean() / 10, rel=0.15)


@pytest.mark.parametrize(
    ("batches", "test"), [([0, 1, 2, 0, 1, 2], stats.ttest_rel), (range(6), stats.ttest_ind)]
)
def test_replicates_that_disagree_get_students_test(batches, test):
    logs = np.array([0.1, 0.9, 0.4, 0.6, 1.2, 1.1])
    replicates = Replicates.of(np.repeat([0, 1], 3), np.array(batches))
    spreads = Spreads(logs[None], np.full(6, 1e-12), np.array([300, 300]), replicates)
    expected = test(logs[3:], logs[:3], alternative="greater").pvalue
    assert spreads.rise(1, spreads.earlier(1)).pvalue() == pytest.approx(expected)


def test_stage_means_are_those_of_an_analysis_of_covariance(rng):
    stage = np.repeat([0, 1], 40)
    covariate = rng.normal(3 * stage)
    y = 2 * covariate + 0.5 * stage + rng.normal(size=80)
    means = cells_of(np.split(y[:, None], 2), covariate).means
    fit = sm.OLS(y, sm.add_constant(np.column_stack([stage, covariate]))).fit()
    assert np.diff(means[:, 0]) == pytest.approx(fit.params[1])


def test_components_agree_with_the_svd(rng):
    x = rng.normal(size=(80, 3)) * [9, 5, 3] @ rng.normal(size=(3, 200)) + rng.normal(
        size=(80, 200)
    )
    exact = np.linalg.svd(x, full_matrices=False)[2][:3]
    found = components(x, 8, rng)[:, :3]
    np.testing.assert_allclose(np.abs(exact @ found), np.eye(3), atol=1e-3)


def test_residuals_are_studentised_as_in_statsmodels(rng):
    design, y = sm.add_constant(rng.normal(size=(30, 3))), rng.normal(size=30)
    fit = sm.OLS(y, design).fit()
    expected = fit.get_influence().resid_studentized_internal * np.sqrt(fit.scale)
    np.testing.assert_allclose(regress_out(y[:, None], design)[:, 0], expected)


def test_the_direction_is_the_one_that_grew_not_the_widest(rng):
    lasting, grown = np.kron(np.eye(10)[:2], np.ones(20)) / np.sqrt(20)

    def stage(sd):
        shared = np.outer(rng.normal(0, 12, 200), lasting) + np.outer(rng.normal(0, sd, 200), grown)
        return shared + rng.normal(size=(200, 200))

    assert abs(growing(cells_of([stage(1), stage(6)]), 1)[0].loading @ grown) > 0.9


@pytest.mark.parametrize(("sd", "n_genes"), [(3, 50), (1, 2000)], ids=["noisier", "many genes"])
def test_independent_genes_are_no_mode(rng, sd, n_genes):
    cells = cells_of([rng.normal(0, own, (300, n_genes)) for own in (1, sd)])
    test = judge(growing(cells, 1)[0], 1, 1.25, USUAL)
    assert np.exp(test.rise.score) == pytest.approx(1, abs=0.15)


def test_two_bell_curves_are_those_of_scikit_learn(rng):
    x = np.concatenate([rng.normal(0, 1, 2000), rng.normal(6, 1.5, 1000)])
    fit, groups = GaussianMixture(2, tol=1e-6, random_state=0).fit(x[:, None]), Groups.of(x)
    np.testing.assert_allclose(groups.centres, np.sort(fit.means_.ravel()), atol=0.05)
    assert groups.share == pytest.approx(fit.weights_.min(), abs=0.01)


def test_two_groups_have_a_valley_but_a_skewed_or_flat_population_has_none(rng):
    noise = rng.normal(size=200)
    assert Groups.of(noise + 6 * (np.arange(200) < 40)).are_two(USUAL)
    for one in (np.exp(noise / 2), rng.random(200), np.zeros(20)):
        assert not Groups.of(one).are_two(USUAL)


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ((0, 0, 2, 2, 2), [2]),
        ((0, 2, 4, 6, 8), []),
        ((0, 0, 2, 0, 0), [2, 3]),
        ((0, 0, 0, 0.3, 0.3), []),
    ],
    ids=["jump", "drift", "excursion", "overlapping"],
)
def test_jumps(rng, means, expected):
    stages = [rng.normal(mean, 1, (60, 30)) for mean in means]
    assert np.flatnonzero(jumps(cells_of(stages))).tolist() == expected
