import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._data.held_out import hold_out


def test_folds_are_stratified_and_hold_out_all_but_lone_classes_once(seeded):
    classes = seeded.permutation(np.repeat([0, 1, 2, 3], [seeded.integers(50, 99), 11, 2, 1]))
    splits = hold_out(len(classes), classes, None, 0.2, 5, seed=seeded.integers(99))
    for train, held_out in splits:
        assert_array_equal(np.setdiff1d(np.arange(len(classes)), held_out), train)
        assert_allclose(
            np.bincount(classes[held_out], minlength=4), np.bincount(classes) / 5, atol=1
        )
        assert len(set(classes[train])) == 4
    assert_array_equal(
        np.sort(np.concatenate([rows for _, rows in splits])), np.flatnonzero(classes < 3)
    )


def test_nothing_is_held_out_of_a_single_row():
    assert hold_out(1, None, None, 0.5, 2, seed=0) == []


def test_groups_stay_whole_and_a_class_within_one_group_is_always_trained_on(seeded):
    groups, classes = seeded.integers(0, 30, 300), seeded.integers(0, 2, 300)
    classes[np.flatnonzero(groups == groups[0])[:2]] = 2
    splits = hold_out(300, classes, groups, 0.2, 5, seed=0)
    assert len(splits) == 5
    for train, held_out in splits:
        assert len(train) + len(held_out) == 300
        assert not set(groups[train]) & set(groups[held_out])
        assert 2 in classes[train]
