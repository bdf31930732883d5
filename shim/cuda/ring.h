/* The ring of pinned memory through which pageable copies go. The process has one, in one context
 * at a time, and it decays like any idle memory. Call without a lock. */
#pragma once

#include "shim/cuda/contexts.h"
#include "shim/system/copiers.h"

#define RING_BYTES ((size_t)16 << 20)

struct ring {
    char *memory;
    bool can_populate; /* the kernel has what pages_populate needs */
    CUevent events[RING_SLOTS];
};

/* With that context held and visited, for a copy of `bytes`. NULL if another thread has the ring,
 * if it is another context's or cannot be made, or if too little has been copied to pay for it. */
const struct ring *ring_take(const struct context *context, size_t bytes);
void ring_put_back(uint64_t now);

/* Whether it has been idle since that time, or longer. */
bool ring_is_due(uint64_t decayed_until);

/* It waits for the ring's context, as any real free does. */
void ring_give_back(void);
