"""Target encoding with cross-fitting, so that no row's encoding contains its own target."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

cpdef enum:
    N_FOLDS = 10


cdef struct Total:
    double target  # weighted
    double weight


def target_means(
    const int32_t[::1] codes,
    Py_ssize_t n_codes,
    const double[::1] target,
    const double[::1] weight,
    const uint8_t[::1] fold,
    bint earlier_folds_only,
    double prior_weight,
):
    """Each category's mean target minus the overall mean: by code, and out-of-fold by row.

    The values by code encode new rows. The trees learn from the values by row, which leave out
    the row's own target and so predict training rows no better than new rows. Means are shrunk
    towards the overall mean, as if by rows of total weight `prior_weight`. The overall mean leaves
    out the missing code 0, so that an unseen category is encoded as an average category.
    """
    cdef double[:, :, ::1] memory = np.zeros((n_codes, N_FOLDS, 2))
    cdef double[::1] lookup = np.empty(n_codes), by_row = np.empty(codes.shape[0])
    cdef Total* cells = <Total*>&memory[0, 0, 0]
    cdef Total* cell
    cdef Total overall = Total(0, 0)
    cdef Py_ssize_t i
    cdef double mean
    with nogil:
        for i in range(codes.shape[0]):
            if codes[i] != 0:
                overall.target += weight[i] * (target[i] - target[0])
                overall.weight += weight[i]
        mean = overall.target / overall.weight if overall.weight > 0 else 0
        for i in range(codes.shape[0]):
            cell = &cells[<Py_ssize_t>codes[i] * N_FOLDS + fold[i]]
            cell.target += weight[i] * (target[i] - target[0] - mean)
            cell.weight += weight[i]
        for i in range(n_codes):
            overall = swap_for_other_folds(cells + i * N_FOLDS, earlier_folds_only)
            lookup[i] = overall.target / (overall.weight + prior_weight)
        for i in range(codes.shape[0]):
            cell = &cells[<Py_ssize_t>codes[i] * N_FOLDS + fold[i]]
            by_row[i] = cell.target / (cell.weight + prior_weight)
    return lookup.base, by_row.base


cdef inline Total swap_for_other_folds(Total* folds, bint earlier_only) noexcept nogil:
    """Replace each fold's sums with those of the other folds, and return the total of all.

    They are added afresh, since subtracting a fold would leave a trace of it in the rounding.
    """
    cdef Total[N_FOLDS] after
    cdef Total own, running = Total(0, 0)
    cdef Py_ssize_t i
    for i in reversed(range(<Py_ssize_t>N_FOLDS)):
        after[i] = running
        if not earlier_only:
            running = add(running, folds[i])
    running = Total(0, 0)
    for i in range(N_FOLDS):
        own, folds[i] = folds[i], add(running, after[i])
        running = add(running, own)
    return running


cdef inline Total add(Total a, Total b) noexcept nogil:
    return Total(a.target + b.target, a.weight + b.weight)
