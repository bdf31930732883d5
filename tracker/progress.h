/* How far the run has come, in allocations, launches and copies. It needs no lock: threads may lose
 * a count, which costs less than a locked add for each launch. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

extern _Atomic uint64_t progress_calls;

/* Returns the count before this call. */
static inline uint64_t progress_count_call(void)
{
    uint64_t calls = atomic_load_explicit(&progress_calls, memory_order_relaxed);
    atomic_store_explicit(&progress_calls, calls + 1, memory_order_relaxed);
    return calls;
}
