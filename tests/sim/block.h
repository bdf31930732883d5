/* Blocks: every range of addresses that the driver knows, and access to the data in them. */
#pragma once

#include "tests/sim/context.h"

enum kind {
    KIND_DEVICE,
    KIND_ASYNC,
    KIND_INTERNAL, /* an array's or a module's; not the program's to free */
    KIND_VIRTUAL,
    KIND_IMPORTED,
    KIND_MANAGED,
    KIND_PINNED,
    KIND_REGISTERED,
};

struct range {
    CUdeviceptr start;
    size_t size;
};

struct block {
    struct range range;
    enum kind kind;
    CUdevice device;
    unsigned flags; /* host memory: as allocated. Virtual memory: a bit per device with access. */
    bool sync_memops;
    bool is_dying; /* its free has been called, and waits its turn */
    unsigned long long id;
    struct context *owner;   /* NULL if it outlives contexts */
    struct storage *storage; /* NULL for memory that the host can address */
    size_t offset;           /* in the storage */
    void *source;            /* what the kind's own file keeps for it */
    void (*release)(struct block *block);
    struct block *prev, *next;
};

/* Names a block across a wait, during which it may die and its address be reused. */
struct block_name {
    CUdeviceptr start;
    unsigned long long id;
};

/* block.c */
/* For tsearch over anything that starts with a range: those that overlap are equal. */
int range_compare(const void *left, const void *right);
/* Copies the description. Its range must be unused. */
struct block *block_add(struct block description);
void block_free(struct block *block);
struct block *block_overlapping(CUdeviceptr start, size_t size);
struct block *block_at(CUdeviceptr address);
/* The block that a free may name by this address, if any. */
struct block *block_to_free(CUdeviceptr start);
struct block_name block_name(const struct block *block);
void block_free_named(struct block_name name);
/* A synchronous free: waits for the owner's work, and meanwhile holds up its launches. */
CUresult block_wait_and_free(struct block *block);
bool block_is_host(const struct block *block);
/* By cuMemFree or cuMemFreeAsync. */
bool block_is_freeable(const struct block *block);

/* device_memory.c */
CUresult block_allocate(struct arena *arena, struct context *owner, enum kind kind, size_t size,
                        struct block **block);

/* host_memory.c */
CUresult block_map_host(enum kind kind, size_t size, unsigned flags, struct block **block);

/* access.c */
/* Whether one block, or a run of virtual mappings, holds all of the range. With a context, also
 * whether its kernels may touch it. */
bool memory_is_mapped(CUdeviceptr start, size_t size, struct context *kernel_context);
/* The range must be mapped. */
void memory_read(CUdeviceptr from, void *to, size_t size);
void memory_write(CUdeviceptr to, const void *from, size_t size);
void memory_move(CUdeviceptr to, CUdeviceptr from, size_t size);
/* The pattern repeats every four bytes. */
void memory_fill(CUdeviceptr to, uint32_t pattern, size_t size);
size_t memory_count_others(CUdeviceptr from, uint32_t word, size_t size);

/* pools.c */
CUmemoryPool pool_of_arena(struct arena *arena);
/* What a synchronisation does to stream-ordered pools. */
void pools_release_excess(void);
