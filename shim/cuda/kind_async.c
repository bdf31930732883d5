/* Stream-ordered memory, which has the driver's own pool and is only tracked. */
#include "shim/cuda/kind_async.h"

#include "shim/cuda/kind.h"

#include <stdlib.h>
#include <utlist.h>

/* As of CUDA 13.5. Its id holds the device in the lowest byte, and then the domain. */
#define LOCATION_LOCALITY_DOMAIN 6

const struct kind async_kind = {0};

static struct host_pool {
    CUmemoryPool handle;
    struct host_pool *next;
} * host_pools;

int location_device(CUmemLocation location)
{
    if ((int)location.type == LOCATION_LOCALITY_DOMAIN)
        return location.id & UINT8_MAX;
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
}

static struct host_pool *find(CUmemoryPool handle)
{
    struct host_pool *pool;
    assert_held(LOCK_LEDGER);
    LL_SEARCH_SCALAR(host_pools, pool, handle, handle);
    return pool;
}

void driver_pool_note(CUmemoryPool handle, bool takes_device_memory)
{
    ledger_lock();
    struct host_pool *pool = find(handle);
    if (pool && takes_device_memory) {
        LL_DELETE(host_pools, pool);
        free(pool);
    } else if (!pool && !takes_device_memory && (pool = malloc(sizeof *pool))) {
        pool->handle = handle;
        LL_PREPEND(host_pools, pool);
    }
    ledger_unlock();
}

bool driver_pool_takes_device_memory(CUmemoryPool handle)
{
    ledger_lock();
    bool on_host = find(handle) != NULL;
    ledger_unlock();
    return !on_host;
}
