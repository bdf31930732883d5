/* Stream-ordered allocation. A block goes back to its pool when its stream reaches the free, and
 * the pool gives memory back to the device at a synchronisation. */
#include "tests/sim/capture.h"

#include <utlist.h>

struct pool {
    struct handle handle;
    uint64_t release_threshold;
    bool is_destroyed, is_on_host;
    struct arena arena;
    struct pool *prev, *next;
};

static struct pool *pools, *default_pools[MAX_DEVICES], *chosen_pools[MAX_DEVICES];

CUmemoryPool pool_of_arena(struct arena *arena)
{
    return (CUmemoryPool)((char *)arena - offsetof(struct pool, arena));
}

void pools_release_excess(void)
{
    for (struct pool *pool = pools, *next; pool; pool = next) {
        next = pool->next;
        arena_trim(&pool->arena, pool->is_destroyed ? 0 : pool->release_threshold);
        if (pool->is_destroyed && !pool->arena.reserved) {
            DL_DELETE(pools, pool);
            free(pool);
        }
    }
}

/* Its blocks stay valid, and it lingers until they are freed. */
static void destroy_pool(void *object)
{
    struct pool *pool = object;
    pool->is_destroyed = true;
    if (chosen_pools[pool->arena.device] == pool)
        chosen_pools[pool->arena.device] = NULL;
    arena_trim(&pool->arena, 0);
}

static struct pool *new_pool(CUdevice device)
{
    struct pool *pool = handle_create(HANDLE_POOL, sizeof *pool, NULL, 0, destroy_pool);
    arena_init(&pool->arena, device, true);
    DL_APPEND(pools, pool);
    return pool;
}

static struct pool *new_host_pool(void)
{
    struct pool *pool = new_pool(0);
    pool->is_on_host = true;
    return pool;
}

static struct pool *default_pool(CUdevice device)
{
    if (!default_pools[device])
        default_pools[device] = new_pool(device);
    return default_pools[device];
}

static struct pool *chosen_pool(CUdevice device)
{
    return chosen_pools[device] ? chosen_pools[device] : default_pool(device);
}

static CUresult pool_find(CUmemoryPool handle, struct pool **pool)
{
    *pool = handle_find(handle, HANDLE_POOL);
    return *pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    TRY(pool ? device_check(device) : CUDA_ERROR_INVALID_VALUE);
    *pool = (CUmemoryPool)default_pool(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    TRY(pool ? device_check(device) : CUDA_ERROR_INVALID_VALUE);
    *pool = (CUmemoryPool)chosen_pool(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool handle)
{
    ENTER(NEEDS_DRIVER);
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    if (pool->arena.device != device)
        return CUDA_ERROR_INVALID_VALUE;
    chosen_pools[device] = pool;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *created, const CUmemPoolProps *properties)
{
    ENTER(NEEDS_DRIVER);
    if (!created || !properties || !properties->location.type)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
        *created = (CUmemoryPool)new_host_pool();
        return CUDA_SUCCESS;
    }
    TRY(device_check(properties->location.id));
    *created = (CUmemoryPool)new_pool(properties->location.id);
    return CUDA_SUCCESS;
}

static CUresult pool_at(CUmemoryPool *pool, const CUmemLocation *location,
                        struct pool *(*of_device)(CUdevice))
{
    static struct pool *of_host;
    if (!pool || !location)
        return CUDA_ERROR_INVALID_VALUE;
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE) {
        *pool = (CUmemoryPool)(of_host = of_host ? of_host : new_host_pool());
        return CUDA_SUCCESS;
    }
    TRY(device_check(location->id));
    *pool = (CUmemoryPool)of_device(location->id);
    return CUDA_SUCCESS;
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location,
                                CUmemAllocationType type)
{
    ENTER(NEEDS_DRIVER);
    (void)type;
    return pool_at(pool, location, default_pool);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    ENTER(NEEDS_DRIVER);
    (void)type;
    return pool_at(pool, location, chosen_pool);
}

