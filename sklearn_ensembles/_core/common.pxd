"""Types that the stages of growing a tree hand to each other."""

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef uint32_t row_t

cdef enum:
    # Every feature keeps this bin for missing values; bin b > 0 holds values or one category.
    MISSING_BIN = 0
    # A set of categories has one bit per bin.
    CATEGORY_BINS = 256
    CATEGORY_SET_BYTES = 32


# Fixed-point totals over some rows. Integers add exactly, so order and threads cannot matter.
cdef struct Sums:
    int64_t gradient
    int64_t hessian_and_rows  # hessian << Units.row_bits | number of rows


# The fixed-point scales of Sums in the current tree.
cdef struct Units:
    double gradient_scale  # the integer that stands for a gradient of 1
    double hessian_scale  # the integer that stands for a hessian of 1
    int row_bits  # width of the row count


# One split of a tree. The left rows stay in `leaf`; the right rows form the next unused leaf.
cdef struct Rule:
    int32_t leaf
    int32_t feature
    int32_t last_left_bin  # numeric features only
    int32_t missing_left
    uint8_t right_categories[CATEGORY_SET_BYTES]  # categorical features only; bit 0 is missing


# Interval that a node's value must stay in, for monotonic constraints.
cdef struct Bounds:
    double lower
    double upper


cdef inline void part_bounds(
    Bounds* left, Bounds* right, int direction, double middle
) noexcept nogil:
    """Keep the leaf values of a monotonic split's two subtrees on either side of `middle`."""
    if direction > 0:
        left.upper = right.lower = middle
    elif direction < 0:
        left.lower = right.upper = middle


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient + b.gradient, a.hessian_and_rows + b.hessian_and_rows)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient - b.gradient, a.hessian_and_rows - b.hessian_and_rows)


cdef inline int64_t rows_of(Sums sums, int row_bits) noexcept nogil:
    return sums.hessian_and_rows & ((<int64_t>1 << row_bits) - 1)


cdef inline double hessian_of(Sums sums, int row_bits) noexcept nogil:
    return <double>(sums.hessian_and_rows >> row_bits)


cdef inline bint has_category(const uint8_t* categories, uint32_t bin) noexcept nogil:
    return (categories[bin >> 3] >> (bin & 7)) & 1


cdef inline void add_category(uint8_t* categories, uint32_t bin) noexcept nogil:
    categories[bin >> 3] |= 1 << (bin & 7)


cdef inline bint unseen_go_left(
    Sums left, Sums total, Sums missing, bint missing_left, int row_bits
) noexcept nogil:
    """Categories that a node has not seen follow most of the rows that do have a category."""
    if missing_left:
        left = minus(left, missing)
    return 2 * rows_of(left, row_bits) >= rows_of(minus(total, missing), row_bits)


cdef inline Py_ssize_t divide_up(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size


cdef inline double scale_to_fit(double size, int bits) noexcept nogil:
    """A power of two, which scales without rounding, that brings `size` just below 2**bits."""
    cdef int exponent
    frexp(size, &exponent)
    return ldexp(1, bits - max(exponent, -900))


cdef inline double without_low_bits(double value, int n_bits) noexcept nogil:
    """Round to the nearest double whose lowest `n_bits` bits are zero."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    bits = (bits + (<uint64_t>1 << (n_bits - 1))) >> n_bits << n_bits
    memcpy(&value, &bits, sizeof(double))
    return value
