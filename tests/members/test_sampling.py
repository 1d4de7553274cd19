import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._data.held_out import RelatedRows
from sklearn_ensembles._members.sampling import RowSampler, draw_columns

CLASSES = np.repeat([0, 1], [16, 4])
GROUPS = np.repeat(list("abcde"), [2, 3, 4, 5, 6])


def draws(sampler, n_draws=20):
    return np.array([sampler.draw(seed) for seed in range(n_draws)])


@pytest.mark.parametrize(
    ("max_samples", "size"), [(None, 20), (7, 7), (0.5, 10), (3.0, 60), (0.01, 1)]
)
def test_size_is_a_count_or_a_share_of_rows_whatever_the_weights(max_samples, size):
    assert RowSampler.of(20, max_samples, weight=np.arange(20) + 100.0).draw(0).sum() == size


def test_without_replacement_no_row_repeats():
    assert draws(RowSampler.of(20, 15, replace=False)).max() == 1
    with pytest.raises(ValueError, match="max_samples=21 asks for 21 of 20"):
        RowSampler.of(20, 21, replace=False)


@pytest.mark.parametrize("groups", [None, np.zeros(3)])
def test_weights_equal_repeated_rows_in_distribution(groups):
    weight = np.array([1.0, 0, 3, 4])
    counts = RowSampler.of(4, 80_000, weight=weight).draw(0)
    grouped = draws(RowSampler.of(4, weight=weight, related=RelatedRows(groups)), 600).sum(axis=0)

    assert_allclose(counts / counts.sum(), weight / 8, atol=0.01)
    assert_allclose(grouped / grouped.sum(), weight / 8, atol=0.04)


def test_a_row_of_weight_zero_is_neither_drawn_nor_out_of_bag():
    sampler = RowSampler.of(20, weight=np.arange(20) % 2.0)
    counts = sampler.draw(0)

    assert_array_equal(counts[1::2], RowSampler.of(10).draw(0))
    assert_array_equal(
        np.union1d(sampler.out_of_bag(counts), counts.nonzero()), np.arange(1, 20, 2)
    )


@pytest.mark.parametrize(
    ("max_samples", "replace", "per_class"), [(None, True, 4), (20, True, 10), (20, False, 4)]
)
def test_a_balanced_sample_has_equally_many_of_each_class(max_samples, replace, per_class):
    counts = RowSampler.of(20, max_samples, replace=replace, balance=CLASSES).draw(0)

    assert np.bincount(CLASSES, counts).tolist() == [per_class, per_class]


def test_groups_are_drawn_whole():
    for counts in draws(RowSampler.of(20, related=RelatedRows(GROUPS))):
        per_group = [set(counts[group == GROUPS]) for group in "abcde"]
        assert all(len(own) == 1 for own in per_group)
        assert sum(own.pop() for own in per_group) == 5


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": np.arange(20.0)}, {"balance": np.arange(20) % 2}, {"replace": False}],
    ids=["plain", "weighted", "balanced", "subsample"],
)
def test_no_group_is_both_drawn_and_out_of_bag(options):
    related = RelatedRows(GROUPS[1:] if "weight" in options else GROUPS)  # of the rows that count
    sampler = RowSampler.of(20, 0.6, related=related, **options)

    for counts in draws(sampler):
        drawn, left_out = set(GROUPS[counts > 0]), set(GROUPS[sampler.out_of_bag(counts)])
        assert left_out == set(GROUPS) - drawn != set()


def test_columns_are_drawn_unless_all_are_wanted():
    assert draw_columns(10, 1.0, False, seed=0) is None
    assert len(set(draw_columns(10, 0.5, False, seed=0))) == 5
    assert len(set(draw_columns(10, 1.0, True, seed=0))) < 10
