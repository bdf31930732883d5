/* Streams as queues of work that takes time. Work is done by whichever thread is in the driver
 * once it is due, in the order in which a GPU would have finished it. */
#pragma once

#include "tests/sim/block.h"

/* Fires once each stream that it was put into has reached it. NULL counts as fired. */
struct signal {
    int references, pending;
    uint64_t fired_at;
};

/* One side of a copy or a fill: rows `pitch` apart, in layers `layer_pitch` apart. */
struct surface {
    CUdeviceptr start;
    size_t pitch, layer_pitch;
    bool is_pageable;
};

struct shape {
    size_t width, height, depth;
};

struct copy {
    struct surface to, from;
    struct shape shape;
};

struct work {
    /* An error from it is sticky, and the context's later work is skipped. */
    CUresult (*run)(const struct work *work, struct context *context);
    uint64_t duration;
    bool (*ends_early)(const struct work *work, struct context *context); /* polled */
    bool is_on_host;          /* it is the program's code, for the callback thread */
    bool is_cleanup;          /* it runs in a failed context too, and only once for a graph */
    struct range memory_node; /* of a graph: what it allocates; with no size, what it frees */
    void *staging;            /* freed with it */
    union {
        struct copy copy;
        struct {
            struct surface to;
            struct shape shape;
            uint32_t pattern;
        } fill;
        uint64_t arguments[4];
        struct block_name block;
        struct graph *graph;
        struct {
            CUhostFn function;
            CUstreamCallback callback;
            CUstream stream;
            void *data;
        } host;
    };
    struct signal *awaits, *fires;
    uint64_t queued_at, due; /* due is 0 until it starts */
    struct work *prev, *next;
};

struct stream {
    struct handle handle;
    struct context *context;
    unsigned flags;
    int priority;
    uint64_t thread; /* of a per-thread stream */
    bool is_destroyed;
    struct work *queue;
    struct capture *capture;
    struct stream *prev, *next;   /* among the busy ones */
    struct stream *next_captured; /* in its capture */
    UT_hash_handle hh;            /* among its context's per-thread streams */
};

/* queue.c */
void queue_advance(void);
/* Copies the work to the stream's end, behind what the legacy stream and fences put before it. */
void queue_push(struct stream *stream, struct work work);
void queue_push_wait(struct stream *stream, struct signal *signal);
bool queue_is_busy(const struct context *context);
bool queue_is_done(const struct stream *stream);
/* New signals, for all that has been queued so far. */
struct signal *signal_after_stream(struct stream *stream);
struct signal *signal_after_context(const struct context *context);
bool signal_has_fired(const struct signal *signal);
void signal_release(struct signal *signal);
/* These let go of the lock, so any stream, event or block may be gone afterwards. The first two
 * return the context's sticky error. */
/* Takes over a reference to the signal. */
CUresult queue_wait(struct signal *signal, struct context *context);
CUresult queue_wait_for_stream(struct stream *stream);
void queue_wait_for_context(struct context *context);
void queue_wait_for_frees(struct context *context);
bool in_host_callback(void);

/* streams.c */
/* What stream 0 means in the per-thread variant of a function. */
CUstream per_thread(CUstream handle);
CUresult stream_find(CUstream handle, struct stream **stream);
/* The same for a call that will queue work, which a free in progress holds up. */
CUresult stream_for_work(CUstream handle, struct stream **stream);
/* Queues the work, or records it if the stream is capturing. */
CUresult stream_submit(struct stream *stream, struct work work);
CUresult submit(CUstream handle, struct work work);
/* Holds back all of the context's later work. */
struct stream *fence_of(struct context *context);
