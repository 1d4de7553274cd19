from libc.stdint cimport int64_t


cdef extern from "compiler.h" nogil:
    int64_t shared_load(int64_t* place) noexcept
    void shared_store(int64_t* place, int64_t value) noexcept
    int64_t shared_exchange(int64_t* place, int64_t value) noexcept
    bint shared_replace(int64_t* place, int64_t old, int64_t value) noexcept
    int64_t shared_increment(int64_t* place) noexcept
    void spin_once() noexcept

cdef extern from "platform.h" nogil:
    void yield_core() noexcept
    int64_t nanoseconds_now() noexcept
