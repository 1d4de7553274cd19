"""Gives a grower the histograms of rows that are in other processes."""

import numpy as np

from libc.string cimport memcpy

from ..binning.binned cimport Bins
from ..common cimport Rule, Sums, plus
from .gradients cimport units_for
from .source cimport HistogramSource, Request

from ..rules import RULE


cdef class RemoteSource(HistogramSource):
    """`fetch(rules, parts)` does what `HistogramBuilder.histograms` does, summed over all rows.

    Each call is a round trip, so rules wait here until histograms are wanted. A call asks for at
    most `most_bytes` of them, or for one.
    """

    cdef object fetch
    cdef Py_ssize_t most_parts
    cdef list unsent  # the bytes of rules
    cdef bint is_at_root
    cdef const Request* requests  # those that were prepared last
    cdef const Sums[:, ::1] histograms  # a row for each of them

    def __init__(self, Bins bins, fetch, Py_ssize_t most_bytes):
        super().__init__(bins)
        self.fetch, self.unsent = fetch, []
        self.most_parts = max(1, most_bytes // (self.n_slots * <Py_ssize_t>sizeof(Sums)))

    def start_tree(self, sizes):
        """Call this once the workers have started the tree, with the same `sizes`."""
        cdef Py_ssize_t slot
        self.unsent.clear()
        self.units, self.total, self.is_at_root = units_for(sizes), Sums(0, 0), True
        # The grower needs the total first. Any feature of the root's histogram adds up to it.
        self.histograms = self.fetch(self.take_rules(), [0])
        for slot in range(self.bins.offset[1]):
            self.total = plus(self.total, self.histograms[0, slot])

    cdef take_rules(self):
        """Remove and return the rules that have not been sent yet."""
        rules, self.unsent = np.frombuffer(b"".join(self.unsent), RULE), []
        return rules

    cdef int divide(self, const Rule* rules, Py_ssize_t n_rules) except -1 nogil:
        self.is_at_root = False
        with gil:
            self.unsent.append((<const char*>rules)[:n_rules * sizeof(Rule)])
        return 0

    cdef Py_ssize_t prepare(self, const Request* requests, Py_ssize_t n_requests) except -1 nogil:
        cdef Py_ssize_t i, n = min(n_requests, self.most_parts)
        self.requests = requests
        if not self.is_at_root:
            with gil:
                parts = [requests[i].part for i in range(n)]
                self.histograms = self.fetch(self.take_rules(), parts)
        return n

    cdef void fill(
        self, const Request* request, Py_ssize_t first, Py_ssize_t end, Sums* histogram
    ) noexcept nogil:
        cdef Py_ssize_t start = self.bins.offset[first]
        memcpy(
            histogram + start,
            &self.histograms[request - self.requests, start],
            (self.bins.offset[end] - start) * sizeof(Sums),
        )
