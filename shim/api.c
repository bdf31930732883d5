/* cupool.h. */
#define CUPOOL_API __attribute__((visibility("default")))
#include "shim/include/cupool.h"

#include "shim/cuda/default_pools.h"
#include "shim/cuda/eviction.h"
#include "shim/cuda/session.h"
#include "shim/cuda/tensors.h"
#include "shim/cuda/why.h"
#include "shim/heap/check.h"
#include "shim/output/identity.h"
#include "shim/output/recorder.h"

static bool is_valid(int device)
{
    return device >= CUPOOL_HOST && device < MAX_DEVICES;
}

const char *cupool_version(void)
{
    return CUPOOL_VERSION;
}

int cupool_trim(int device)
{
    ENTER_HOOK();
    if (!is_valid(device))
        return EINVAL;
    if (call.active) {
        flush_begin(device);
        flush_end();
    }
    return 0;
}

static struct cupool_stats read_stats(int device)
{
    const struct account *account = device == CUPOOL_ALL ? ledger_total()
                                    : device == CUPOOL_HOST
                                        ? host_account()
                                        : &device_heap(device, HEAP_DEVICE)->account;
    return (struct cupool_stats){.live_bytes = account->live_bytes,
                                 .live_blocks = account->live_blocks,
                                 .idle_bytes = account->pool.idle_bytes,
                                 .idle_blocks = account->pool.idle_blocks,
                                 .reserved_bytes = account->reserved_bytes,
                                 .peak_live_bytes = account->peak_live_bytes,
                                 .peak_reserved_bytes = account->peak_reserved_bytes,
                                 .limit_bytes = device < 0 ? NO_LIMIT : device_limit(device),
                                 .hits = account->hits,
                                 .misses = account->misses};
}

int cupool_get_stats(int device, struct cupool_stats *stats, size_t size)
{
    ENTER_HOOK();
    if (!is_valid(device) || !stats)
        return EINVAL;
    if (!call.active)
        return ENOTSUP;
    ledger_lock();
    struct cupool_stats now = read_stats(device);
    ledger_unlock();
    uint64_t spare = default_pools_spare_bytes(device);
    now.idle_bytes += spare;
    now.reserved_bytes += spare;
    memset(stats, 0, size);
    memcpy(stats, &now, size < sizeof now ? size : sizeof now);
    return 0;
}

int cupool_set_limit(int device, uint64_t bytes)
{
    ENTER_HOOK();
    if (!is_valid(device) || device == CUPOOL_HOST)
        return EINVAL;
    if (!call.active)
        return ENOTSUP;
    ledger_lock();
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        if (device == ordinal || device == CUPOOL_ALL)
            device_set_limit(ordinal, bytes);
    ledger_unlock();
    return 0;
}

int cupool_set_max_cached(int device, uint64_t bytes)
{
    ENTER_HOOK();
    if (!is_valid(device))
        return EINVAL;
    if (!call.active || !settings.caching)
        return ENOTSUP;
    ledger_lock();
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        if (device == ordinal || device == CUPOOL_ALL)
            device_set_max_idle(ordinal, HEAP_DEVICE, bytes);
    if (device < 0)
        device_set_max_idle(0, HEAP_HOST, bytes);
    ledger_unlock();
    return 0;
}

int cupool_snapshot(const char *path)
{
    ENTER_HOOK();
    if (!call.active || !settings.tracking)
        return ENOTSUP;
    if (session_state != SESSION_RUNNING)
        return ENODATA;
    why_look_now();
    return path || identity.capture_path ? recorder_save(path, "snapshot") : EINVAL;
}

void cupool_track_alloc(const char *pool, uint64_t address, uint64_t bytes, int device)
{
    ENTER_HOOK();
    if (call.active && session_state != SESSION_RUNNING)
        session_open_device(device < 0 ? 0 : device);
    if (pool && *pool && tensors_are_tracked(&call))
        tensors_allocated(tensors_source_named(pool), call_stack(&call), address, bytes, device);
}

void cupool_track_free(const char *pool, uint64_t address)
{
    ENTER_HOOK();
    if (pool && *pool && tensors_are_tracked(&call))
        tensors_freed(tensors_source_named(pool), address);
}

static const char *check_ledger(void)
{
    uint64_t live_bytes = 0;
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        for (enum heap_role role = 0; role < (ordinal ? HEAP_HOST : HEAP_ROLE_COUNT); role++) {
            const struct heap *heap = device_heap(ordinal, role);
            const char *problem = heap->caches ? heap_check(heap, ledger_first()) : NULL;
            if (problem)
                return problem;
            live_bytes += heap->account.live_bytes;
        }
    if (live_bytes != ledger_total()->live_bytes ||
        (settings.tracking && live_bytes != sources_get(DRIVER_SOURCE)->live_bytes))
        return "the heaps, their total and the tracker disagree on the live bytes";
    return tracker_check();
}

const char *cupool_check(void)
{
    ENTER_HOOK();
    if (!call_has_blocks(&call))
        return NULL;
    ledger_lock();
    while (ledger_evictions()) /* a block that the upkeep thread is freeing is in no list */
        ledger_pause();
    const char *problem = check_ledger();
    ledger_unlock();
    return problem;
}
