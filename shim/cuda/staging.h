/* Large copies between pageable memory and a device. The driver stages them on one thread, and
 * several are faster. Whatever is unusual, or goes wrong, is left to the driver. */
#pragma once

#include "shim/cuda/call.h"
#include "shim/cuda/driver.h"

#define SMALLEST_STAGED ((size_t)4 << 20)

enum direction { TO_DEVICE, FROM_DEVICE, EITHER_WAY };

struct copy {
    uint64_t to, from;
    size_t bytes;
    enum direction direction;
    CUstream stream; /* as any variant of a function means it */
    bool asynchronous;

    /* Private. */
    uint64_t began; /* 0 unless the copy is timed for the report */
    bool staged;
};

static inline struct copy copy_of(uint64_t to, uint64_t from, size_t bytes,
                                  enum direction direction, CUstream stream, bool asynchronous)
{
    return (struct copy){to, from, bytes, direction, stream, asynchronous, 0, false};
}

/* Returns whether it has done the copy. */
bool staging_try(const struct call *call, struct copy *copy);
CUresult staging_note(const struct call *call, const struct copy *copy, CUresult result);

/* In a hook, once the copy's pointers have been checked. */
#define STAGE(copy, driver_call)                                                                   \
    ((copy).bytes < SMALLEST_STAGED                                                                \
         ? (driver_call)                                                                           \
         : staging_note(&call, &(copy),                                                            \
                        staging_try(&call, &(copy)) ? CUDA_SUCCESS : (driver_call)))
