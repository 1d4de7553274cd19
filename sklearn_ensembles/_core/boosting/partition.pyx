"""Keeps track of which rows are in which leaf while a tree grows."""

from libc.string cimport memcpy

from ..common cimport divide_up
from ..threads cimport run_tasks, threads_for
from ..vector.simd cimport separate

cdef enum:
    CHUNK_ROWS = 16384


cdef class Partition:
    def __init__(self, BinnedMatrix matrix, Py_ssize_t max_leaves, int n_threads):
        self.matrix, self.max_leaves, self.n_threads = matrix, max_leaves, n_threads
        self.arena = Arena()
        self.leaves = <Span*>self.arena.allocate(max_leaves, sizeof(Span))
        self.chunks = <Chunk*>self.arena.allocate(
            matrix.n_rows // CHUNK_ROWS + 2 * max_leaves + n_threads, sizeof(Chunk)
        )

    def reset(self, const row_t[::1] rows):
        """Start a tree, with these ascending rows in its only leaf."""
        if self.row_arena is None or rows.shape[0] > self.capacity:
            # With some to spare, since the next sample may be larger.
            self.make_room(min(rows.shape[0] + rows.shape[0] // 8, self.matrix.n_rows))
        if rows.shape[0] > 0:
            memcpy(self.buffers, &rows[0], rows.shape[0] * sizeof(row_t))
        self.n_leaves, self.leaves[0] = 1, Span(self.buffers, rows.shape[0])

    def divide(self, const Rule[::1] rules):
        """Apply further rules, in turn."""
        cdef Py_ssize_t i
        if self.n_leaves + rules.shape[0] > self.max_leaves:
            raise ValueError(f"The tree has more than {self.max_leaves} leaves.")
        with nogil:
            for i in range(rules.shape[0]):
                self.apply(&rules[i], 1)

    cdef int make_room(self, Py_ssize_t n_rows) except -1:
        self.row_arena, self.capacity = Arena(), 0
        self.buffers = <row_t*>self.row_arena.allocate(2 * n_rows + 1, sizeof(row_t))
        self.flags = <uint16_t*>self.row_arena.allocate(n_rows, sizeof(uint16_t))
        self.capacity = n_rows
        return 0

    cdef void apply(self, const Rule* rules, Py_ssize_t n_rules) noexcept nogil:
        """Split several leaves, keeping the order of the rows on either side.

        one buffer    | chunk 0       | chunk 1       |    each chunk is marked and counted,
        the other     | left 0 left 1 |right 0 right 1|    and then copied to its places
        """
        cdef Py_ssize_t i, n_rows = 0
        cdef Chunk* chunk = self.chunks
        for i in range(n_rules):
            n_rows += self.leaves[rules[i].leaf].n_rows
        cdef int n_threads = threads_for(3 * n_rows, self.n_threads)
        cdef Py_ssize_t size = min(divide_up(n_rows, n_threads), <Py_ssize_t>CHUNK_ROWS)
        cdef Py_ssize_t n_chunks = self.cut_into_chunks(rules, n_rules, size)
        run_tasks(mark_task, <void*>self, n_chunks, n_threads)
        for i in range(n_rules):
            chunk = self.assign_places(chunk, &rules[i])
        run_tasks(move_task, self.chunks, n_chunks, n_threads)

    cdef Py_ssize_t cut_into_chunks(
        self, const Rule* rules, Py_ssize_t n_rules, Py_ssize_t size
    ) noexcept nogil:
        cdef Py_ssize_t i, start
        cdef Chunk* chunk = self.chunks
        cdef uint16_t* flags = self.flags
        cdef Span leaf
        for i in range(n_rules):
            leaf, start = self.leaves[rules[i].leaf], 0
            while start < leaf.n_rows:
                chunk.rule, chunk.goes_right = &rules[i], flags + start
                chunk.span = Span(leaf.rows + start, min(size, leaf.n_rows - start))
                start += size
                chunk += 1
            flags += leaf.n_rows
        chunk.rule = NULL
        return chunk - self.chunks

    cdef Chunk* assign_places(self, Chunk* first, const Rule* rule) noexcept nogil:
        """For the chunks of one rule. Returns the first chunk of the next."""
        cdef Span* leaf = &self.leaves[rule.leaf]
        cdef Py_ssize_t size = self.capacity
        cdef Chunk* chunk = first
        leaf.rows += size if leaf.rows < self.buffers + size else -size
        cdef row_t* place = leaf.rows
        while chunk.rule == rule:
            chunk.left = place
            place += chunk.n_left
            chunk += 1
        self.leaves[self.n_leaves] = Span(place, leaf.rows + leaf.n_rows - place)
        self.n_leaves += 1
        leaf.n_rows = place - leaf.rows
        while first < chunk:
            first.right = place
            place += first.span.n_rows - first.n_left
            first += 1
        return chunk


cdef void mark_task(void* partition, Py_ssize_t index, int thread) noexcept nogil:
    cdef Chunk* chunk = &(<Partition>partition).chunks[index]
    cdef const uint16_t* goes_right = chunk.goes_right
    cdef uint16_t n_right = 0
    cdef Py_ssize_t i
    (<Partition>partition).matrix.mark_right(
        chunk.rule, chunk.span.rows, chunk.span.n_rows, chunk.goes_right
    )
    for i in range(chunk.span.n_rows):
        n_right += goes_right[i]
    chunk.n_left = chunk.span.n_rows - n_right


cdef void move_task(void* chunks, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Chunk* chunk = <Chunk*>chunks + index
    separate(
        chunk.span.rows, chunk.goes_right, chunk.span.n_rows, chunk.left, chunk.n_left, chunk.right
    )
