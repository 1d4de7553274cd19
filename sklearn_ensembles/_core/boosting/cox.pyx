"""Cox's partial likelihood with Efron's rule for ties, and Harrell's concordance."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

from ..common cimport divide_up
from ..threads cimport run_tasks, threads_for
from ..vector.simd cimport exp_in_place, log_in_place

cdef enum:
    TASK_ROWS = 4096

# A floor on relative risks, so that 1 / (a sum of risks) stays finite when summed over the rows.
cdef double LEAST_LOG_RISK = -600


# What the events of one period share, or its censored rows.
cdef struct Cell:
    double hazard  # cumulative
    double log_denominator  # events only: their mean, minus its value at equal risks


CELL = np.dtype([("hazard", np.float64), ("log_denominator", np.float64)])


cdef struct Evaluation:
    Py_ssize_t n_rows
    const uint32_t* cell
    const double* weight
    const double* raw
    double top  # the highest raw score, from which risks are measured
    double* risk  # per row, times its weight
    const Cell* cells
    double* losses
    double* pairs  # NULL if only the losses are wanted


cdef class PartialLikelihood:
    """The partial likelihood of one set of rows.

    A row's period is the number of distinct event times up to its own time. The row is at risk in
    that period and all earlier ones, so each sum over a risk set is a running total over the
    periods. Tied events leave that sum in equal parts, one part per event.
    """

    cdef const uint32_t[::1] cell  # 2 * period for a censored row, and one less for an event
    cdef const double[::1] weight
    cdef const int64_t[::1] n_events  # per period
    cdef const double[::1] mean_event_weight  # per period
    cdef double[::1] risk
    cdef double[::1] denominators  # per event
    cdef double[::1] at_equal_risks  # per period: the mean logarithm of its denominators
    cdef Cell[::1] cells

    def __init__(self, period, is_event, weight):
        n_events = np.bincount(period[is_event], minlength=1)
        self.cell, self.weight = (2 * period - is_event).astype(np.uint32), weight
        self.n_events = n_events
        self.mean_event_weight = np.bincount(period, weight * is_event) / n_events.clip(min=1)
        self.risk, self.denominators = weight.copy(), np.empty(n_events.sum() + 1)
        self.cells = cells = np.zeros(2 * len(n_events) - 1, CELL)
        self.at_equal_risks = np.zeros(len(n_events))
        self.add_up_periods()
        self.at_equal_risks = np.append(0, cells["log_denominator"][1::2])

    def evaluate(
        self, const double[::1] raw, double[::1] losses, double[:, ::1] pairs, int n_threads
    ):
        """Write each row's weighted loss, and its (gradient, hessian) unless `pairs` is None.

        The loss is 0 where all rows have one score. The hessian is the row's expected number of
        events, which bounds the true one from above.
        """
        cdef Evaluation job
        job.n_rows, job.cell, job.weight = raw.shape[0], &self.cell[0], &self.weight[0]
        job.raw, job.top, job.risk, job.cells = &raw[0], raw[0], &self.risk[0], &self.cells[0]
        job.losses, job.pairs = &losses[0], NULL if pairs is None else &pairs[0, 0]
        cdef Py_ssize_t row, n_tasks = divide_up(job.n_rows, TASK_ROWS)
        n_threads = threads_for(3.0 * job.n_rows, n_threads)
        with nogil:
            for row in range(job.n_rows):
                job.top = max(job.top, raw[row])
            run_tasks(risk_task, &job, n_tasks, n_threads)
            self.add_up_periods()
            run_tasks(gradient_task, &job, n_tasks, n_threads)

    cdef void add_up_periods(self) noexcept nogil:
        cdef Cell* cells = &self.cells[0]
        cdef Py_ssize_t i
        for i in range(self.cells.shape[0]):
            cells[i].hazard = 0
        for i in range(self.risk.shape[0]):  # until the next step, the field holds a sum of risks
            cells[self.cell[i]].hazard += self.risk[i]
        self.find_hazards()
        log_in_place(&self.denominators[0], self.denominators.shape[0] - 1)
        self.accumulate()

    cdef void find_hazards(self) noexcept nogil:
        """Compute each period's own hazard, from the last period to the first."""
        cdef Cell* events
        cdef Cell* censored
        cdef double* denominator = &self.denominators[self.denominators.shape[0] - 1]
        cdef double outlasting = 0, part, hazard
        cdef Py_ssize_t period, n_parts
        for period in reversed(range(1, self.n_events.shape[0])):
            events, censored = &self.cells[2 * period - 1], &self.cells[2 * period]
            outlasting += censored.hazard
            part = events.hazard / self.n_events[period]
            events.hazard = censored.hazard = 0
            for n_parts in range(1, self.n_events[period] + 1):
                denominator -= 1
                denominator[0] = outlasting + n_parts * part
                hazard = self.mean_event_weight[period] / denominator[0]
                censored.hazard += hazard
                events.hazard += n_parts * hazard
            events.hazard /= self.n_events[period]
            outlasting = denominator[0]

    cdef void accumulate(self) noexcept nogil:
        cdef Cell* events
        cdef const double* log_denominator = &self.denominators[0]
        cdef double earlier = 0, total
        cdef Py_ssize_t period, i
        self.cells[0].hazard = 0
        for period in range(1, self.n_events.shape[0]):
            events, total = &self.cells[2 * period - 1], 0
            for i in range(self.n_events[period]):
                total += log_denominator[i]
            log_denominator += self.n_events[period]
            events.log_denominator = total / self.n_events[period] - self.at_equal_risks[period]
            events.hazard += earlier
            self.cells[2 * period].hazard += earlier
            earlier = self.cells[2 * period].hazard


