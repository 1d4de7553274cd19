"""The ranking losses and the NDCG, against plain references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import rel_entr
from sklearn.metrics import dcg_score, ndcg_score

from sklearn_ensembles.losses._objective import Rows
from sklearn_ensembles.losses._ranking import ClickLoss, GradeLoss, mean_ndcg, ranking_loss


def grade_terms(y, raw, weight):
    errors = raw - y - np.average(raw - y, weights=weight)
    return weight.sum() / len(y) ** 0.5, np.average(errors**2, weights=weight) / 2


def click_terms(y, raw, weight):
    if not y.any():
        return 0, 0
    clicks, odds = weight * y, weight * np.exp(raw)
    divergence = rel_entr(clicks / clicks.sum(), odds / odds.sum()).sum()
    return clicks.sum() / dcg_score([np.r_[y, 0]], [np.r_[y, 0]], k=10), divergence


def reference(terms, rows):
    queries = rows.side_columns["queries"]
    by_query = (queries == query for query in np.unique(queries))
    weight, loss = np.array(
        [terms(rows.y[0, q], rows.raw[0, q], rows.weight[q]) for q in by_query]
    ).T
    return len(queries) * np.average(loss, weights=weight)


def problem(rng, n_grades, n_rows=90):
    """In no order, with gaps between the queries' numbers, and some queries of one row."""
    queries = 2 * (rng.exponential(n_rows / 30, n_rows)).astype(int)
    y, raw = rng.integers(n_grades, size=(1, n_rows)) + 0.0, rng.normal(size=(1, n_rows))
    return Rows(y, raw, rng.uniform(0.2, 2, n_rows), {"queries": queries})


both_losses = pytest.mark.parametrize(
    ("objective", "n_grades", "terms"),
    [(GradeLoss(), 5, grade_terms), (ClickLoss(), 2, click_terms)],
)


@both_losses
def test_the_loss_and_its_gradients_equal_the_reference(objective, n_grades, terms, rng):
    rows = problem(rng, n_grades)
    objective, loss = objective.for_rows(rows), reference(terms, rows)
    assert objective.total_loss(rows) == pytest.approx(loss)

    gradient, hessian = objective.gradients(rows)
    up, down = (
        np.array([reference(terms, rows._replace(raw=rows.raw + s)) for s in step * np.eye(90)])
        for step in (1e-3, -1e-3)
    )
    assert_allclose(gradient[0], (up - down) / 2e-3, atol=1e-5)
    assert (hessian[0] >= (up + down - 2 * loss) / 1e-6 - 1e-5).all()
    assert hessian.mean() == pytest.approx(1)


@both_losses
def test_threads_and_extreme_scores_change_nothing(objective, n_grades, terms, rng):
    rows = problem(rng, n_grades, 30_000)
    objective, found = objective.for_rows(rows), []
    for n_threads, shift in [(1, 0), (3, 0), (1, 2.0**12)]:
        losses, pairs = np.empty(30_000), np.empty((1, 30_000, 2))
        objective.evaluate(rows._replace(raw=rows.raw + shift), losses, pairs, n_threads)
        found.append(np.c_[losses, pairs[0]])
    assert_array_equal(found[0], found[1])
    assert_allclose(found[0], found[2], atol=1e-9)


def test_clicks_get_the_softmax_and_grades_least_squares():
    found = [type(ranking_loss(np.array(y))) for y in ([0, 1], [0, 3, 3], [0, 1, 2], [1, 2])]
    assert found == [ClickLoss, ClickLoss, GradeLoss, GradeLoss]


def test_a_sample_holds_whole_queries(rng):
    rows = problem(rng, 3, 3000)
    in_bag, others = GradeLoss().for_rows(rows).draw_sample(3000, 0.3, seed=0)
    drawn, left = (set(rows.side_columns["queries"][own]) for own in (in_bag, others))
    assert sorted([*in_bag, *others]) == list(range(3000))
    assert drawn.isdisjoint(left)
    assert len(drawn) / len(drawn | left) == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize("decimals", [-1, 0, 1, 9])
def test_the_ndcg_is_scikit_learns_with_ties_and_weights(decimals, rng):
    queries, y = rng.geometric(0.1, 1000), rng.poisson(0.7, 1000) + 0.0
    scores, weight = (y + rng.normal(size=1000)).round(decimals), 1.0 + queries % 3
    judged = [q for q in (queries == label for label in set(queries)) if y[q].any() and q.sum() > 1]
    by_query = [ndcg_score([2 ** y[q] - 1], [scores[q]], k=10) for q in judged]
    expected = np.average(by_query, weights=[weight[q][0] for q in judged])
    assert mean_ndcg(y, scores, queries, weight) == pytest.approx(expected)
