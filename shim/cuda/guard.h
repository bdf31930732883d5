/* CUPOOL_GUARD: finds stray writes by the paint that they damage. This says when to paint and to
 * check, and watches.h says what. Call without a lock. What the hot hooks call is never inlined,
 * since they would take in all of it. */
#pragma once

#include "shim/cuda/call.h"
#include "shim/cuda/contexts.h"

/* During a visit, before the context is published. NULL, after a notice, if it cannot be had. */
struct guard *guard_create(void);
/* With `has_context` false, the driver's objects went with their context. */
void guard_destroy(struct guard *guard, bool has_context);

/* Whether that context's new blocks of that kind get red zones. */
bool guard_covers(unsigned long long context_id, enum memory_kind kind);

/* A guarded block is about to be handed out. */
void guard_allocated(const struct call *call, struct stack *stack, unsigned long long context_id,
                     const struct block *block);

/* For the program's free of one of `kinds`: the address of the driver's block. */
uint64_t guard_block_address(unsigned kinds, uint64_t address);

/* With a hold, after a free's wait or fence. False if the block is not painted, and cannot be kept.
 */
bool guard_paint_over(const struct call *call, struct stack *stack, const struct context *context,
                      uint64_t address, bool fenced);

/* With a hold, before a guarded block is really freed: by the program's `call`, or with NULL. */
void guard_forget(const struct call *call, const struct context *context, uint64_t address);

/* Before a call that queues work: starts the checks and the paint that frees have put off. */
void guard_before_work(void);

/* With a hold: waits until the guard's work is done, and reports what it found. */
void guard_finish(const struct context *context);

/* These check every block. The first needs a hold. The last does so only from time to time. */
void guard_check_before_ending(const struct context *context);
void guard_check_at_exit(void);
CUresult guard_after_wait(const struct call *call, CUresult result);

/* Around a launch; of a graph if `kernel` is NULL. The first returns 0 if it is not watched. */
uint64_t guard_before_launch(const struct call *call, CUfunction kernel, CUstream stream);
CUresult guard_after_launch(const struct call *call, uint64_t ticket, CUstream stream,
                            CUresult result);

#define WATCH_LAUNCH(kernel, stream, driver_call)                                                  \
    ({                                                                                             \
        uint64_t ticket = settings.options.guard == GUARD_LAUNCH                                   \
                              ? guard_before_launch(&call, kernel, stream)                         \
                              : 0;                                                                 \
        CUresult launched = (driver_call);                                                         \
        ticket ? guard_after_launch(&call, ticket, stream, launched) : launched;                   \
    })
