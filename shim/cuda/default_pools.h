/* Each device's default stream-ordered pool gives all its spare memory back at every synchronise.
 * The library raises its release threshold, and treats what it then keeps like the cache. A pool
 * that the program tunes is left alone. Call without a lock unless a function says otherwise. */
#pragma once

#include "shim/cuda/driver.h"

/* Before a stream-ordered allocation. */
void default_pool_raise(int device);

/* With the lock: such an allocation has been made, and is not counted yet. */
void default_pool_note_allocation(int device, uint64_t bytes);

/* Around the program's calls. The first sets the threshold as the program asks, and the second
 * answers as the pool would have. */
CUresult default_pool_set(CUmemoryPool pool, CUmemPool_attribute attribute, void *value);
CUresult default_pool_get(CUmemoryPool pool, CUmemPool_attribute attribute, void *value);

/* These take a device or CUPOOL_ALL. The first gives spare memory back, which does not wait for
 * the GPU, and returns whether there was any. */
bool default_pools_trim(int device);
uint64_t default_pools_spare_bytes(int device);

/* What any pool has reserved and not handed out. */
uint64_t pool_spare_bytes(CUmemoryPool handle);

/* Follows MAX_CACHED, and gives back what has not been needed since `decayed_until`. */
void default_pools_tend(uint64_t now, uint64_t decayed_until);
