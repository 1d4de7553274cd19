/* exp, log and the logistic loss over arrays, good to a few units in the last place.
 *
 * The C library's cannot be vectorised. These are plain arithmetic without branches, so each
 * variant is the same source compiled for other registers, and gives the same bits.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "compiler.h"

/* ln 2 in two parts; the first is short enough that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e42fefp-1
#define LN2_LOW 0x1.473de6af278edp-34

ALWAYS_INLINE uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

ALWAYS_INLINE double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* exp(x) = 2^k exp(r) with |r| <= ln(2) / 2. The argument is clamped to keep the result finite. */
ALWAYS_INLINE double exp_of(double x) {
    x = x < -700.0 ? -700.0 : x;
    x = x > 700.0 ? 700.0 : x;
    /* Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits. */
    double shifted = x * 0x1.71547652b82fep0 + 0x1.8p52;
    double k = shifted - 0x1.8p52;
    double r = (x - k * LN2_HIGH) - k * LN2_LOW;
    double r2 = r * r, r4 = r2 * r2;
    /* The Taylor series, in groups that the processor can work on side by side. */
    double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    double series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return series * double_of((bits_of(shifted) + 1023) << 52);
}

/* log(x) = k ln 2 + 2 atanh((m - 1) / (m + 1)) for x = 2^k m, m near 1. Positive, normal x only. */
ALWAYS_INLINE double log_of(double x) {
    uint64_t exponent = (bits_of(x) + (bits_of(1.0) - bits_of(0x1.6a09e667f3bcdp-1))) >> 52;
    double m = double_of(bits_of(x) - ((exponent - 1023) << 52));
    double k = double_of(exponent | bits_of(0x1p52)) - (0x1p52 + 1023);
    double s = (m - 1.0) / (m + 1.0);
    double s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    double low = (2.0 / 3 + s2 * (2.0 / 5)) + s4 * (2.0 / 7 + s2 * (2.0 / 9));
    double high = (2.0 / 11 + s2 * (2.0 / 13)) + s4 * (2.0 / 15 + s2 * (2.0 / 17));
    double series = 2.0 * s + s * s2 * (low + s8 * (high + s8 * (2.0 / 19)));
    return k * LN2_HIGH + (series + k * LN2_LOW);
}

static void exp_portable(double *values, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) values[i] = exp_of(values[i]);
}

TARGET_AVX2 void exp_avx2(double *values, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) values[i] = exp_of(values[i]);
}

static void log_portable(double *values, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) values[i] = log_of(values[i]);
}

TARGET_AVX2 void log_avx2(double *values, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) values[i] = log_of(values[i]);
}

/* The logistic loss and its two derivatives, written in exp(-|raw|), which cannot overflow. */
ALWAYS_INLINE void logistic_portable(const double *y, const double *raw, ptrdiff_t n,
                                     double *restrict loss, double *restrict gradient,
                                     double *restrict hessian) {
    for (ptrdiff_t i = 0; i < n; i++) hessian[i] = exp_of(raw[i] > 0 ? -raw[i] : raw[i]);
    for (ptrdiff_t i = 0; i < n; i++)
        loss[i] = log_of(1 + hessian[i]) + ((raw[i] > 0 ? raw[i] : 0) - y[i] * raw[i]);
    for (ptrdiff_t i = 0; i < n; i++) {
        double likelier = 1 / (1 + hessian[i]), rarer = hessian[i] * likelier;
        gradient[i] = raw[i] > 0 ? (1 - y[i]) - rarer : rarer - y[i];
        hessian[i] = likelier * rarer;
    }
}

TARGET_AVX2 void logistic_avx2(const double *y, const double *raw, ptrdiff_t n,
                               double *restrict loss, double *restrict gradient,
                               double *restrict hessian) {
    logistic_portable(y, raw, n, loss, gradient, hessian);
}
