/* How far the run has come. It needs no lock: threads may lose a count, which costs less than a
 * locked add for each launch. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A loader may allocate a few blocks before it fills them. */
#define MAX_UNFILLED 4

extern struct progress {
    _Atomic uint64_t calls; /* allocations, launches and copies */
    /* Launches and copies, but for the one that fills each new block; and allocations that follow
     * a free. So neither loading nor the last frees advance it. */
    _Atomic uint64_t work;
    _Atomic uint64_t unfilled, freed;
} * _Atomic progress;

static inline uint64_t progress_read(const _Atomic uint64_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static inline void progress_write(_Atomic uint64_t *count, uint64_t value)
{
    atomic_store_explicit(count, value, memory_order_relaxed);
}

/* A launch, a copy or a memset. */
static inline void progress_count_call(void)
{
    uint64_t unfilled = progress_read(&progress->unfilled);
    progress_write(&progress->calls, progress_read(&progress->calls) + 1);
    if (unfilled)
        progress_write(&progress->unfilled, unfilled - 1);
    else
        progress_write(&progress->work, progress_read(&progress->work) + 1);
}

/* Before a copy to the host: reading a result fills no block. */
static inline void progress_note_result(void)
{
    progress_write(&progress->unfilled, 0);
}

/* Returns the calls before this one. A pool's own block is filled only by way of its tensors. */
static inline uint64_t progress_count_allocation(bool gets_filled)
{
    uint64_t calls = progress_read(&progress->calls), unfilled = progress_read(&progress->unfilled);
    bool follows_a_free = progress_read(&progress->freed);
    progress_write(&progress->calls, calls + 1);
    progress_write(&progress->work, progress_read(&progress->work) + follows_a_free);
    progress_write(&progress->freed, false);
    progress_write(&progress->unfilled, follows_a_free
                                            ? gets_filled
                                            : unfilled + (gets_filled && unfilled < MAX_UNFILLED));
    return calls;
}

static inline void progress_count_free(void)
{
    progress_write(&progress->freed, true);
}
