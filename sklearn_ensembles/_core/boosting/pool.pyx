"""Memory for the histograms that are kept."""


cdef class HistogramPool:
    """Owns a fixed number of histograms. The last one returned is lent first: it is in cache."""

    def __init__(self, Py_ssize_t n_histograms, Py_ssize_t n_slots):
        self.n_histograms, self.n_slots, self.arena = n_histograms, n_slots, Arena()
        self.free = <Sums**>self.arena.allocate(n_histograms, sizeof(Sums*))
        self.memory = <Sums*>self.arena.allocate(n_histograms * n_slots, sizeof(Sums))

    cdef void reset(self) noexcept nogil:
        """Take all histograms back."""
        cdef Py_ssize_t i
        self.n_free = 0
        for i in reversed(range(self.n_histograms)):
            self.give_back(self.memory + i * self.n_slots)

    cdef Sums* take(self) noexcept nogil:
        self.n_free -= 1
        return self.free[self.n_free]

    cdef void give_back(self, Sums* histogram) noexcept nogil:
        if histogram != NULL:
            self.free[self.n_free] = histogram
            self.n_free += 1
