"""All that a grower knows about the rows."""


cdef class HistogramSource:
    """Holds a tree's rows in numbered parts, and gives the histogram of any part.

    A histogram has the sums of each bin of each feature. At the start of a tree all rows are in
    part 0, and a subclass has set `units` and `total`.
    """

    def __init__(self, Bins bins):
        self.bins, self.n_slots = bins, bins.offset[bins.n_features]

    cdef int divide(self, const Rule* rules, Py_ssize_t n_rules) except -1 nogil:
        """Move the rows that each rule sends right from part `rule.leaf` to the next new part."""

    cdef Py_ssize_t prepare(self, const Request* requests, Py_ssize_t n_requests) except -1 nogil:
        """Get ready to fill the first of these requests, and return how many: at least one."""

    cdef void fill(
        self, const Request* request, Py_ssize_t first, Py_ssize_t end, Sums* histogram
    ) noexcept nogil:
        """Write the bins of features `first` to `end` at their offsets. Threads call it at once."""

    cdef double time_to_fill(self, int64_t n_rows) noexcept nogil:
        """In nanoseconds, roughly, for all features."""
        return self.n_slots

    cdef bint is_worth_keeping(self, int64_t n_rows) noexcept nogil:
        """Whether to store a histogram, so that one child's can follow by subtraction."""
        return True
