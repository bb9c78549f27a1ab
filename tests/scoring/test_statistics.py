import numpy as np
import pytest
from scipy import stats

from dlx.checks.shifts import shifted_columns
from dlx.curves.extrapolation import Point, extrapolated
from dlx.data.columns import Column
from dlx.diagnosis.decomposition import decompose
from dlx.explaining.slices import worst_slices
from dlx.scoring.bootstrap import Bootstrap
from dlx.scoring.metrics import ErrorRate, Rmse
from dlx.scoring.scores import Truth
from dlx.tasks.calibration import fit_calibration
from dlx.tasks.classification import Classification
from dlx.tasks.regression import Regression

RATE, RMSE = ErrorRate(), Rmse()  # here the truth is always 0, so a prediction is its own miss
COLUMNS = [Column("a", "number"), Column("b", "number"), Column("c", "category", ("p", "q", "r"))]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table(rng, rows):
    return np.column_stack([rng.random((rows, 2)), rng.integers(3, size=rows)])


@pytest.mark.parametrize("wrong", [0, 7, 200])
def test_an_error_rate_has_wilsons_interval(wrong):
    wanted = stats.binomtest(wrong, 200).proportion_ci(0.9, "wilson")
    assert RATE.interval(np.zeros(200), 1.0 * (np.arange(200) < wrong), np.arange(200)) == pytest.approx(
        wanted, abs=1e-4
    )


def test_rmse_intervals_cover(rng):
    intervals = np.array([RMSE.interval(np.zeros(200), rng.normal(0, 3, 200)) for _ in range(1000)])
    assert 0.86 < np.mean((intervals[:, 0] < 3) & (intervals[:, 1] > 3)) < 0.93


def test_copies_of_a_row_count_once(rng):
    errors = 1.0 * (rng.random(100) < 0.3)
    assert RATE.interval(np.zeros(1000), errors.repeat(10), np.arange(100).repeat(10)) == pytest.approx(
        RATE.interval(np.zeros(100), errors), abs=0.002
    )


def test_paired_intervals_cover_when_rows_and_seeds_both_vary(rng):
    bootstrap, covered = Bootstrap(RATE, np.zeros(500), np.arange(500)), []
    for _ in range(300):
        hardness = rng.random(500)
        base, other = (
            1.0 * (hardness + rng.normal(0, 0.05, (3, 500)) < rate + rng.normal(0, 0.01, (3, 1)))
            for rate in (0.3, 0.25)
        )
        low, high = bootstrap.gains(bootstrap.tally(base), [bootstrap.tally(other)])[0].interval
        covered.append(low < 0.05 < high)
    assert 0.86 < np.mean(covered) < 0.97


def test_the_best_of_many_equals_is_seen_as_luck(rng):
    bootstrap, alarms, corrected = Bootstrap(RATE, np.zeros(400), np.arange(400)), [], []
    for _ in range(60):
        base, *others = map(bootstrap.tally, 1.0 * (rng.random((21, 1, 400)) < 0.2))
        alarms.append(any(gain.simultaneous[0] > 0 for gain in bootstrap.gains(base, others)))
        corrected.append(min(other.score for other in others) + bootstrap.luck(others))
    assert np.mean(alarms) <= 0.12 and np.mean(corrected) == pytest.approx(0.2, abs=0.012)


def test_the_decomposition_recovers_a_planted_bias_and_variance(rng):
    y = rng.standard_normal(20_000)
    parts = decompose(Regression("y"), (y + 0.5 + rng.normal(0, 2, (4, 20_000)))[..., None], y, 10)
    assert (parts.bias_and_noise, parts.variance) == pytest.approx((0.25, 4), abs=0.06)
    assert (
        parts.bias_and_noise + parts.variance == pytest.approx(parts.loss) == np.square(parts.darts).sum(axis=1).mean()
    )


def test_each_doubling_gains_less_and_never_more_than_half_the_gap():
    def ahead(train):
        points = [Point(100, train, 0.3, (0.29, 0.31)), Point(200, train, 0.2, (0.19, 0.21))]
        return [
            (point.rows, round(point.dev_score, 6)) for point in extrapolated(points, np.array([[0.3], [0.2]]), RATE)
        ]

    assert ahead(0.0) == [(400, 0.13), (800, 0.1)] and ahead(0.2) == [(400, 0.2), (800, 0.2)]


def test_a_planted_slice_is_found_and_noise_is_not(rng):
    values = table(rng, 3000)
    (found,) = worst_slices(
        COLUMNS, values, Truth(np.zeros(3000)), 1.0 * (rng.random(3000) < np.where(values[:, 2] == 1, 0.3, 0.1)), RATE
    )
    assert (found.column, found.condition) == ("c", "is q")
    assert (
        sum(
            bool(worst_slices(COLUMNS, values, Truth(np.zeros(3000)), 1.0 * (rng.random(3000) < 0.1), RATE))
            for _ in range(40)
        )
        <= 4
    )


def test_only_the_shifted_column_is_named(rng):
    first, second = table(rng, 800), table(rng, 500) + np.array([0, 0.3, 0])
    (shift,) = shifted_columns(COLUMNS, first, second)
    assert shift.column == "b" and shift.distance == pytest.approx(stats.ks_2samp(first[:, 1], second[:, 1]).statistic)


@pytest.mark.parametrize("classes", [2, 4])
def test_calibration_undoes_a_known_overconfidence(rng, classes):
    objective = Classification("y", tuple("abcd")[:classes], "cross_entropy").objective
    logits = rng.normal(0, 2, (20_000, objective.outputs))
    y = (objective.log_probabilities(logits) + rng.gumbel(size=(20_000, classes))).argmax(axis=1)
    assert fit_calibration(objective, 3 * logits, y, None).temperature == pytest.approx(3, rel=0.04)
