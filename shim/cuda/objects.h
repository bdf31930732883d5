/* The driver's objects, which take device memory that no block explains. Each is put on its line.
 * Call without the ledger's lock. */
#pragma once

#include "shim/cuda/api.h"
#include "shim/cuda/call.h"
#include "tracker/schema.h"

struct creation {
    const struct call *call;
    enum object_type type;
    bool is_library;     /* it counts as a module, but belongs to no context */
    int device;          /* that a context is for; else the current one's */
    int64_t used_before; /* of the device, outside blocks; -1 if the cost is not being measured */
};

struct creation objects_before_creating(const struct call *call, enum object_type type, int device);
/* `handle` is the call's result parameter. Returns `result`. */
CUresult objects_created(const struct creation *creation, const void *handle, CUresult result);

/* In a hook. */
#define CREATE(type, handle, driver_call)                                                          \
    ({                                                                                             \
        struct creation creation = objects_before_creating(&call, type, -1);                       \
        objects_created(&creation, handle, driver_call);                                           \
    })

/* Before the driver's call, after which another thread may be given the same handle. */
void objects_destroyed(const struct call *call, enum object_type type, uint64_t handle);
/* A context has ended, and its objects with it. */
void objects_reclaim(unsigned long long context_id);
void objects_count(struct object_counts counts[OBJECT_TYPE_COUNT]);
