/* What threads need of the compiler and the system. Atomics are sequentially consistent. */
#pragma once

#include <sched.h>
#include <stddef.h>
#include <time.h>

#define shared_load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define shared_store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
#define shared_exchange(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define shared_replace(place, old, value) __sync_bool_compare_and_swap(place, old, value)
#define shared_increment(place) __atomic_fetch_add(place, 1, __ATOMIC_SEQ_CST)

#define yield_core() sched_yield()

static inline void spin_once(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static inline long long nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}
