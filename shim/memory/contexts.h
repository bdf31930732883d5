/* The contexts whose making the hooks saw. Any other, such as a green one, bypasses the pool,
 * because its end might go unseen too. Hold the ledger's lock unless a function says otherwise. */
#pragma once

#include "shim/cuda_api.h"
#include "shim/memory/ledger.h"

struct context {
    struct context *next;
    unsigned long long id;
    CUcontext handle;
    int device;
    unsigned number;  /* for the trace */
    unsigned holds;   /* see context_hold */
    unsigned closing; /* calls under way that may end it */
    bool primary, dead;
    bool broken; /* by a sticky error */
    bool shared; /* a peer can reach its memory */
    bool fenced; /* a fence may still be pending */
    struct {
        atomic_bool under_way;
        uint64_t begun;
        _Atomic uint64_t finished;
    } shared_wait;
    struct pool_cache device_cache, pinned_cache;
    unsigned attachments;
    uint64_t references; /* blocks, calls, and being in the list */
    CUevent event;       /* for fences and idleness; NULL if the driver cannot */
    CUstream fill_stream;
};

extern struct context *all_contexts;

static inline struct context *context_by_id(unsigned long long id)
{
    struct context *context = all_contexts;
    while (context && context->id != id)
        context = context->next;
    return context;
}

struct context *context_by_handle(CUcontext handle);
void context_unreference(struct context *context);
struct object_counts contexts_count(void);

/* Whether a call may be served without the driver. */
static inline bool context_is_calm(const struct context *context)
{
    return !context->closing && !context->dead && !context->broken && !ledger.stream_captures;
}

/* Around each driver call on the library's own account: keeps off the start of any stream capture,
 * and the context's end. False if it is ending already. */
static inline bool context_hold(struct context *context)
{
    if (context->closing || context->dead)
        return false;
    context->holds++;
    ledger.holds++;
    return true;
}

static inline void context_unhold(struct context *context)
{
    context->holds--;
    ledger.holds--;
}

/* With a hold and without the lock: makes the context current, in the relaxed capture mode, where
 * no call but a wait disturbs a capture that is open already. False if the driver refuses. */
struct visit {
    CUstreamCaptureMode mode;
};
bool context_visit(const struct context *context, struct visit *visit);
void context_leave(struct visit *visit);

/* The rest without the lock. */

void contexts_opened(CUcontext handle, int device, bool primary);
void contexts_attached(CUcontext handle);

enum ending { ENDING_DESTROY, ENDING_DETACH, ENDING_RELEASE, ENDING_RESET };

/* Around a call that may end a context. The result of the first, which may be NULL, goes to the
 * second. */
struct context *contexts_before_ending(CUcontext handle);
struct context *contexts_before_ending_primary(int device);
CUresult contexts_after_ending(struct context *context, enum ending ending, CUresult result);
