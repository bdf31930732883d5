/* Giving idle blocks back to the driver. The heaps say which; this decides when it is safe. A real
 * free waits for its context, so it happens inside the program's own free in that context, behind
 * the gate, or in a flush. Call without the ledger's lock unless a function says otherwise. */
#pragma once

#include "shim/cuda/call.h"
#include "shim/cuda/contexts.h"
#include "shim/include/cupool.h"

/* With the lock: takes the victim out of the cache. False if its context is ending. */
bool eviction_begin(struct victim victim);
/* False if the driver refused, and the block is idle again. */
bool eviction_finish(struct victim victim);

/* A hit has no time to read a clock, so the upkeep thread keeps a coarse one. Blocks that fell idle
 * by `decayed_until` are due. */
void eviction_set_clock(uint64_t now, uint64_t decayed_until);
uint64_t eviction_clock(void);

/* With the lock: whether evict_after_free has work to do. */
bool eviction_is_due(const struct context *context);
/* With a hold, which it ends, inside a free that has waited for the context. */
void evict_after_free(struct context *context);

/* Meets the demand if the GPU is idle. */
void evict_if_idle(struct heap *heap, struct demand demand);
/* The same for what is due in every heap. It gives way to the program's launches. */
void evict_due_if_idle(void);
/* The same for every idle block. It holds launches back for up to 0.1 s, for the GPU to drain. */
void evict_all_if_idle(void);

/* Empties the caches of a device, or of CUPOOL_HOST or CUPOOL_ALL, however long the GPU takes.
 * Until flush_end no block is cached again, so that the memory is there for the caller. */
void flush_begin(int device);
void flush_end(void);
/* With the lock. */
bool flush_is_under_way(void);

bool retry_begin(const struct call *call, CUresult result, uint64_t returns_before);

/* In a hook: makes the driver's call, and once more with the caches empty if it finds no memory. */
#define WITH_RETRY(driver_call)                                                                    \
    ({                                                                                             \
        uint64_t returns_before = ledger_returns();                                                \
        CUresult outcome = (driver_call);                                                          \
        if (retry_begin(&call, outcome, returns_before)) {                                         \
            outcome = (driver_call);                                                               \
            flush_end();                                                                           \
        }                                                                                          \
        outcome;                                                                                   \
    })
