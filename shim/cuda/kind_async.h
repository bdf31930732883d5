/* Where the memory of the driver's own pools and of virtual memory lies. Call without a lock. */
#pragma once

#include "shim/cuda/api.h"

#include <stdbool.h>
#include <stdint.h>

/* The device that a location is, or is part of; -1 if it is on the host or nowhere in particular.
 */
int location_device(CUmemLocation location);

/* `device` is -1 for a pool on the host or of managed memory. */
void driver_pool_note(CUmemoryPool pool, int device);
/* Before it is destroyed. Returns the device that it was noted with. */
int driver_pool_forget(CUmemoryPool pool);
#define UNKNOWN_POOL (-2)
bool driver_pool_takes_device_memory(CUmemoryPool pool);

/* Until then the default pools and those of graphs are not asked about, lest that make them. */
void driver_pools_note_use(void);
bool driver_pools_are_in_use(void);
/* What the device's pools have reserved and not handed out. */
uint64_t driver_pools_spare_bytes(int device);
