import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._members.aggregation import Prediction, combine
from sklearn_ensembles._meta.bagging.learner import score_rounds
from sklearn_ensembles._meta.base import read_for_members


@pytest.mark.parametrize(("median", "oracle"), [(False, np.mean), (True, np.median)])
@pytest.mark.parametrize("votes", [[1, 1, 1], [1, 1, 1, 1], [3, 0, 1, 2], [1] * 10])
def test_a_weight_acts_as_repeated_votes(median, oracle, votes):
    outputs = np.random.default_rng(0).normal(size=(len(votes), 30, 2))
    ballots = map(Prediction, outputs, np.divide(votes, sum(votes)))

    assert_allclose(combine(ballots, 30, median), oracle(np.repeat(outputs, votes, axis=0), axis=0))


@pytest.mark.parametrize("median", [False, True])
def test_a_row_hears_only_the_ballots_that_cover_it(median):
    ballots = [
        Prediction(np.array([1.0, 2.0]), rows=np.array([0, 2])),
        Prediction(np.array([4.0]), rows=np.array([2])),
    ]

    assert_array_equal(combine(ballots, 3, median), [1, np.nan, 3])


def test_the_curve_scores_the_rows_covered_so_far_by_their_weights():
    def says_first_class(rows):
        return [Prediction(np.tile([1.0, 0.0], (len(rows), 1)), rows=np.array(rows, int))]

    data = read_for_members(np.eye(3), [0, 1, 1], [3.0, 1, 9], None, has_classes=True)
    rounds = map(says_first_class, [[], [0], [1]])
    _, curve = score_rounds(rounds, data, "soft")

    assert_array_equal(curve, [np.nan, 1, 0.75])


def test_the_median_of_more_rows_than_are_sorted_at_once(rng):
    outputs = rng.normal(size=(3, 300_000))

    assert_array_equal(combine(map(Prediction, outputs), 300_000, True), np.median(outputs, axis=0))
