/* An allocation of any kind, from the cache or the driver. The driver's call is left
 * out after a hit, and made again if the first try finds no memory.
 *
 *     struct allocation a = allocation_of(&call, KIND_DEVICE, bytes, address);
 *     return ALLOCATE(a, driver()->cuMemAlloc_v2(address, a.capacity)); */
#pragma once

#include "shim/cuda/eviction.h"
#include "shim/cuda/kind.h"

struct allocation {
    const struct call *call;
    struct request request;
    CUstream stream;
    bool must_miss;     /* no idle block can serve it, as when only the driver knows its size */
    bool unseen;        /* not memory yet, or not the program's to free: only forward */
    bool device_chosen; /* else it is the current context's */
    int device;
    enum heap_role role;

    uint64_t capacity; /* for the driver's call */
    CUresult result;

    /* Private. */
    enum { ALLOCATION_NEW, ALLOCATION_FORWARDED, ALLOCATION_ASKED, ALLOCATION_RETRIED } stage;
    bool cacheable, for_framework, guarded;
    unsigned long long context_id; /* 0 if the context is unknown */
    struct block *record;
    struct heap *charged;
    struct stack *stack;
    uint64_t charged_bytes, asked_at, returns_before;
};

static inline struct allocation allocation_of(const struct call *call, enum memory_kind kind,
                                              uint64_t bytes, void *out)
{
    struct allocation a; /* field by field: clearing all of it would show in the cost of a hit */
    a.call = call;
    a.request = (struct request){kind, 0, bytes, out, 0};
    a.stream = NULL;
    a.must_miss = a.unseen = a.device_chosen = false;
    a.role = heap_role_of(kind);
    a.result = CUDA_SUCCESS;
    a.stage = ALLOCATION_NEW;
    return a;
}

bool allocation_pending(struct allocation *allocation);

/* Tracks device memory that the program has come by in another way, and that no limit can refuse.
 */
void allocation_adopt(enum memory_kind kind, uint64_t address, uint64_t bytes, struct stack *stack);

#define ALLOCATE(allocation, driver_call)                                                          \
    ({                                                                                             \
        while (allocation_pending(&(allocation)))                                                  \
            (allocation).result = (driver_call);                                                   \
        (allocation).result;                                                                       \
    })
