import numpy as np
import pytest

from sklearn_ensembles._meta.metaclasses.grouping import find_metaclasses, soft_confusion


@pytest.mark.parametrize("sizes", [(2, 2), (1, 2), (4, 2, 4), (3, 1, 2, 3)])
@pytest.mark.parametrize("is_told", [True, False])
def test_planted_groups_are_found(sizes, is_told, rng):
    group_of = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = rng.uniform(0.5, 1, (len(group_of),) * 2)
    confusion = np.where(group_of[:, None] == group_of, 0.1, 0.0005) * noise
    found = find_metaclasses(confusion, np.arange(len(group_of)), len(sizes) if is_told else None)

    planted = [np.flatnonzero(group_of == group).tolist() for group in range(len(sizes))]
    assert sorted(found.values()) == sorted(planted)


@pytest.mark.parametrize("n_groups", range(1, 7))
def test_without_any_confusion_there_are_still_as_many_groups_as_asked(n_groups):
    found = find_metaclasses(np.eye(6), np.arange(6), n_groups)

    assert len(found) == n_groups
    assert sorted(np.concatenate(list(found.values()))) == list(range(6))


def test_confusion_is_the_weighted_mean_probability_by_true_class():
    probabilities = np.array([[1.0, 0, 0], [0, 1, 0], [0.5, 0.5, 0]])
    confusion = soft_confusion(probabilities, np.array([0, 0, 1]), np.array([3.0, 1, 9]))

    assert confusion.tolist() == [[0.75, 0.25, 0], [0.5, 0.5, 0], [0, 0, 0]]


def test_a_vanishing_confusion_still_gives_its_groups():
    confusion = np.eye(4) + 1e-315 * np.eye(4)[[1, 0, 3, 2]]

    assert list(find_metaclasses(confusion, np.arange(4), None).values()) == [[0, 1], [2, 3]]
