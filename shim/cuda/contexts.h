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
    bool shares_managed_memory; /* the host may touch it while kernels run */
    bool failing;               /* a wait for it failed, and no free has succeeded since */
    bool shared;                /* a peer can reach its memory */
    bool past_fence;            /* shared, and what was fenced before that is done */
    bool fenced;                /* a fence may still be pending */
    struct {
        atomic_bool under_way;
        uint64_t begun;
        _Atomic uint64_t finished;
    } shared_wait;
    struct cache *caches[HEAP_ROLE_COUNT];
    int references;      /* retains or attachments that the hooks saw, less their releases */
    uint64_t cost_bytes; /* what the device lost as it was made; 0 if that is unknown */
    /* NULL where unneeded, or where the driver has no use for them. */
    CUevent fence_event, idle_event;
    _Atomic(CUstream) fill_stream;
    struct guard *guard;
};

struct context *contexts_first(void);
struct context *context_by_id(unsigned long long id);
struct context *context_by_handle(CUcontext handle);
void contexts_add(struct context *context);
void contexts_remove(struct context *context);
/* Without the lock: whether the process has had two contexts at once; and on two devices. */
bool contexts_are_several(void);
bool contexts_span_devices(void);

/* During a pause nothing is cached, and the library neither waits for a context nor asks whether it
 * is idle: that spoils a graph capture in every mode and from every thread. Pauses nest. The first
 * function is called without the lock, and waits for the holds on that context; with 0, on any. */
void contexts_pause(unsigned long long context_id);
void contexts_resume(void);
bool contexts_are_paused(void);
bool context_can_cache(const struct context *context);

/* Around each driver call on the library's own account: keeps off the start of a graph capture, and
 * the context's end. False if it is ending already. */
bool context_hold(struct context *context);
void context_unhold(struct context *context);

/* Without the lock: holds the thread's current context. NULL if there is none to hold, or with
 * `for_cache` if it cannot cache now. The second ends any hold. */
struct context *context_hold_current(bool for_cache);
void context_let_go(struct context *context);

/* Without the lock, and with no other hold: waits out a call that may end the context. NULL if it
 * did. */
struct context *context_hold_unless_ended(unsigned long long id);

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

/* During a visit: a stream of the library's own, which waits for none of the program's work. It is
 * made at the first need. NULL if the driver refuses. */
CUstream context_fill_stream(struct context *context);
