"""The ranking losses and the discounted cumulative gain, each in time linear in the rows."""

import numpy as np

from libc.math cimport INFINITY, log2
from libc.stdint cimport int64_t

from ..threads cimport run_tasks, threads_for
from ..vector.simd cimport exp_in_place, log_in_place

cdef enum:
    TASK_ROWS = 4096
    # The number of top positions in a ranking that the DCG counts.
    TOP = 10


# One row of a query.
cdef struct Item:
    int64_t row
    double share  # of the query's weight
    double target  # the score that suits it best, up to a shift of the whole query
    double chance  # softmax only: its share of the weight of the relevant rows


ITEM = np.dtype("int64, float64, float64, float64")


cdef struct Evaluation:
    bint is_softmax
    const Item* items  # query by query
    const int64_t* starts  # of each query among the items
    const int64_t* first_query  # of each task
    const double* query_weight
    const double* raw
    double* odds  # per item
    double* losses
    double* pairs  # NULL if only the losses are wanted


cdef class QueryLoss:
    """The ranking loss of one set of rows. Shifting all scores of a query does not change it.

    It is the Kullback-Leibler divergence of the softmax from each row's `chance`, if that is given,
    and else half the variance of the errors.
    """

    cdef bint is_softmax
    cdef const Item[::1] items
    cdef const int64_t[::1] starts, first_query
    cdef const double[::1] query_weight
    cdef double[::1] odds

    def __init__(self, order, starts, query_weight, share, target, chance=None):
        """`order` lists the rows query by query, and `starts` cuts it into the queries."""
        self.is_softmax = chance is not None
        columns = share, target, chance if self.is_softmax else share
        self.items = np.rec.fromarrays([order, *[own[order] for own in columns]], ITEM)
        self.starts, self.query_weight, self.odds = starts, query_weight, np.empty(len(order))
        self.first_query = np.unique(starts.searchsorted(np.r_[0:len(order):TASK_ROWS, len(order)]))

    def evaluate(
        self, const double[::1] raw, double[::1] losses, double[:, ::1] pairs, int n_threads
    ):
        """Write each row's part of the loss, and its (gradient, hessian) unless `pairs` is None.

        The hessians leave out what the rows of a query share, which makes them an upper bound.
        """
        cdef Evaluation job
        job.is_softmax, job.items, job.starts = self.is_softmax, &self.items[0], &self.starts[0]
        job.first_query, job.query_weight = &self.first_query[0], &self.query_weight[0]
        job.raw, job.odds, job.losses = &raw[0], &self.odds[0], &losses[0]
        job.pairs = NULL if pairs is None else &pairs[0, 0]
        n_threads = threads_for(4.0 * raw.shape[0], n_threads)
        with nogil:
            run_tasks(evaluate_task, &job, self.first_query.shape[0] - 1, n_threads)


cdef void evaluate_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Evaluation* job = <Evaluation*>context
    cdef Py_ssize_t query
    for query in range(job.first_query[task], job.first_query[task + 1]):
        if job.is_softmax:
            softmax(job, job.starts[query], job.starts[query + 1], job.query_weight[query])
        else:
            variance(job, job.starts[query], job.starts[query + 1], job.query_weight[query])


cdef void variance(
    const Evaluation* job, Py_ssize_t start, Py_ssize_t end, double query_weight
) noexcept nogil:
    cdef double mean = 0, error, weight
    cdef Item item
    for item in job.items[start:end]:
        mean += item.share * (job.raw[item.row] - item.target)
    for item in job.items[start:end]:
        error, weight = job.raw[item.row] - item.target - mean, query_weight * item.share
        store(job, item.row, weight * error * error / 2, weight * error, weight)


cdef void softmax(
    const Evaluation* job, Py_ssize_t start, Py_ssize_t end, double query_weight
) noexcept nogil:
    cdef double top = -INFINITY, total = 0, log_total, loss, observed, expected
    cdef Py_ssize_t i
    cdef Item item
    for item in job.items[start:end]:
        top = max(top, job.raw[item.row])
    for i in range(start, end):
        job.odds[i] = job.raw[job.items[i].row] - top
    exp_in_place(job.odds + start, end - start)
    for i in range(start, end):
        job.odds[i] *= job.items[i].share
        total += job.odds[i]
    log_total = total
    log_in_place(&log_total, 1)
    for i in range(start, end):
        item = job.items[i]
        observed, expected = query_weight * item.chance, query_weight * job.odds[i] / total
        loss = observed * (item.target + log_total + (top - job.raw[item.row]))
        store(job, item.row, loss, expected - observed, expected)


cdef inline void store(
    const Evaluation* job, Py_ssize_t row, double loss, double gradient, double hessian
) noexcept nogil:
    job.losses[row] = loss
    if job.pairs != NULL:
        job.pairs[2 * row], job.pairs[2 * row + 1] = gradient, hessian


# The rows of a query that have one score.
cdef struct Tie:
    double score
    double gain
    Py_ssize_t n_rows


def discounted_gains(
    const int64_t[::1] order,
    const int64_t[::1] starts,
    const double[::1] gain,
    const double[::1] score,
):
    """Per query, the DCG of the top positions. Rows that tie share their gains evenly."""
    cdef double[::1] totals = np.zeros(starts.shape[0] - 1)
    cdef Tie[TOP + 1] best
    cdef Py_ssize_t query, i, n_ties, place, n_placed
    with nogil:
        for query in range(totals.shape[0]):
            n_ties = n_placed = 0
            for i in range(starts[query], starts[query + 1]):
                n_ties = min(insert(best, n_ties, score[order[i]], gain[order[i]]), TOP)
            for i in range(n_ties):
                for place in range(n_placed, min(n_placed + best[i].n_rows, TOP)):
                    totals[query] += best[i].gain / best[i].n_rows / log2(place + 2)
                n_placed += best[i].n_rows
    return totals.base


cdef inline Py_ssize_t insert(Tie* best, Py_ssize_t n, double score, double gain) noexcept nogil:
    """Add a row to `n` ties in descending order, with room for one more. Returns the new `n`."""
    cdef Py_ssize_t i, place = n
    while place > 0 and best[place - 1].score < score:
        place -= 1
    if place > 0 and best[place - 1].score == score:
        best[place - 1].gain += gain
        best[place - 1].n_rows += 1
        return n
    for i in range(n, place, -1):
        best[i] = best[i - 1]
    best[place] = Tie(score, gain, 1)
    return n + 1
