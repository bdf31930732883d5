/* The budgets of each device and of the host, and how much of a device is left. */
#pragma once

#include "shim/cuda_api.h"
#include "shim/memory/ledger.h"

/* Without the lock. */
void places_open_host(void);
/* Without the lock. False for a device past MAX_DEVICES, which is left alone. */
bool places_open_device(int device);

/* Without the lock: asks the driver what is free on the current context's device. */
void place_sample(struct place *place);

/* The same for the program, to which idle blocks count as free and a limit is the device's size. */
CUresult place_memory_info(struct place *place, size_t *free_bytes, size_t *total_bytes);

static inline void place_update_outside(struct place *place)
{
    place->pool.outside_bytes = place->unexplained_bytes + place->unpooled_bytes;
}

static inline bool place_admits(const struct place *place, uint64_t bytes)
{
    return place->limit_bytes == NO_LIMIT ||
           (bytes <= place->limit_bytes && place->charged_bytes <= place->limit_bytes - bytes);
}

/* Whether idle blocks would take the process's footprint past its limit. */
static inline bool place_is_over_limit(const struct place *place, uint64_t more)
{
    const struct pool *pool = &place->pool;
    return place->limit_bytes != NO_LIMIT && pool->idle_bytes &&
           pool->live_bytes + pool->idle_bytes + place->unpooled_bytes + more > place->limit_bytes;
}

/* Whether idle blocks must go before `more` bytes are taken from the driver. */
static inline bool place_is_short(const struct place *place, uint64_t more)
{
    return pool_is_short(&place->pool, more) || place_is_over_limit(place, more);
}
