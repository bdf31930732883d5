/* What the program may learn of a pointer. The driver sees whole cached blocks; the program must
 * see the sizes that it asked for, and nothing of idle blocks. Call without the ledger's lock. */
#pragma once

#include "shim/cuda/api.h"
#include "shim/cuda/call.h"

struct pointer_view {
    uint64_t address; /* to ask the driver about: NOWHERE if the program holds no memory there */
    uint64_t bytes;   /* the size to report; 0 if the driver's is right */
    unsigned flags;   /* that a pinned block was made with */
    uint64_t offset;  /* of the block's start from the driver's: its red zone */
};

enum pointer_use {
    POINTER_READ,
    POINTER_LOCATE,   /* the answer is its range, which a network library then pins and writes */
    POINTER_IDENTIFY, /* the answer names the block, or the call changes it: never reuse it */
};

struct pointer_view pointer_inspect(const struct call *call, uint64_t address,
                                    enum pointer_use use);

/* The start of the driver's range around an address; 0 if there is none. */
uint64_t pointer_base(uint64_t address);

struct span {
    uint64_t address, bytes; /* in host or device memory; address 0 is none */
};

/* Before a copy or a memset in `stream`. These return the error that the driver would give but for
 * the cache, having reported it: for a freed block, or a span that passes a block's end. */
CUresult pointers_before_copy(const struct call *call, struct span to, struct span from,
                              CUstream stream);
CUresult pointers_before_memset(const struct call *call, struct span to, CUstream stream);
/* Whether a copy goes from a block on a device to none. */
bool pointers_lead_to_host(const struct call *call, uint64_t to, uint64_t from);

/* Before a copy that may touch anything. */
void pointers_all_copied(const struct call *call);

/* Before another context may reach all of this one's memory; with NULL, of every one's. */
void pointers_share_context(CUcontext handle);
