/* What threads need of the operating system. */
#pragma once

#if defined(_WIN32)

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define yield_core() ((void)SwitchToThread())

static inline long long nanoseconds_now(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (long long)(ticks.QuadPart * (1e9 / per_second.QuadPart));
}

#else

#include <sched.h>
#include <time.h>

#define yield_core() sched_yield()

static inline long long nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif
