/* The thread that works while the program does not: it keeps the coarse clock, watches how much of
 * each device is free, lets idle blocks decay, and answers CUPOOL_SIGNAL. */
#pragma once

#include "shim/memory/ledger.h"

void upkeep_start(void);

/* Returns once the thread has let go of the driver for good. */
void upkeep_stop(void);

/* Safe in a signal handler, but for errno. */
void upkeep_request_flush(void);

/* Blocks that fell idle before this, by the coarse clock, have decayed. */
extern _Atomic uint64_t decay_horizon;

static inline bool has_decayed(uint64_t idle_since)
{
    return idle_since < atomic_load_explicit(&decay_horizon, memory_order_relaxed);
}
