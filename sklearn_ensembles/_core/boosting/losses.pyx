"""The built-in losses with their first and second derivatives."""

import numpy as np

from libc.math cimport fabs

from ..common cimport divide_up
from ..interrupts cimport run_long_work
from ..threads cimport run_work
from ..vector.simd cimport exp_in_place, log_in_place, logistic

cdef enum:
    BLOCK_ROWS = 256
    TASK_ROWS = 16 * BLOCK_ROWS


cpdef enum Kernel:
    SQUARED, PINBALL, HUBER, CENTRE, POISSON, GAMMA, TWEEDIE, LOGISTIC, EXPONENTIAL, HINGE, SOFTMAX


# One raw score of a few rows. Each kernel is a short loop over these arrays, which vectorises.
cdef struct Block:
    Py_ssize_t n
    const double* y
    const double* raw
    double* pairs  # where the derivatives belong, or NULL
    double parameter
    double loss[BLOCK_ROWS]
    double gradient[BLOCK_ROWS]
    double hessian[BLOCK_ROWS]
    # For softmax only
    double log_total[BLOCK_ROWS]  # log of the sum of exp(raw) over the classes
    double inverse_total[BLOCK_ROWS]  # of the terms that `normalise` leaves in `pairs`


cdef struct Evaluation:
    Kernel kernel
    const double* parameters  # per raw score
    Py_ssize_t n_scores
    Py_ssize_t scores_per_output  # the consecutive raw scores that share a row of y
    bint may_lack_targets
    Py_ssize_t n_rows
    const double* y
    const double* raw
    const double* weight  # NULL for ones
    double* losses
    double* pairs  # NULL if only the losses are wanted


cdef struct Addition:
    const double* values
    Py_ssize_t n_values
    double* totals  # per task


def evaluate(
    Kernel kernel,
    const double[::1] parameters,
    const double[:, ::1] y,
    const double[:, ::1] raw,
    const double[::1] weight,
    double[::1] losses,
    double[:, :, ::1] pairs,
    int n_threads,
):
    """Write each row's weighted loss, and its weighted (gradient, hessian) pair per raw score.

    `y` has shape (n_outputs, n_rows), and `raw` one row or more for each of those. With several
    outputs, a target that is NaN adds nothing. `weight` and `pairs` may be None.
    """
    cdef Evaluation job
    if raw.shape[1] == 0:
        return
    job.kernel, job.parameters = kernel, &parameters[0]
    job.n_scores, job.n_rows = raw.shape[0], raw.shape[1]
    job.scores_per_output = raw.shape[0] // y.shape[0]
    job.may_lack_targets = y.shape[0] > 1 and kernel != SOFTMAX
    job.y, job.raw, job.losses = &y[0, 0], &raw[0, 0], &losses[0]
    job.weight = NULL
    if weight is not None:
        job.weight = &weight[0]
    job.pairs = NULL if pairs is None else &pairs[0, 0, 0]
    cdef double time = (1.0 if kernel == SQUARED else 5.0) * job.n_rows * job.n_scores
    run_long_work(evaluate_task, &job, divide_up(job.n_rows, TASK_ROWS), time, n_threads)


def add_up(const double[::1] values, int n_threads):
    """Sum the values in an order that does not depend on the number of threads."""
    cdef double[::1] totals = np.empty(divide_up(values.shape[0], TASK_ROWS))
    if values.shape[0] == 0:
        return 0.0
    cdef Addition job = Addition(&values[0], values.shape[0], &totals[0])
    run_work(add_task, &job, totals.shape[0], job.n_values / 2, n_threads)
    return total_of(job.totals, totals.shape[0])


cdef void add_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Addition* job = <Addition*>context
    cdef Py_ssize_t n = min(<Py_ssize_t>TASK_ROWS, job.n_values - task * TASK_ROWS)
    job.totals[task] = total_of(job.values + task * TASK_ROWS, n)


