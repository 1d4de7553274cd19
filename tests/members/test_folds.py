import numpy as np
import pytest
from member_stubs import numbered
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, StratifiedKFold

from sklearn_ensembles._members.folds import make_folds
from sklearn_ensembles._meta.base import read_for_members


def labelled(y, groups=None):
    return read_for_members(numbered(len(y)), y, None, groups, has_classes=True)


def test_the_default_is_five_stratified_folds():
    data = labelled(np.arange(30) // 10)
    expected = [test for _, test in StratifiedKFold(5).split(data.X, data.y)]

    assert_array_equal([fold.test for fold in make_folds(None, data)], expected)


@pytest.mark.parametrize("y", [[0] * 9 + [1, 2, 2], [0, 1, 2]])
def test_rare_classes_are_spread_and_every_row_is_held_out_once(y):
    data = labelled(y)
    folds = make_folds(5, data)

    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(y)))
    assert all((data.y[fold.test] == 2).sum() <= 1 for fold in folds)


@pytest.mark.parametrize("n_groups", [3, 10])
def test_a_number_of_folds_keeps_groups_whole(n_groups):
    groups = np.arange(60) % n_groups
    folds = make_folds(5, labelled(np.arange(60) // 30, groups))

    assert len(folds) == min(5, n_groups)
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds)


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (GroupKFold(2), None, "groups"),
        (2, [1, 1, 1, 1], "1 value in groups"),
        (2, [1, 2], "groups needs one value per row"),
        (2, [1, 2, 3, np.nan], "groups has missing values"),
        ([([0, 1, 2], [2, 3])], None, "tests on rows that it trains on"),
        ([], None, "holds out no rows"),
    ],
)
def test_folds_that_would_leak_or_be_empty_are_refused(cv, groups, message):
    with pytest.raises(ValueError, match=message):
        make_folds(cv, labelled([0, 1, 0, 1], groups))


@pytest.mark.parametrize("has_groups", [False, True])
def test_rows_of_weight_zero_do_not_move_the_others_between_folds(has_groups, rng):
    y, weight = rng.integers(0, 2, 90), rng.integers(0, 2, 90) * 1.0
    groups, counted = rng.integers(0, 30, 90), np.flatnonzero(weight)

    def folds_of(rows):
        own_groups = groups[rows] if has_groups else None
        return make_folds(
            3, read_for_members(rows, y[rows], weight[rows], own_groups, has_classes=True)
        )

    folds = folds_of(np.arange(90))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(90))
    for fold, alone in zip(folds, folds_of(counted), strict=True):
        assert np.intersect1d(fold.test, counted).tolist() == counted[alone.test].tolist()
        assert not (has_groups and set(groups[fold.train]) & set(groups[fold.test]))
