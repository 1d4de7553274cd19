"""Cox's loss, the baseline hazard and the concordance, against plain references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sklearn_ensembles.losses._objective import Rows
from sklearn_ensembles.losses._survival import Cox, concordance

with_and_without_ties = pytest.mark.parametrize("decimals", [0, 1, 9])


def problem(rng, decimals, n_rows=60):
    event, time = rng.random(n_rows) < 0.7, rng.exponential(2, n_rows).round(decimals)
    raw, weight = rng.normal(size=(1, n_rows)), rng.uniform(0.2, 2, n_rows)
    return Rows(event[None] + 0.0, raw, weight, {"event": event, "time": time})


def efron(rows, raw):
    """Minus the log partial likelihood."""
    (event, time), weight = rows.side_columns.values(), rows.weight
    risk, total = weight * np.exp(raw), -(weight * raw)[event].sum()
    for now in np.unique(time[event]):
        tied = event & (time == now)
        left = risk[time >= now].sum() - np.arange(tied.sum()) / tied.sum() * risk[tied].sum()
        total += weight[tied].mean() * np.log(left).sum()
    return total


@with_and_without_ties
def test_the_loss_and_its_gradients_equal_the_reference(decimals, rng):
    rows = problem(rng, decimals)
    cox, raw = Cox().for_rows(rows), rows.raw[0]
    assert cox.total_loss(rows) == pytest.approx(efron(rows, raw) - efron(rows, 0 * raw))

    gradient, hessian = cox.gradients(rows)
    up, down = (np.array([efron(rows, raw + s) for s in h * np.eye(60)]) for h in (1e-3, -1e-3))
    assert_allclose(gradient[0], (up - down) / 2e-3, atol=1e-5)
    assert (hessian[0] >= (up + down - 2 * efron(rows, raw)) / 1e-6 - 1e-5).all()
    assert hessian.sum() == pytest.approx(rows.weight @ rows.y[0])


def test_threads_change_nothing_and_extreme_scores_stay_finite(rng):
    rows, found = problem(rng, 2, 30_000), []
    for n_threads, factor in [(1, 1), (3, 1), (1, 1000)]:
        losses, pairs = np.empty(30_000), np.empty((1, 30_000, 2))
        Cox().for_rows(rows).evaluate(
            rows._replace(raw=factor * rows.raw), losses, pairs, n_threads
        )
        found.append(np.c_[losses, pairs[0]])
    assert_array_equal(found[0], found[1])
    assert np.isfinite(found[2]).all()


@with_and_without_ties
def test_equal_risks_give_the_kaplan_meier_curve(decimals, rng):
    rows = problem(rng, decimals)._replace(raw=np.full((1, 60), 3.0), weight=None)
    event, time = rows.side_columns.values()
    curve = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    times = np.r_[time, 0, 100]
    found = Cox().fitted_link(rows).survival(rows.raw[:, :1], times)
    assert_allclose(found[0], curve.evaluate(times), atol=1e-12)


@with_and_without_ties
def test_the_concordance_counts_every_pair(decimals, rng):
    rows = problem(rng, decimals, 300)
    (event, time), risk = rows.side_columns.values(), rows.raw[0].round(decimals)
    is_outlasted = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = event[:, None] * is_outlasted * np.outer(rows.weight, rows.weight)
    expected = np.average((1 + np.sign(risk[:, None] - risk)) / 2, weights=pairs)
    assert concordance(event, time, risk, rows.weight) == pytest.approx(expected)
