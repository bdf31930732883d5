#include "shim/cuda/default_pools.h"

#include <pthread.h>

#include "shim/cuda/devices.h"
#include "shim/cuda/ledger.h"
#include "shim/include/cupool.h"
#include "shim/options/settings.h"

static struct default_pool {
    _Atomic enum { UNTOUCHED, RAISED, LEFT_ALONE } state;
    CUmemoryPool handle;
    /* Guarded by the ledger's lock: the most that was live in blocks outside the cache, when that
     * last was, and the most since. `reached` is for the next look at the clock. */
    uint64_t high, high_at, high_since;
    bool reached;
} pools[MAX_DEVICES];

/* Held across the driver's calls about a pool, none of which waits for the GPU. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool any_raised;

static void enter(CUstreamCaptureMode *mode)
{
    *mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver()->cuThreadExchangeStreamCaptureMode(mode);
    pthread_mutex_lock(&mutex);
}

static void leave(CUstreamCaptureMode *mode)
{
    pthread_mutex_unlock(&mutex);
    driver()->cuThreadExchangeStreamCaptureMode(mode);
}

static uint64_t figure(const struct default_pool *pool, CUmemPool_attribute attribute)
{
    cuuint64_t value = 0;
    driver()->cuMemPoolGetAttribute(pool->handle, attribute, &value);
    return value;
}

static bool trim(const struct default_pool *pool, uint64_t keep)
{
    uint64_t reserved = figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
    return reserved > keep && driver()->cuMemPoolTrimTo(pool->handle, keep) == CUDA_SUCCESS &&
           figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) < reserved;
}

/* The threshold bounds all that the pool has reserved, and so its spare memory too. */
static void follow_the_cap(struct default_pool *pool)
{
    ledger_lock();
    cuuint64_t room = heap_idle_room(device_heap((int)(pool - pools), HEAP_DEVICE));
    ledger_unlock();
    driver()->cuMemPoolSetAttribute(pool->handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &room);
}

void default_pool_raise(int device)
{
    CUstreamCaptureMode mode;
    if (!settings.caching || device < 0 || device >= MAX_DEVICES ||
        pools[device].state != UNTOUCHED)
        return;
    struct default_pool *pool = &pools[device];
    enter(&mode);
    if (pool->state == UNTOUCHED && devices_open(device)) {
        bool usual = driver()->cuDeviceGetDefaultMemPool(&pool->handle, device) == CUDA_SUCCESS &&
                     !figure(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
        if (usual)
            follow_the_cap(pool);
        any_raised = any_raised || usual;
        pool->state = usual ? RAISED : LEFT_ALONE;
    }
    leave(&mode);
}

void default_pool_note_allocation(int device, uint64_t bytes)
{
    struct default_pool *pool = &pools[device];
    uint64_t level = device_heap(device, HEAP_DEVICE)->unpooled_bytes + bytes;
    pool->reached |= level >= pool->high;
    pool->high = level > pool->high ? level : pool->high;
    pool->high_since = level > pool->high_since ? level : pool->high_since;
}

/* The program may tune a pool before its first allocation. */
static struct default_pool *find(CUmemoryPool handle)
{
    int count = 0;
    CUmemoryPool candidate;
    driver()->cuDeviceGetCount(&count);
    for (int device = 0; device < count && device < MAX_DEVICES; device++)
        if (pools[device].handle
                ? pools[device].handle == handle
                : device_is_open(device) &&
                      driver()->cuDeviceGetDefaultMemPool(&candidate, device) == CUDA_SUCCESS &&
                      candidate == handle)
            return &pools[device];
    return NULL;
}

CUresult default_pool_set(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD || !settings.caching)
        return driver()->cuMemPoolSetAttribute(handle, attribute, value);
    pthread_mutex_lock(&mutex);
    CUresult result = driver()->cuMemPoolSetAttribute(handle, attribute, value);
    struct default_pool *pool = result == CUDA_SUCCESS ? find(handle) : NULL;
    if (pool && pool->state == RAISED)
        trim(pool, 0);
    if (pool)
        pool->state = LEFT_ALONE;
    pthread_mutex_unlock(&mutex);
    return result;
}

CUresult default_pool_get(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    if (!any_raised)
        return driver()->cuMemPoolGetAttribute(handle, attribute, value);
    pthread_mutex_lock(&mutex);
    const struct default_pool *pool = pools;
    while (pool < pools + MAX_DEVICES && (pool->state != RAISED || pool->handle != handle))
        pool++;
    bool raised = pool < pools + MAX_DEVICES;
    if (raised && attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        trim(pool, 0);
    CUresult result = driver()->cuMemPoolGetAttribute(handle, attribute, value);
    if (raised && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && result == CUDA_SUCCESS)
        *(cuuint64_t *)value = 0;
    pthread_mutex_unlock(&mutex);
    return result;
}

/* Returns the sum of what `visit` returns for each raised pool of the device. */
static uint64_t for_each(int device, uint64_t (*visit)(struct default_pool *, const void *),
                         const void *argument)
{
    CUstreamCaptureMode mode;
    uint64_t sum = 0;
    if (!any_raised)
        return 0;
    enter(&mode);
    for (int each = 0; each < MAX_DEVICES; each++)
        if ((device == each || device == CUPOOL_ALL) && pools[each].state == RAISED)
            sum += visit(&pools[each], argument);
    leave(&mode);
    return sum;
}

static uint64_t trim_all(struct default_pool *pool, const void *unused)
{
    (void)unused;
    return trim(pool, 0);
}

__attribute__((noinline)) bool default_pools_trim(int device)
{
    return for_each(device, trim_all, NULL);
}

static uint64_t spare_bytes(struct default_pool *pool, const void *unused)
{
    (void)unused;
    return pool_spare_bytes(pool->handle);
}

uint64_t default_pools_spare_bytes(int device)
{
    return for_each(device, spare_bytes, NULL);
}

uint64_t pool_spare_bytes(CUmemoryPool handle)
{
    const struct default_pool pool = {.handle = handle};
    uint64_t reserved = figure(&pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
    uint64_t used = figure(&pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
    return reserved > used ? reserved - used : 0;
}

struct times {
    uint64_t now, decayed_until;
};

/* Once a high has not been reached for the time of decay, the pool keeps room for the next. */
static uint64_t tend(struct default_pool *pool, const void *argument)
{
    const struct times *times = argument;
    follow_the_cap(pool);
    ledger_lock();
    uint64_t level = device_heap((int)(pool - pools), HEAP_DEVICE)->unpooled_bytes;
    bool due = !pool->reached && pool->high_at <= times->decayed_until;
    if (due)
        pool->high = pool->high_since;
    if (due || pool->reached) {
        pool->high_at = times->now;
        pool->high_since = pool->reached = 0;
    }
    uint64_t needed = pool->high > level ? pool->high - level : 0;
    ledger_unlock();
    return due && trim(pool, figure(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) + needed);
}

void default_pools_tend(uint64_t now, uint64_t decayed_until)
{
    for_each(CUPOOL_ALL, tend, &(struct times){now, decayed_until});
}
