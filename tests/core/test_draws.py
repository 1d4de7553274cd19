import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles._core.draws import sample_rows


def test_a_rows_draw_depends_only_on_the_key_and_the_row():
    kept, left_out = sample_rows(20_000, 0.3, 5)
    assert len(kept) == pytest.approx(6000, abs=200)
    assert_array_equal(np.sort(np.concatenate([kept, left_out])), np.arange(20_000))
    assert_array_equal(sample_rows(500, 0.3, 5)[0], kept[kept < 500])
    assert len(np.intersect1d(kept, sample_rows(20_000, 0.3, 6)[0])) == pytest.approx(1800, abs=150)


def test_a_sample_is_never_empty():
    kept, left_out = sample_rows(5, 1e-9, 0)
    assert len(kept) == 1
    assert sorted([*kept, *left_out]) == [0, 1, 2, 3, 4]
