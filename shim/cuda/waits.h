/* Waiting for a context's work, as the driver's free does. Each needs a hold on the context, and no
 * graph capture may be open. */
#pragma once

#include "shim/cuda/contexts.h"

void waits_start(void);
bool waits_use_fences(void);

/* Without the lock. */
CUresult wait_for_context(const struct context *context);

/* One free's wait. wait_begin and wait_end need the ledger's lock, and wait_run must not have it.
 */
struct wait {
    struct context *context;
    bool fence;         /* it is the GPU's later work that waits, and not the host */
    uint64_t number;    /* of the shared wait that this thread leads; or 0 */
    uint64_t too_early; /* the last one that began before this free */
};

struct wait wait_begin(struct context *context, bool may_fence);
CUresult wait_run(struct wait *wait);
void wait_end(const struct wait *wait, CUresult result);
