/* Stream-ordered memory, which has the driver's own pool. Its blocks are only tracked. */
#include "shim/cuda/kind_async.h"

#include "shim/cuda/default_pools.h"
#include "shim/cuda/kind.h"

#include <stdlib.h>
#include <utlist.h>

/* As of CUDA 13.5. Its id holds the device in the lowest byte, and then the domain. */
#define LOCATION_LOCALITY_DOMAIN 6

static bool acquire(struct request *request, bool has_context)
{
    (void)request;
    if (has_context)
        default_pool_raise(driver_current_device());
    return false;
}

static void adopt(struct block *block, struct request *request)
{
    (void)request;
    default_pool_note_allocation(block->device, block->bytes);
}

const struct kind async_kind = {.acquire = acquire, .adopt = adopt};

/* Guarded by the ledger's lock. */
static struct driver_pool {
    CUmemoryPool handle;
    int device;
    unsigned readers; /* who are asking the driver about it */
    struct driver_pool *next;
} * pools;

static atomic_bool in_use;

int location_device(CUmemLocation location)
{
    if ((int)location.type == LOCATION_LOCALITY_DOMAIN)
        return location.id & UINT8_MAX;
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
}

static struct driver_pool *find(CUmemoryPool handle)
{
    struct driver_pool *pool;
    assert_held(LOCK_LEDGER);
    LL_SEARCH_SCALAR(pools, pool, handle, handle);
    return pool;
}

void driver_pool_note(CUmemoryPool handle, int device)
{
    ledger_lock();
    struct driver_pool *pool = find(handle) ? NULL : malloc(sizeof *pool);
    if (pool) {
        *pool = (struct driver_pool){handle, device, 0, pools};
        pools = pool;
    }
    ledger_unlock();
}

int driver_pool_forget(CUmemoryPool handle)
{
    struct driver_pool *pool;
    ledger_lock();
    while ((pool = find(handle)) && pool->readers)
        ledger_pause();
    int device = pool ? pool->device : UNKNOWN_POOL;
    if (pool)
        LL_DELETE(pools, pool);
    ledger_unlock();
    free(pool);
    return device;
}

bool driver_pool_takes_device_memory(CUmemoryPool handle)
{
    ledger_lock();
    const struct driver_pool *pool = find(handle);
    bool on_host = pool && pool->device < 0;
    ledger_unlock();
    return !on_host;
}

void driver_pools_note_use(void)
{
    if (!atomic_load_explicit(&in_use, memory_order_relaxed))
        in_use = true;
}

bool driver_pools_are_in_use(void)
{
    return in_use;
}

uint64_t driver_pools_spare_bytes(int device)
{
    CUmemoryPool handle;
    uint64_t bytes = 0;
    if (!in_use)
        return 0;
    if (driver()->cuDeviceGetDefaultMemPool(&handle, device) == CUDA_SUCCESS)
        driver_pool_note(handle, device);
    ledger_lock();
    for (struct driver_pool *pool = pools; pool; pool = pool->next)
        if (pool->device == device) {
            pool->readers++;
            ledger_unlock();
            bytes += pool_spare_bytes(pool->handle);
            ledger_lock();
            pool->readers--;
        }
    ledger_unlock();
    return bytes;
}
