"""Decides which features a node may split on: interaction constraints, then column sampling.

Both apply to the user's columns. The features that derive from one column go together.
"""

import numpy as np

from libc.string cimport memset

from ..draws cimport draw_below


cdef class Candidates:
    """`groups` lists the sets of columns that may share a branch; if empty, all may."""

    def __init__(
        self,
        column,
        Py_ssize_t n_columns,
        Py_ssize_t n_sampled,
        list groups,
        Py_ssize_t max_columns_per_branch,
    ):
        self.column = np.asarray(column, np.int64)
        self.n_sampled, self.max_columns_per_branch = n_sampled, max_columns_per_branch
        self.group_start = np.cumsum([0] + [len(group) for group in groups], dtype=np.int64)
        self.group_columns = np.array([j for group in groups for j in group], np.int64)
        self.limits_interactions = len(groups) > 0 or max_columns_per_branch < n_columns
        self.samples_columns = n_sampled < n_columns
        self.is_on_branch = np.zeros(n_columns, np.uint8)
        self.is_allowed = np.zeros(n_columns, np.uint8)
        self.standing = np.zeros(n_columns, np.uint8)

    cdef void start_node(self) noexcept nogil:
        memset(&self.is_on_branch[0], 0, self.is_on_branch.shape[0])
        self.n_on_branch = 0

    cdef void add_ancestor(self, Py_ssize_t feature) noexcept nogil:
        self.n_on_branch += not self.is_on_branch[self.column[feature]]
        self.is_on_branch[self.column[feature]] = True

    cdef void allow_columns(self) noexcept nogil:
        cdef Py_ssize_t j, group, n_inside, n_groups = self.group_start.shape[0] - 1
        cdef bint allows_all = n_groups == 0 and self.n_on_branch < self.max_columns_per_branch
        for j in range(self.is_allowed.shape[0]):
            self.is_allowed[j] = allows_all or self.is_on_branch[j]
        for group in range(n_groups):
            n_inside = 0
            for j in range(self.group_start[group], self.group_start[group + 1]):
                n_inside += self.is_on_branch[self.group_columns[j]]
            if n_inside == self.n_on_branch:
                for j in range(self.group_start[group], self.group_start[group + 1]):
                    self.is_allowed[self.group_columns[j]] = True

    cdef void mark(self, uint64_t seed, uint8_t* standings) noexcept nogil:
        """Write for each feature whether it is barred, sampled or passed over."""
        cdef Py_ssize_t j, n_left = 0, n_wanted = self.n_sampled
        cdef bint is_sampled
        self.allow_columns()
        for j in range(self.is_allowed.shape[0]):
            n_left += self.is_allowed[j]
        for j in range(self.is_allowed.shape[0]):
            self.standing[j] = BARRED
            if self.is_allowed[j]:
                # Taking each with probability wanted / left gives a uniform sample in one pass.
                is_sampled = <Py_ssize_t>draw_below(seed, j, n_left) < n_wanted
                self.standing[j] = SAMPLED if is_sampled else PASSED_OVER
                n_wanted -= is_sampled
                n_left -= 1
        for j in range(self.column.shape[0]):
            standings[j] = self.standing[self.column[j]]
