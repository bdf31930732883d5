/* What a kind of memory does beyond its row in tracker/schema.h. Each has a file kind_NAME.c, which
 * defines NAME_kind. A kind that is only tracked leaves every function NULL. */
#pragma once

#include "shim/cuda/contexts.h"

/* What the program asked for. */
struct request {
    enum memory_kind kind;
    unsigned flags;
    uint64_t bytes;
    void *out; /* the program's 64-bit result; for a registration, its address */
    int watch; /* for a registration */
};

struct kind {
    /* For a kind whose blocks are reused by address, and not by size. The first has no lock. */
    void (*before_reuse)(const struct request *request);
    struct block *(*find_idle)(const struct cache *cache, const struct request *request);
    /* Without the lock, before the driver's call. Returns whether the kind is being cached. */
    bool (*acquire)(struct request *request, bool has_context);
    /* With the lock: sets a new block's own fields. */
    void (*adopt)(struct block *block, struct request *request);
    /* With the lock: a further condition on keeping a freed block. */
    bool (*may_keep)(const struct block *block);
    /* With a hold on its context, and no lock. The first follows the free's wait, and can still
     * refuse the block. The second makes an idle one like new, or fails. */
    bool (*is_worth_keeping)(const struct block *block);
    bool (*renew)(const struct block *block);

    /* Really frees an idle block, with its context current. */
    CUresult (*give_back)(uint64_t address);
    bool may_fence; /* only the GPU can reach it, so its free need not block the host */
};

#define KIND_FUNCTIONS(id, name, ...) extern const struct kind name##_kind;
MEMORY_KINDS(KIND_FUNCTIONS)

static inline const struct kind *kind_of(enum memory_kind kind)
{
#define KIND_ADDRESS(id, name, ...) &name##_kind,
    static const struct kind *const kinds[] = {MEMORY_KINDS(KIND_ADDRESS)};
    return kinds[kind];
}

static inline uint64_t request_address(const struct request *request)
{
    uint64_t address;
    memcpy(&address, request->out, sizeof address);
    return address;
}
