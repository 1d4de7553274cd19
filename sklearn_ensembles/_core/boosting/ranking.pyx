"""The ranking loss and the discounted cumulative gain, each in time linear in the rows."""

import numpy as np

from libc.math cimport INFINITY, log2
from libc.stdint cimport int64_t

from ..threads cimport run_tasks, threads_for
from ..vector.simd cimport exp_in_place, log_in_place

cdef enum:
    TASK_ROWS = 4096
    # The places of a ranking that count.
    TOP = 10


# One row. Its shares each add up to 1 over its query.
cdef struct Item:
    int64_t row
    double log_gain  # log(1 + gain), less the query's mean
    double gain_share
    double weight_share
    double best_log_odds  # at which the softmax would give it its share of the gain


ITEM = np.dtype("int64, float64, float64, float64, float64")


cdef struct Evaluation:
    const Item* items  # query by query
    const int64_t* starts  # of each query among the items
    const int64_t* first_query  # of each task
    const double* query_weight
    const double* raw
    double* odds  # per item
    double* losses
    double* pairs  # NULL if only the losses are wanted


cdef class ListwiseLoss:
    """Of one set of rows. A query's loss has two terms, and neither changes if its scores shift.

    One is the Kullback-Leibler divergence of the softmax of the scores from the shares of the gain.
    The other is half the variance of the scores less log(1 + gain).
    """

    cdef const Item[::1] items
    cdef const int64_t[::1] starts, first_query
    cdef const double[::1] query_weight
    cdef double[::1] odds

    def __init__(self, order, starts, log_gain, gain_share, weight_share, query_weight):
        """`order` lists the rows query by query, and `starts` cuts it into the queries."""
        best_log_odds = np.log(np.where(gain_share > 0, gain_share / weight_share, 1))
        columns = log_gain, gain_share, weight_share, best_log_odds
        self.items = np.rec.fromarrays([order, *(own[order] for own in columns)], ITEM)
        self.starts, self.query_weight, self.odds = starts, query_weight, np.empty(len(order))
        self.first_query = np.unique(starts.searchsorted(np.r_[0:len(order):TASK_ROWS, len(order)]))

    def evaluate(
        self, const double[::1] raw, double[::1] losses, double[:, ::1] pairs, int n_threads
    ):
        """Write each row's part of the loss, and its (gradient, hessian) unless `pairs` is None.

        The hessians leave out what the rows of a query share, which makes them an upper bound.
        """
        cdef Evaluation job
        job.items, job.starts = &self.items[0], &self.starts[0]
        job.first_query, job.query_weight = &self.first_query[0], &self.query_weight[0]
        job.raw, job.odds, job.losses = &raw[0], &self.odds[0], &losses[0]
        job.pairs = NULL if pairs is None else &pairs[0, 0]
        n_threads = threads_for(6.0 * raw.shape[0], n_threads)
        with nogil:
            run_tasks(evaluate_task, &job, self.first_query.shape[0] - 1, n_threads)


cdef void evaluate_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Evaluation* job = <Evaluation*>context
    cdef Py_ssize_t query
    for query in range(job.first_query[task], job.first_query[task + 1]):
        evaluate_query(job, job.starts[query], job.starts[query + 1], job.query_weight[query])


cdef void evaluate_query(
    const Evaluation* job, Py_ssize_t start, Py_ssize_t end, double weight
) noexcept nogil:
    cdef double top = -INFINITY, mean = 0, total = 0, log_total
    cdef double score, chance, error, divergence, slope
    cdef Py_ssize_t i
    cdef Item item
    for i in range(start, end):
        job.odds[i] = job.raw[job.items[i].row]
        top = max(top, job.odds[i])
        mean += job.items[i].weight_share * job.odds[i]
    for i in range(start, end):
        job.odds[i] -= top
    exp_in_place(job.odds + start, end - start)
    for i in range(start, end):
        job.odds[i] *= job.items[i].weight_share
        total += job.odds[i]
    log_total = total
    log_in_place(&log_total, 1)

    for i in range(start, end):
        item = job.items[i]
        score, chance = job.raw[item.row], job.odds[i] / total
        error = score - mean - item.log_gain
        divergence = item.gain_share * (item.best_log_odds + log_total + (top - score))
        job.losses[item.row] = weight * (divergence + item.weight_share * error * error / 2)
        if job.pairs != NULL:
            slope = chance - item.gain_share + item.weight_share * error
            job.pairs[2 * item.row] = weight * slope
            job.pairs[2 * item.row + 1] = weight * (chance + item.weight_share)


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
    """Per query, the DCG of the first places. Rows that tie share their gains evenly."""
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
    """Among `n` ties in descending order, with room for one more. Returns their new number."""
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