cdef double total_of(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double[8] totals = [0, 0, 0, 0, 0, 0, 0, 0]  # side by side, so that no add waits
    cdef double total = 0
    cdef Py_ssize_t i, lane
    for i in range(n // 8):
        for lane in range(8):
            totals[lane] += values[8 * i + lane]
    for i in range(n & ~7, n):
        total += values[i]
    for lane in range(8):
        total += totals[lane]
    return total


cdef void evaluate_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Evaluation* job = <Evaluation*>context
    cdef Py_ssize_t score, start = task * TASK_ROWS
    cdef Block block
    while start < min((task + 1) * TASK_ROWS, job.n_rows):
        block.n = min(<Py_ssize_t>BLOCK_ROWS, job.n_rows - start)
        if job.kernel == SOFTMAX:
            normalise(job, start, &block)
        for score in range(job.n_scores):
            block.y = job.y + score // job.scores_per_output * job.n_rows + start
            block.raw = job.raw + score * job.n_rows + start
            block.pairs = job.pairs + 2 * (score * job.n_rows + start) if job.pairs else NULL
            block.parameter = job.parameters[score]
            run_kernel(job.kernel, &block)
            if job.may_lack_targets:
                skip_missing(&block)
            store(job, score, start, &block)
        start += BLOCK_ROWS


cdef void skip_missing(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(block.n):
        if block.y[i] != block.y[i]:
            block.loss[i] = block.gradient[i] = block.hessian[i] = 0


cdef void store(
    const Evaluation* job, Py_ssize_t score, Py_ssize_t start, Block* block
) noexcept nogil:
    cdef double* losses = job.losses + start
    cdef double* pairs = block.pairs
    cdef Py_ssize_t i
    if job.weight != NULL:
        for i in range(block.n):
            block.loss[i] *= job.weight[start + i]
            block.gradient[i] *= job.weight[start + i]
            block.hessian[i] *= job.weight[start + i]
    for i in range(block.n):
        losses[i] = block.loss[i] if score == 0 else losses[i] + block.loss[i]
    if pairs != NULL:
        for i in range(block.n):
            pairs[2 * i], pairs[2 * i + 1] = block.gradient[i], block.hessian[i]


cdef void run_kernel(Kernel kernel, Block* block) noexcept nogil:
    if kernel == SQUARED:
        squared(block)
    elif kernel == PINBALL:
        pinball(block)
    elif kernel == HUBER:
        huber(block)
    elif kernel == CENTRE:
        centre(block)
    elif kernel == POISSON:
        poisson(block)
    elif kernel == GAMMA:
        gamma(block)
    elif kernel == TWEEDIE:
        tweedie(block)
    elif kernel == LOGISTIC:
        logistic(block.y, block.raw, block.n, block.loss, block.gradient, block.hessian)
    elif kernel == EXPONENTIAL:
        exponential(block)
    elif kernel == HINGE:
        hinge(block)
    else:
        softmax(block)


cdef inline void exp_of_raw(const Block* block, double factor, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(block.n):
        out[i] = factor * block.raw[i]
    exp_in_place(out, block.n)


cdef inline void log_of_y(const Block* block, double* out) noexcept nogil:
    """log(y), finite at zero, where the callers multiply it by zero or raise it to nothing."""
    cdef Py_ssize_t i
    for i in range(block.n):
        out[i] = max(block.y[i], 1e-300)
    log_in_place(out, block.n)


cdef void squared(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    cdef double error
    for i in range(block.n):
        error = block.raw[i] - block.y[i]
        block.loss[i], block.gradient[i], block.hessian[i] = error * error / 2, error, 1


cdef void pinball(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    cdef double error, slope, level = block.parameter
    for i in range(block.n):
        error = block.raw[i] - block.y[i]
        slope = (1 - level if error > 0 else 0) - (level if error < 0 else 0)
        block.loss[i], block.gradient[i], block.hessian[i] = slope * error, slope, 1


cdef void huber(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    cdef double error, slope, delta = block.parameter
    for i in range(block.n):
        error = block.raw[i] - block.y[i]
        slope = min(max(error, -delta), delta)
        block.loss[i], block.gradient[i], block.hessian[i] = slope * (error - slope / 2), slope, 1


cdef void centre(Block* block) noexcept nogil:
    """Huber's gradient. The hessian is that of the parabola that bounds the loss from above."""
    cdef Py_ssize_t i
    cdef double error, delta = block.parameter
    for i in range(block.n):
        error = block.raw[i] - block.y[i]
        block.loss[i], block.hessian[i] = fabs(error) / 2, delta / max(fabs(error), delta)
        block.gradient[i] = error * block.hessian[i]


cdef void poisson(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    exp_of_raw(block, 1, block.hessian)
    log_of_y(block, block.loss)
    for i in range(block.n):
        block.gradient[i] = block.hessian[i] - block.y[i]
        block.loss[i] = block.y[i] * (block.loss[i] - block.raw[i]) + block.gradient[i]


cdef void gamma(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    exp_of_raw(block, -1, block.hessian)
    log_of_y(block, block.loss)
    for i in range(block.n):
        block.hessian[i] *= block.y[i]
        block.gradient[i] = 1 - block.hessian[i]
        block.loss[i] = block.raw[i] - block.loss[i] - block.gradient[i]


cdef void tweedie(Block* block) noexcept nogil:
    """The Tweedie loss, for a power strictly between 1 and 2."""
    cdef double a = 1 - block.parameter, b = 2 - block.parameter
    cdef double observed, expected
    cdef Py_ssize_t i
    exp_of_raw(block, a, block.gradient)
    exp_of_raw(block, b, block.hessian)
    log_of_y(block, block.loss)
    for i in range(block.n):
        block.loss[i] *= b
    exp_in_place(block.loss, block.n)
    for i in range(block.n):
        observed, expected = block.y[i] * block.gradient[i], block.hessian[i]
        block.loss[i] = (
            (block.loss[i] / (a * b) if block.y[i] > 0 else 0) - observed / a + expected / b
        )
        block.gradient[i], block.hessian[i] = expected - observed, b * expected - a * observed


cdef void exponential(Block* block) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(block.n):
        block.loss[i] = (1 - 2 * block.y[i]) * block.raw[i]
    exp_in_place(block.loss, block.n)
    for i in range(block.n):
        block.gradient[i], block.hessian[i] = (1 - 2 * block.y[i]) * block.loss[i], block.loss[i]


cdef void hinge(Block* block) noexcept nogil:
    """The gradient fades as a row nears its margin.

    Shrunken leaf values approach the margin without reaching it. The true gradient would therefore
    never change, and every round would grow the same tree.
    """
    cdef Py_ssize_t i
    cdef double sign
    for i in range(block.n):
        sign = 2 * block.y[i] - 1
        block.loss[i] = max(1 - sign * block.raw[i], 0.0)
        block.gradient[i], block.hessian[i] = -sign * min(block.loss[i], 1.0), 1


cdef void normalise(const Evaluation* job, Py_ssize_t start, Block* block) noexcept nogil:
    """Softmax's denominator. Each class's exp(raw - top) is kept in `pairs` until it is used."""
    cdef double[BLOCK_ROWS] top
    cdef const double* raw = job.raw + start
    cdef double* terms = block.gradient
    cdef Py_ssize_t i, score
    for i in range(block.n):
        top[i], block.log_total[i] = raw[i], 0
    for score in range(1, job.n_scores):
        for i in range(block.n):
            top[i] = max(top[i], raw[score * job.n_rows + i])
    for score in range(job.n_scores):
        if job.pairs != NULL:
            terms = job.pairs + 2 * (score * job.n_rows + start)
        for i in range(block.n):
            terms[i] = raw[score * job.n_rows + i] - top[i]
        exp_in_place(terms, block.n)
        for i in range(block.n):
            block.log_total[i] += terms[i]
    for i in range(block.n):
        block.inverse_total[i] = 1 / block.log_total[i]
    log_in_place(block.log_total, block.n)
    for i in range(block.n):
        block.log_total[i] += top[i]


cdef void softmax(Block* block) noexcept nogil:
    cdef const double* terms = block.pairs
    cdef Py_ssize_t i
    cdef double probability
    for i in range(block.n):
        block.loss[i] = block.y[i] * (block.log_total[i] - block.raw[i])
    for i in range(block.n if terms != NULL else 0):
        probability = terms[i] * block.inverse_total[i]
        block.gradient[i] = probability - block.y[i]
        block.hessian[i] = probability * (1 - probability)
