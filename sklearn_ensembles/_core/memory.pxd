cdef class Arena:
    cdef list blocks

    cdef void* allocate(self, Py_ssize_t count, Py_ssize_t item_size) except NULL
