import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import view
from scipy import sparse

from sklearn_ensembles._core.binning.columns import Columns


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdg", ">f4", ">i8"])
def test_every_number_type_is_read_as_its_float64_value(dtype, rng):
    X = (rng.random((30, 3)) * 100).astype(dtype)
    assert_array_equal(view(X).stored_values(1), X[:, 1].astype(np.float64))


def test_reversed_and_unaligned_arrays_are_read(rng):
    X = rng.random((30, 4))
    unaligned = np.frombuffer(b" " + X.tobytes(), offset=1).reshape(X.shape)
    assert_array_equal(view(X[::-2, ::-1]).stored_values(0), X[::-2, -1])
    assert_array_equal(view(unaligned).stored_values(2), X[:, 2])


def test_a_sparse_column_gives_only_its_stored_values():
    X = sparse.csc_array([[0, 1.0], [0, 0], [0, 3.0]])
    assert_array_equal(view(X).stored_values(0), [])
    assert_array_equal(view(X).stored_values(1), [1, 3])


def test_vectors_replace_and_follow_the_matrix():
    columns = Columns(2, 3, np.zeros((2, 2)), {0: np.array([1, 2]), 2: np.array([3.0, 4.0])})
    assert_array_equal([columns.stored_values(j) for j in range(3)], [[1, 2], [0, 0], [3, 4]])
