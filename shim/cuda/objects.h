/* Counts of live streams, events and modules: they take device memory that no block explains.
 * Call without the ledger's lock. */
#pragma once

#include "shim/cuda/api.h"
#include "shim/cuda/call.h"
#include "tracker/schema.h"

/* After a call that tried to make an object; `handle` is its result parameter. Returns `result`. */
CUresult objects_created(const struct call *call, enum object_type type, const void *handle,
                         CUresult result);
/* The same for a library, which counts as a module but belongs to no context. */
CUresult objects_library_loaded(const struct call *call, const CUlibrary *library, CUresult result);

/* Before the driver's call, after which another thread may be given the same handle. */
void objects_destroyed(const struct call *call, const void *handle);

void objects_reclaim(unsigned long long context_id);
void objects_count(struct object_counts counts[OBJECT_TYPE_COUNT]);
