/* Giving idle blocks back to the driver. A real free waits for the GPU and stalls every thread
 * meanwhile, so it belongs inside the program's own free, in an idle context, or where memory is
 * short. */
#pragma once

#include "shim/include/cupool.h"
#include "shim/memory/contexts.h"

/* With the lock, which it lets go meanwhile, and a hold on the block's context. Counts the block in
 * `tally`. False if the driver refused, and the block is idle again. */
bool evict(struct block *block, uint64_t *tally);

/* With the lock: an idle block of the context that is over a cap or has decayed, and the tally for
 * it; or NULL. */
struct block *eviction_due(struct context *context, uint64_t **tally);

/* With the lock, which it may let go, and a hold on the context: evicts all that is due. */
void evict_due(struct context *context);

/* With the lock, which it may let go: evicts until `bytes` more fit on the device. */
void evict_to_make_room(int device, uint64_t bytes);

/* The rest without the lock. */

/* Empties the caches of a device, or of CUPOOL_HOST or CUPOOL_ALL. Until flush_end no block is
 * cached again, so that the memory is there for the caller. */
void flush_begin(int place);
void flush_end(void);

/* Repeats a call once, with the caches empty, if it fails for lack of memory:
 *
 *     struct retry retry = {.call = &call};
 *     while (retry_pending(&retry))
 *         retry.result = driver()->...; */
struct retry {
    const struct call *call;
    CUresult result;
    unsigned attempts;
    uint64_t returned_before;
};

bool retry_after_flush(struct retry *retry);

static inline bool retry_pending(struct retry *retry)
{
    if (retry->attempts++ == 0) {
        retry->returned_before = atomic_load_explicit(&ledger.returned, memory_order_relaxed);
        return true;
    }
    return (retry->attempts > 2 || retry->result == CUDA_ERROR_OUT_OF_MEMORY) &&
           retry_after_flush(retry);
}
