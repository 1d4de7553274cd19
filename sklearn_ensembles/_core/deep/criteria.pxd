from ..common cimport Sums, Units, hessian_of
from ..vector.simd cimport Lanes
from .grouping cimport Group, Grouper, NodeRows


cdef class Criterion:
    cdef bint needs_all_rows  # it cannot work with the entries of a sparse feature alone
    cdef bint scores_lanes  # it has the three methods that take Lanes
    cdef Py_ssize_t lines_per_bin  # of the lanes' table: in the current node, or else at most
    cdef Units units
    cdef double weight_unit  # 1 / units.hessian_scale
    cdef const NodeRows* node

    cdef void start_node(self, const NodeRows* node) noexcept nogil
    cdef void start_feature(self, Grouper grouper) noexcept nogil
    cdef void rank(self, const Group* groups, Py_ssize_t n_groups, double* ranks) noexcept nogil
    cdef void score_cuts(
        self, const Group* groups, Py_ssize_t n_groups, double* gains
    ) noexcept nogil
    cdef double gain_unit(self) noexcept nogil

    cdef void score_sorted(self, Lanes* lanes) noexcept nogil
    cdef void tally(self, Lanes* lanes, Py_ssize_t start, Py_ssize_t n) noexcept nogil
    cdef void score_tallied(self, Lanes* lanes) noexcept nogil

    cdef inline double weight_of(self, Sums sums) noexcept nogil:
        return hessian_of(sums, self.units.row_bits) * self.weight_unit
