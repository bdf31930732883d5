/* Stream capture, the calls that it forbids, and the graphs that it records. */
#pragma once

#include "tests/sim/queue.h"

/* A graph is a list of work, replayed in the order in which it was added. */
struct graph {
    struct handle handle;
    int references;
    size_t length;
    struct work *work;
};

struct capture {
    uint64_t id, thread;
    CUstreamCaptureMode mode;
    bool is_invalidated, owns_graph;
    struct graph *graph;
    struct stream *origin, *streams;
    struct capture *prev, *next;
};

/* capture.c. Each capture_forbid function invalidates the captures that the call offends. */
CUresult capture_forbid_unsafe_call(void);
CUresult capture_forbid_context_wait(const struct context *context);
CUresult capture_forbid_stream_wait(const struct stream *stream);
CUresult capture_forbid_implicit_join(const struct stream *stream);
CUresult capture_record(struct capture *capture, struct work work);
/* NULL once it has ended. */
struct capture *capture_with_id(uint64_t id);
CUresult capture_join(struct capture *capture, struct stream *stream);
void capture_drop_stream(struct stream *stream);

/* graphs.c */
struct graph *graph_new(void);
struct work *graph_add(struct graph *graph, struct work work);
void graph_release(void *graph);

/* pools.c */
CUresult graph_allocate(struct graph *graph, CUdevice device, size_t size, CUdeviceptr *address);
