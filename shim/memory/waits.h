/* Waiting for a context's work. Each needs a hold on the context; those that take and give back
 * the ledger's lock say so. */
#pragma once

#include "shim/memory/contexts.h"

void waits_start(void);

/* With the lock, which it lets go meanwhile: waits for all the work submitted so far, as the
 * driver's free does. No stream capture may be open. */
CUresult wait_for_context(struct context *context);

/* The same, but it is the GPU's later work that waits, and not the host. */
CUresult fence_context(struct context *context);

/* With the lock, which it may let go meanwhile. Needs no hold. For memory about to be reached from
 * outside the context, where no fence holds work back. */
void wait_out_fence(struct context *context);

/* Without the lock. No stream capture may be open. */
bool context_is_idle(const struct context *context);
