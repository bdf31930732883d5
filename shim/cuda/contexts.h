/* The contexts whose making the hooks saw. Any other, such as a green one, bypasses the cache,
 * because its end might go unseen too. A function here needs the ledger's lock unless it says
 * otherwise. */
#pragma once

#include "shim/cuda/devices.h"

struct context {
    struct context *next;
    unsigned long long id;
    CUcontext handle;
    int device;
    unsigned number;  /* for the trace */
    unsigned holds;   /* see context_hold */
    unsigned closing; /* calls under way that may end it */
    bool primary, ended;
    bool failing; /* a wait for it failed, and no free has succeeded since */
    bool shared;  /* a peer can reach its memory */
    bool fenced;  /* a fence may still be pending */
    struct {
        atomic_bool under_way;
        uint64_t begun;
        _Atomic uint64_t finished;
    } shared_wait;
    struct cache *caches[HEAP_ROLE_COUNT];
    unsigned attachments;
    CUevent event; /* for fences and idleness; NULL if the driver has no use for one */
    CUstream fill_stream;
};

struct context *contexts_first(void);
struct context *context_by_id(unsigned long long id);
struct context *context_by_handle(CUcontext handle);
void contexts_add(struct context *context);
void contexts_remove(struct context *context);
struct object_counts contexts_count(void);
/* Without the lock: whether the process has had contexts on two devices at once. */
bool contexts_span_devices(void);

/* Counts graph captures that are open, or about to be. A wait for a context spoils its captures in
 * every mode and from every thread, so nothing is cached meanwhile. */
void contexts_count_captures(int change);
bool contexts_are_capturing(void);
bool context_can_cache(const struct context *context);

/* Around each driver call on the library's own account: keeps off the start of a graph capture, and
 * the context's end. False if it is ending already. */
bool context_hold(struct context *context);
void context_unhold(struct context *context);

/* Without the lock: holds each context in turn that is not ending. It must run to the end.
 *
 *     for (struct context *each = NULL; (each = contexts_hold_next(each));) */
struct context *contexts_hold_next(struct context *held);

/* Without the lock: makes the context current, in the relaxed capture mode, where no call but a
 * wait disturbs a capture that is open already. False if the driver refuses. */
struct visit {
    CUstreamCaptureMode mode;
};
bool context_visit(const struct context *context, struct visit *visit);
void context_leave(struct visit *visit);