cdef void risk_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Evaluation* job = <Evaluation*>context
    cdef Py_ssize_t row, start = task * TASK_ROWS, end = min(start + TASK_ROWS, job.n_rows)
    for row in range(start, end):
        job.risk[row] = max(job.raw[row] - job.top, LEAST_LOG_RISK)
    exp_in_place(job.risk + start, end - start)
    for row in range(start, end):
        job.risk[row] *= job.weight[row]


cdef void gradient_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Evaluation* job = <Evaluation*>context
    cdef Py_ssize_t row, start = task * TASK_ROWS, end = min(start + TASK_ROWS, job.n_rows)
    cdef double events, expected_events
    cdef Cell cell
    for row in range(start, end):
        cell, events = job.cells[job.cell[row]], job.weight[row] * (job.cell[row] & 1)
        job.losses[row] = events * (cell.log_denominator + (job.top - job.raw[row]))
        if job.pairs != NULL:
            expected_events = job.risk[row] * cell.hazard
            job.pairs[2 * row], job.pairs[2 * row + 1] = expected_events - events, expected_events


def count_concordant(
    const int64_t[::1] period,
    const uint8_t[::1] is_event,
    const int64_t[::1] risk_rank,
    const double[::1] weight,
):
    """The weight of the concordant pairs, with ties as half, and of all comparable pairs.

    The rows come latest period first, and in each period the censored ones first. A Fenwick tree
    over the ranks of the risks holds the rows that are known to outlast the current event.
    """
    cdef Py_ssize_t row, n_added = 0, n_rows = period.shape[0]
    cdef double[::1] tree = np.zeros(n_rows + 1)
    cdef double later = 0, concordant = 0, comparable = 0, below, up_to
    with nogil:
        for row in range(n_rows):
            if not is_event[row]:
                continue
            while not is_event[n_added] or period[n_added] > period[row]:
                add_at(&tree[0], n_rows, risk_rank[n_added], weight[n_added])
                later += weight[n_added]
                n_added += 1
            below = total_below(&tree[0], risk_rank[row])
            up_to = total_below(&tree[0], risk_rank[row] + 1)
            concordant += weight[row] * (below + up_to) / 2
            comparable += weight[row] * later
    return concordant, comparable


cdef inline void add_at(double* tree, Py_ssize_t n, Py_ssize_t rank, double weight) noexcept nogil:
    cdef Py_ssize_t node = rank + 1
    while node <= n:
        tree[node] += weight
        node += node & -node


cdef inline double total_below(const double* tree, Py_ssize_t rank) noexcept nogil:
    cdef double total = 0
    while rank > 0:
        total += tree[rank]
        rank &= rank - 1
    return total
