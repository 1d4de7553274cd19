"""Random numbers as pure functions of a seed, so that no draw depends on the ones before it."""

from libc.stdint cimport uint64_t


cdef inline uint64_t draw(uint64_t seed, uint64_t index) noexcept nogil:
    """Output number `index` of the SplitMix64 generator seeded with `seed`."""
    cdef uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t draw_below(uint64_t seed, uint64_t index, uint64_t bound) noexcept nogil:
    """A number in [0, bound), for bounds up to 2**32."""
    return ((draw(seed, index) >> 32) * bound) >> 32
