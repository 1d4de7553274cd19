"""A priority queue of node numbers, in memory that the caller owns."""


cdef struct Entry:
    double priority
    Py_ssize_t node  # the lower number wins a tie


cdef struct Heap:
    Entry* entries
    Py_ssize_t size


cdef inline bint precedes(Entry a, Entry b) noexcept nogil:
    return a.priority > b.priority or (a.priority == b.priority and a.node < b.node)


cdef inline void push(Heap* heap, double priority, Py_ssize_t node) noexcept nogil:
    cdef Entry entry = Entry(priority, node)
    cdef Py_ssize_t place = heap.size
    heap.size += 1
    while place > 0 and precedes(entry, heap.entries[(place - 1) // 2]):
        heap.entries[place] = heap.entries[(place - 1) // 2]
        place = (place - 1) // 2
    heap.entries[place] = entry


cdef inline Py_ssize_t pop(Heap* heap) noexcept nogil:
    cdef Py_ssize_t top = heap.entries[0].node, place = 0, child = 1
    heap.size -= 1
    cdef Entry last = heap.entries[heap.size]
    while child < heap.size:
        if child + 1 < heap.size and precedes(heap.entries[child + 1], heap.entries[child]):
            child += 1
        if not precedes(heap.entries[child], last):
            break
        heap.entries[place] = heap.entries[child]
        place, child = child, 2 * child + 1
    heap.entries[place] = last
    return top
