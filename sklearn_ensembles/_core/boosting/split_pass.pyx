"""Takes a batch of nodes from rows to splits, one block of features at a time.

A block is filled, subtracted from its parent and searched while it is in one core's cache. The
histograms of a wide table would otherwise travel to memory and back between those steps.
"""

from ..common cimport divide_up, minus, rows_of
from ..threads cimport run_tasks, threads_for

cdef enum:
    BLOCK_SLOTS = 14336


cdef class SplitPass:
    def __init__(self, HistogramSource source, SplitFinder finder):
        self.source, self.finder, self.arena = source, finder, Arena()
        self.scratch = <Sums*>self.arena.allocate(finder.n_threads * source.n_slots, sizeof(Sums))

    cdef void add(self, Request request, Use use) noexcept nogil:
        self.requests[self.n_requests], self.uses[self.n_requests] = request, use
        self.n_requests += 1

    cdef double run(self) except -1 nogil:
        """Serve every request that was added. Returns the estimated time on one thread, in ns."""
        cdef Py_ssize_t n_ready, n_requests = self.n_requests
        cdef double work = 0
        self.n_requests = self.first_ready = 0
        while self.first_ready < n_requests:
            n_ready = self.source.prepare(
                self.requests + self.first_ready, n_requests - self.first_ready
            )
            work += self.run_ready(n_ready)
            self.first_ready += n_ready
        return work

    cdef double run_ready(self, Py_ssize_t n_ready) noexcept nogil:
        cdef Py_ssize_t i, n_slots = self.source.n_slots
        cdef double work = 0
        for i in range(self.first_ready, self.first_ready + n_ready):
            work += 2 * n_slots + self.source.time_to_fill(
                rows_of(self.requests[i].total, self.source.units.row_bits)
            )
        cdef int n_threads = threads_for(work, self.finder.n_threads)
        cdef Py_ssize_t sharing = divide_up(n_threads, n_ready)
        self.n_blocks = sharing * divide_up(n_slots, sharing * BLOCK_SLOTS)
        run_tasks(visit_task, <void*>self, n_ready * self.n_blocks, n_threads)
        return work

    cdef void visit(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const Request* request = &self.requests[self.first_ready + index // self.n_blocks]
        cdef Use use = self.uses[self.first_ready + index // self.n_blocks]
        cdef Py_ssize_t block = index % self.n_blocks, n_features = self.source.bins.n_features
        cdef Py_ssize_t first = n_features * block // self.n_blocks
        cdef Py_ssize_t end = n_features * (block + 1) // self.n_blocks
        cdef Py_ssize_t slot, first_slot = self.source.bins.offset[first]
        cdef Py_ssize_t end_slot = self.source.bins.offset[end]
        cdef Sums* histogram = request.histogram
        if histogram == NULL:
            histogram = self.scratch + thread * self.source.n_slots - first_slot

        self.source.fill(request, first, end, histogram)
        if use.search != NULL:
            self.finder.search_block(use.search, histogram, first, end, thread)
        if use.parent != NULL:
            for slot in range(first_slot, end_slot):
                use.parent[slot] = minus(use.parent[slot], histogram[slot])
            self.finder.search_block(use.sibling_search, use.parent, first, end, thread)


cdef void visit_task(void* split_pass, Py_ssize_t index, int thread) noexcept nogil:
    (<SplitPass>split_pass).visit(index, thread)
