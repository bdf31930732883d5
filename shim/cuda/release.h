/* A free of any kind, into the cache or to the driver.
 *
 *     struct release r = release_of(&call, KIND_BIT(KIND_PINNED), address);
 *     return RELEASE(r, driver()->cuMemFreeHost((void *)r.address)); */
#pragma once

#include "shim/cuda/call.h"
#include "shim/cuda/contexts.h"

#define KIND_BIT(kind) (1U << (kind))
#define DEVICE_POINTER_KINDS                                                                       \
    (KIND_BIT(KIND_DEVICE) | KIND_BIT(KIND_MANAGED) | KIND_BIT(KIND_ASYNC) |                       \
     KIND_BIT(KIND_GRAPH) | KIND_BIT(KIND_IMPORTED))

struct release {
    const struct call *call;
    unsigned kinds;      /* that the driver's function accepts; all of one space */
    uint64_t address;    /* becomes NOWHERE if the block is in the cache */
    bool stream_ordered; /* the call must not wait, so the block is never cached */
    CUstream stream;

    /* Private. */
    uint64_t given_address;
    struct block *block;
    CUresult wait_result, result;
    struct call_record record;
};

static inline struct release release_of(const struct call *call, unsigned kinds, uint64_t address)
{
    struct release r; /* field by field: clearing all of it would show in the cost of a free */
    r.call = call;
    r.kinds = kinds;
    r.address = address;
    r.stream = NULL;
    r.stream_ordered = false;
    r.wait_result = CUDA_SUCCESS;
    r.block = NULL;
    r.record.stack = NULL;
    return r;
}

/* A free that comes after the driver's shutdown is still a free, and no leak. */
static inline bool was_freed(CUresult result)
{
    return result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED;
}

/* Returns whether the driver is to be asked. */
bool release_begin(struct release *release);
/* Returns `result`. */
CUresult release_finish(struct release *release, CUresult result);

#define RELEASE(release, driver_call)                                                              \
    (release_begin(&(release)) ? release_finish(&(release), driver_call) : CUDA_SUCCESS)
