import numpy as np
import pytest
from member_stubs import numbered
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._members.aggregation import Prediction, combine
from sklearn_ensembles._members.weights import (
    _means_with_one_more,
    _medians_with_one_more,
    given_weights,
    greedy_weights,
)
from sklearn_ensembles._meta.base import read_for_members


def training(y, weight=None, has_labels=False):
    return read_for_members(numbered(len(y)), y, weight, None, has_classes=has_labels)


def test_selection_finds_the_mix_whose_errors_cancel():
    y = np.arange(10.0)
    ballots = [Prediction(y + 1), Prediction(y - 3), Prediction(y * 50)]

    assert_allclose(greedy_weights(ballots, training(y), "mean"), [0.75, 0.25, 0])


def test_selection_on_log_loss_finds_the_true_probability():
    y = np.array([0, 1, 1, 1])
    ballots = [Prediction(np.tile(shares, (4, 1))) for shares in ([1.0, 0.0], [0.0, 1.0])]

    assert_allclose(greedy_weights(ballots, training(y, has_labels=True), "soft"), [0.25, 0.75])


def test_selection_follows_the_sample_weights():
    ballots = [Prediction(np.array([0.0, 9.0])), Prediction(np.array([9.0, 0.0]))]

    assert_array_equal(greedy_weights(ballots, training([0, 0], [0, 1]), "mean"), [0, 1])


def test_a_member_is_not_chosen_for_covering_few_rows():
    y = np.arange(10.0)
    lucky, steady = Prediction(y[:1] + 0.2, rows=np.array([0])), Prediction(y + 0.1)

    assert_array_equal(greedy_weights([lucky, steady], training(y), "mean"), [0, 1])


@pytest.mark.parametrize("median", [False, True])
@pytest.mark.parametrize("chosen", [[], [0], [1, 1], [0, 2, 3], [3, 0, 1, 1]])
def test_the_shortcut_for_one_more_vote_equals_a_recount(median, chosen):
    random = np.random.default_rng(0)
    outputs = np.where(random.random((4, 50)) < 0.4, np.nan, random.normal(size=(4, 50)))
    known = [np.flatnonzero(~np.isnan(own)) for own in outputs]
    ballots = [Prediction(own[rows], rows=rows) for own, rows in zip(outputs, known, strict=True)]
    shortcut = _medians_with_one_more if median else _means_with_one_more

    recount = [combine([ballots[j] for j in [*chosen, new]], 50, median) for new in range(4)]
    assert_allclose(shortcut(outputs, chosen), recount)


def test_given_weights_skip_dropped_members():
    assert_allclose(given_weights([1, 5, 3], [True, False, True]), [0.25, 0.75])


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, np.nan], [0, 0], ["a", "b"]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match=r"^weights"):
        given_weights(weights, [True, True])
