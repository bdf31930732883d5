/* Devices, contexts, and the handles that die with a context. */
#pragma once

#include "tests/sim/arena.h"

#include <uthash.h>

#define MAX_DEVICES 16
#define LIMIT_COUNT 7
#define MULTIPROCESSORS 132

/* A context's record is never freed, so it may be looked at again after a wait. */
struct context {
    CUdevice device;
    unsigned flags;
    unsigned long long id;
    bool is_active, is_primary;
    struct context *parent; /* of a green context: the primary one, which owns its memory */
    CUresult error;         /* sticky */
    int references;         /* retains or attaches */
    int holders;            /* places on threads' stacks, and waits in progress */
    int frees_waiting, synchronizing;
    size_t cost, limits[LIMIT_COUNT];
    unsigned long long numbered_objects[2]; /* textures and surfaces */
    struct peer *peers;
    struct handle *handles;
    struct block *blocks;
    struct stream *legacy, *per_thread, *fence;
    struct arena arena;
    struct pinned_chunk {
        unsigned blocks, flags;
    } pinned_chunks[2]; /* of small blocks: cached, and write-combined */
    struct context *next;
};

enum handle_type {
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODULE,
    HANDLE_LIBRARY,
    HANDLE_GRAPH,
    HANDLE_GRAPH_EXEC,
    HANDLE_ARRAY,
    HANDLE_MIPMAP,
    HANDLE_POOL,
    HANDLE_PHYSICAL,
};

/* The first member of every object that a program names by a handle. */
struct handle {
    void *self;
    enum handle_type type;
    struct context *owner; /* NULL if it outlives contexts */
    size_t cost;           /* on the owner's device */
    void (*destroy)(void *object);
    struct handle *prev, *next;
    UT_hash_handle hh;
};

/* device.c */
CUresult device_check(CUdevice device);
CUresult device_charge(CUdevice device, size_t bytes);
void device_refund(CUdevice device, size_t bytes);
size_t device_used(CUdevice device);
size_t device_free(CUdevice device);
/* Lends memory to another process, or takes it back. */
bool device_lend(CUdevice device, int64_t bytes);

/* handle.c. An object starts zeroed; NULL if the device lacks the `cost`. */
void *handle_create(enum handle_type type, size_t size, struct context *owner, size_t cost,
                    void (*destroy)(void *object));
void *handle_find(const void *handle, enum handle_type type);
CUresult handle_destroy(const void *handle, enum handle_type type);

/* context.c */
struct context *context_new(CUdevice device);
CUresult context_activate(struct context *context);
void context_tear_down(struct context *context);
/* NULL names the current context; an unknown handle gives NULL. */
struct context *context_named(CUcontext handle);
/* Whether it exists and is alive; context_status also gives its sticky error. */
CUresult context_alive(const struct context *context);
CUresult context_status(const struct context *context);
struct context *context_root(struct context *context);

/* current.c */
struct context *context_current(void);
CUresult context_push(struct context *context);
void context_pop(void);
/* Names the calling thread; never reused. */
uint64_t thread_serial(void);

/* peers.c */
bool context_reaches(const struct context *context, const struct context *owner);
void context_forget_peers(struct context *context);
