from libc.stdint cimport int8_t, int32_t, uint8_t


cdef extern from "replay.h":
    enum: REPLAY_ROWS

    ctypedef struct ReplayStep:
        int32_t plane
        int32_t category_set
        uint8_t leaf
        uint8_t shift
        int8_t limit


cdef void exp_in_place(double* values, Py_ssize_t n) noexcept nogil
cdef void log_in_place(double* values, Py_ssize_t n) noexcept nogil
cdef void replay(
    const ReplayStep* steps,
    Py_ssize_t n_steps,
    const uint8_t* planes,
    const uint8_t* category_sets,
    uint8_t* leaves,
) noexcept nogil