CUresult cuMemPoolDestroy(CUmemoryPool handle)
{
    ENTER(NEEDS_DRIVER);
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    if (pool == default_pools[pool->arena.device])
        return CUDA_ERROR_INVALID_VALUE;
    return handle_destroy(pool, HANDLE_POOL);
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t keep)
{
    ENTER(NEEDS_DRIVER);
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    arena_trim(&pool->arena, keep);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    ENTER(NEEDS_DRIVER);
    struct pool *pool;
    TRY(pool_find(value ? handle : NULL, &pool));
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return CUDA_ERROR_NOT_SUPPORTED;
    pool->release_threshold = *(cuuint64_t *)value;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    ENTER(NEEDS_DRIVER);
    struct pool *pool;
    TRY(pool_find(value ? handle : NULL, &pool));
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(cuuint64_t *)value = pool->release_threshold;
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        *(cuuint64_t *)value = pool->arena.reserved;
    else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *(cuuint64_t *)value = pool->arena.used;
    else
        return CUDA_ERROR_NOT_SUPPORTED;
    return CUDA_SUCCESS;
}

/* A graph's memory is taken as its node is added, and not at a launch. */
static struct pool *graph_pool(CUdevice device)
{
    static struct pool *of_device[MAX_DEVICES];
    if (!of_device[device])
        (of_device[device] = new_pool(device))->release_threshold = UINT64_MAX;
    return of_device[device];
}

CUresult graph_allocate(struct graph *graph, CUdevice device, size_t size, CUdeviceptr *address)
{
    struct block *block;
    TRY(block_allocate(&graph_pool(device)->arena, NULL, KIND_ASYNC, size, &block));
    *address = block->range.start;
    graph_add(graph, (struct work){.memory_node = {*address, size}});
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    ENTER(NEEDS_DRIVER);
    TRY(value ? device_check(device) : CUDA_ERROR_INVALID_VALUE);
    if (attribute != CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT)
        return CUDA_ERROR_NOT_SUPPORTED;
    *(cuuint64_t *)value = graph_pool(device)->arena.reserved;
    return CUDA_SUCCESS;
}

/* No pool here can be shared. */
CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool,
                                CUmemPoolPtrExportData *data)
{
    ENTER(NEEDS_DRIVER);
    (void)address, (void)pool, (void)data;
    return CUDA_ERROR_INVALID_VALUE;
}

/* Without a pool, from that of the stream's device. */
static CUresult allocate(CUdeviceptr *address, size_t size, CUmemoryPool from, CUstream handle)
{
    struct stream *stream;
    struct block *block = NULL;
    if (!address)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_for_work(handle, &stream));
    if (stream->capture && stream->capture->is_invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    struct pool *pool = chosen_pool(stream->context->device);
    if (from)
        TRY(pool_find(from, &pool));
    if (size && stream->capture)
        return graph_allocate(stream->capture->graph, stream->context->device, size, address);
    if (size && pool->is_on_host)
        TRY(block_map_host(KIND_ASYNC, size, 0, &block));
    else if (size)
        TRY(block_allocate(&pool->arena, NULL, KIND_ASYNC, size, &block));
    *address = block ? block->range.start : 0;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return allocate(address, size, NULL, stream);
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t size, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return allocate(address, size, NULL, per_thread(stream));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return pool ? allocate(address, size, pool, stream) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                      CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return pool ? allocate(address, size, pool, per_thread(stream)) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult run_free(const struct work *work, struct context *context)
{
    (void)context;
    block_free_named(work->block);
    return CUDA_SUCCESS;
}

static CUresult free_in_order(CUdeviceptr address, CUstream handle)
{
    struct stream *stream;
    if (address && !block_at(address))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_for_work(handle, &stream));
    if (!address)
        return CUDA_SUCCESS;
    struct block *block = block_to_free(address);
    if (!block || !block_is_freeable(block) || (stream->capture && block->kind != KIND_ASYNC))
        return CUDA_ERROR_INVALID_VALUE;
    if (block->kind == KIND_MANAGED)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (stream->capture && stream->capture->is_invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    block->is_dying = true;
    return stream_submit(stream, (struct work){.run = run_free,
                                               .is_cleanup = true,
                                               .memory_node = {address, 0},
                                               .block = block_name(block)});
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return free_in_order(address, stream);
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return free_in_order(address, per_thread(stream));
}
