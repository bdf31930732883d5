/* The blocks inside other pools, which those pools tell of. Any such block is called a tensor. Call
 * without the ledger's lock unless a function says otherwise. */
#pragma once

#include "shim/cuda/call.h"
#include "shim/cuda/frameworks.h"
#include "shim/cuda/ledger.h"

struct tensor {
    UT_hash_handle hh;
    uint64_t address, source;
    uint64_t bytes;
    struct tracker_entry entry;
};

static inline bool tensors_are_tracked(const struct call *call)
{
    return call_has_blocks(call) && settings.tracking && settings.options.tensors;
}

/* These give a pool's number as a source; -1 if there are too many. */
int tensors_source_named(const char *pool);
int tensors_source_of(enum framework framework);
/* Whether that framework's pool has told of a tensor. */
bool tensors_are_seen(enum framework framework);

/* A tensor that is known at that address already has been freed unseen. A device below 0 is the
 * host. */
void tensors_allocated(int source, struct stack *stack, uint64_t address, uint64_t bytes,
                       int device);
/* An unknown address is ignored. */
void tensors_freed(int source, uint64_t address);

/* With the lock: visits the tensors of some of the table's buckets, from `*cursor` on. False once
 * there are no more. Tensors that come or go between calls may be missed. */
bool tensors_visit_some(unsigned *cursor, void (*visit)(const struct tensor *, void *),
                        void *argument);
