#include "shim/memory/places.h"

#include "shim/driver.h"
#include "shim/session.h"
#include "shim/system/process.h"

#include <string.h>

#define MAX_SAMPLE_TRIES 200

static struct pool_limits limits_for(bool host, uint64_t total)
{
    const struct options *options = &session.options;
    struct size_option cached = host ? options->max_cached_host : options->max_cached;
    return (struct pool_limits){
        .host = host,
        .total = total,
        .max_idle = session.caching ? options_bytes(cached, total, POOL_AUTO) : 0,
        .max_block = options_bytes(options->max_block, total, 0),
        .max_slack = options_bytes(options->max_slack, total, 0),
    };
}

/* What the program chose through cupool.h before it used CUDA outranks the environment. */
static void open_place(struct place *place, struct pool_limits limits, uint64_t limit_bytes)
{
    if (place->max_cached_chosen)
        limits.max_idle = place->pool.limits.max_idle;
    if (!place->limit_chosen)
        place->limit_bytes = limit_bytes;
    pool_init(&place->pool, limits);
    place->free_bytes = limits.total;
    place->known = true;
}

void places_open_host(void)
{
    struct pool_limits limits = limits_for(true, process_ram_bytes());
    ledger_lock();
    open_place(&ledger.host, limits, NO_LIMIT);
    ledger_unlock();
}

bool places_open_device(int device)
{
    if (device < 0 || device >= MAX_DEVICES)
        return false;
    struct place *place = &ledger.devices[device];
    ledger_lock();
    bool known = place->known;
    ledger_unlock();
    if (known)
        return true;

    size_t total;
    char name[sizeof place->name] = "";
    if (driver()->cuDeviceTotalMem_v2(&total, device) != CUDA_SUCCESS)
        return false;
    driver()->cuDeviceGetName(name, sizeof name - 1, device);
    session_begin();
    ledger_lock();
    if (!place->known) {
        memcpy(place->name, name, sizeof name);
        open_place(place, limits_for(false, total), options_bytes(session.options.limit, total, 0));
    }
    ledger_unlock();
    return true;
}

static void note_free_bytes(struct place *place, uint64_t free_bytes)
{
    const struct pool *pool = &place->pool;
    uint64_t explained = free_bytes + pool->live_bytes + pool->idle_bytes + place->unpooled_bytes;
    place->free_bytes = free_bytes;
    place->unexplained_bytes = pool->limits.total > explained ? pool->limits.total - explained : 0;
    place->taken_since_sample = 0;
    place_update_outside(place);
}

/* Returns with the lock. A block on its way back to the driver is neither idle nor free, so the
 * driver is asked again, for a while, until none was. */
static CUresult sample(struct place *place, size_t *free_bytes, size_t *total_bytes)
{
    for (int tries = 1;; tries++) {
        uint64_t returned_before = ledger.returned;
        CUresult result = driver()->cuMemGetInfo_v2(free_bytes, total_bytes);
        ledger_lock();
        if (result != CUDA_SUCCESS)
            return result;
        if (!ledger.evictions && ledger.returned == returned_before) {
            note_free_bytes(place, *free_bytes);
            return result;
        }
        if (tries == MAX_SAMPLE_TRIES)
            return result;
        lock_pause(&ledger.lock);
        ledger_unlock();
    }
}

void place_sample(struct place *place)
{
    size_t free_bytes, total_bytes;
    sample(place, &free_bytes, &total_bytes);
    ledger_unlock();
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

CUresult place_memory_info(struct place *place, size_t *free_bytes, size_t *total_bytes)
{
    size_t free_now = 0, total_now = 0;
    CUresult result = sample(place, &free_now, &total_now);
    uint64_t limit = place->limit_bytes, allowed = limit - smaller(limit, place->charged_bytes);
    /* Small idle blocks share the driver's chunks with live ones, and may give nothing back. */
    free_now += place->pool.idle_large_bytes;
    ledger_unlock();
    if (result == CUDA_SUCCESS && free_bytes)
        *free_bytes = smaller(smaller(free_now, allowed), total_now);
    if (result == CUDA_SUCCESS && total_bytes)
        *total_bytes = smaller(total_now, limit);
    return result;
}
