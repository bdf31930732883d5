/* A random program that prints what it can observe of each call. It prints no address, and nothing
 * that depends on timing, so a seed gives the same text bare and preloaded. */
#pragma once

#include "tests/sim/api.h"
#include "tests/stress/support.h"

#define CONTEXTS 3
#define BLOCKS 40
#define RANGES 4
#define RANGE_BYTES (64 * KiB)

/* Makes a call, prints its result, and is true if it succeeded. */
#define OBSERVE(call) observe(#call, call)
#define ONE_OF(array) (array)[random_below(COUNT_OF(array))]
#define EITHER(first, second) (one_in(2) ? (first) : (second))

struct context {
    CUcontext handle;
    CUdevice device;
    bool primary;
    CUstream stream;
};

/* Those up to REGISTERED may be taken and freed during a capture. */
enum kind { DEVICE, PITCHED, MANAGED, PINNED, REGISTERED, ASYNC, VIRTUAL, ARRAY, MIPMAP, KINDS };

struct block {
    bool live, written;
    enum kind kind;
    struct context *context;
    CUdeviceptr address; /* an array's handle */
    CUmemGenericAllocationHandle physical;
    size_t bytes;
    uint32_t value; /* of every word, once written */
};

extern struct context contexts[CONTEXTS];
extern struct block blocks[BLOCKS];
/* Host memory that is registered now and then, and is the host's side of each copy. */
extern char *ranges[RANGES];

/* What the report must say. */
extern struct tally {
    uint64_t allocs, frees, invalid_frees, live_bytes, peak_live_bytes, leaked_bytes;
} tally;

/* Another process holds nearly all of the first device during this step. */
extern bool crowded;

bool observe(const char *call, CUresult result);
struct context *enter(struct context *context);
struct context *enter_any(void);
/* A live block of a kind up to `last`, or NULL. */
struct block *random_block(enum kind last);
struct block *block_registered_at(const char *range);

/* contexts.c */
void context_open(struct context *context);
void step_renew_context(void);
void step_enable_peer(void);
void step_capture(void);
void step_callback(void);
void step_green_context(void);
void step_checkpoint(void);

/* blocks.c */
void allocate_any(enum kind last);
void free_any(enum kind last);
void blocks_die_with(const struct context *context);
void step_allocate(void);
void step_free(void);
void step_write(void);
void step_read(void);
void step_recycle(void);
void step_remap(void);

/* queries.c */
void query_address(CUdeviceptr address, CUdeviceptr base);
void step_query(void);
void step_identify(void);
void step_bad_arguments(void);
void step_bad_free(void);

/* waits.c */
void step_while_a_kernel_waits(void);

/* copies.c */
void step_round_trip(void);
void step_array_round_trip(void);
void step_device_copy(void);
void step_memset(void);

/* objects.c */
void step_stream_and_event(void);
void step_module(void);
void step_library(void);
void step_graph(void);
void step_textures(void);
void step_import(void);
void step_lookup(void);
void step_driver_pool(void);
