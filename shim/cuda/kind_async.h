/* Where the memory of the driver's own pools and of virtual memory lies. Call without a lock. */
#pragma once

#include "shim/cuda/api.h"

#include <stdbool.h>

/* The device that a location is, or is part of; -1 if it is on the host or nowhere in particular.
 */
int location_device(CUmemLocation location);

/* `takes_device_memory` is false for a pool on the host or of managed memory, and true again once
 * the pool is destroyed. */
void driver_pool_note(CUmemoryPool pool, bool takes_device_memory);
bool driver_pool_takes_device_memory(CUmemoryPool pool);
