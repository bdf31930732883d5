/* Time. A hit has no room for two calls of clock_gettime, so the run's clock reads the processor's
 * counter once it has been measured against the kernel's. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

uint64_t clock_monotonic(void);

/* Not a cancellation point. */
void clock_sleep(uint64_t ns);

void clock_start(void);
uint64_t clock_now_slowly(void);

extern struct run_clock {
    _Atomic uint64_t ns_per_tick; /* times 2^32; 0 until measured */
    uint64_t first_tick, first_ns;
} run_clock;

/* Nanoseconds since clock_start. */
static inline uint64_t clock_now(void)
{
#ifdef __x86_64__
    uint64_t scale = atomic_load_explicit(&run_clock.ns_per_tick, memory_order_relaxed);
    if (scale) {
        int64_t ticks = (int64_t)(__builtin_ia32_rdtsc() - run_clock.first_tick);
        if (ticks > 0) /* a suspend can restart the counter */
            return (uint64_t)((unsigned __int128)ticks * scale >> 32);
    }
#endif
    return clock_now_slowly();
}
