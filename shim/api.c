/* cupool.h. */
#define CUPOOL_API __attribute__((visibility("default")))
#include "shim/include/cupool.h"

#include "shim/memory/check.h"
#include "shim/memory/eviction.h"
#include "shim/memory/places.h"
#include "shim/output/identity.h"
#include "shim/output/recorder.h"
#include "shim/session.h"

#include <string.h>

static bool is_place(int device)
{
    return device >= CUPOOL_HOST && device < MAX_DEVICES;
}

static bool selects(int device, const struct place *place)
{
    return device == CUPOOL_ALL ||
           place == (device == CUPOOL_HOST ? &ledger.host : &ledger.devices[device]);
}

const char *cupool_version(void)
{
    return CUPOOL_VERSION;
}

int cupool_trim(int device)
{
    ENTER_HOOK();
    if (!is_place(device))
        return EINVAL;
    if (call.active) {
        flush_begin(device);
        flush_end();
    }
    return 0;
}

/* A share of a device that is not open yet is not known yet. */
static uint64_t limit_of(const struct place *place)
{
    if (place->known || place->limit_chosen)
        return place->limit_bytes;
    struct size_option limit = session.options.limit;
    return place != &ledger.host && limit.form == SIZE_BYTES ? limit.bytes : NO_LIMIT;
}

static struct cupool_stats read_stats(int device)
{
    struct account account = ledger.total;
    uint64_t limit = NO_LIMIT;
    if (device == CUPOOL_ALL) {
        account.hits = ledger.host.account.hits;
        account.misses = ledger.host.account.misses;
        for (int i = 0; i < MAX_DEVICES; i++) {
            account.hits += ledger.devices[i].account.hits;
            account.misses += ledger.devices[i].account.misses;
        }
    } else {
        const struct place *place = device == CUPOOL_HOST ? &ledger.host : &ledger.devices[device];
        account = place->account;
        limit = limit_of(place);
    }
    return (struct cupool_stats){.live_bytes = account.live_bytes,
                                 .live_blocks = account.live_blocks,
                                 .idle_bytes = account.idle_bytes,
                                 .idle_blocks = account.idle_blocks,
                                 .reserved_bytes = account.reserved_bytes,
                                 .peak_live_bytes = account.peak_live_bytes,
                                 .peak_reserved_bytes = account.peak_reserved_bytes,
                                 .limit_bytes = limit,
                                 .hits = account.hits,
                                 .misses = account.misses};
}

int cupool_get_stats(int device, struct cupool_stats *stats, size_t size)
{
    ENTER_HOOK();
    if (!is_place(device) || !stats)
        return EINVAL;
    if (!call.active)
        return ENOTSUP;
    ledger_lock();
    struct cupool_stats now = read_stats(device);
    ledger_unlock();
    memset(stats, 0, size);
    memcpy(stats, &now, size < sizeof now ? size : sizeof now);
    return 0;
}

int cupool_set_limit(int device, uint64_t bytes)
{
    ENTER_HOOK();
    if (!is_place(device) || device == CUPOOL_HOST)
        return EINVAL;
    if (!call.active)
        return ENOTSUP;
    ledger_lock();
    for (struct place *place = ledger.devices; place < ledger.devices + MAX_DEVICES; place++)
        if (selects(device, place)) {
            place->limit_bytes = bytes;
            place->limit_chosen = true;
        }
    ledger_unlock();
    return 0;
}

int cupool_set_max_cached(int device, uint64_t bytes)
{
    ENTER_HOOK();
    if (!is_place(device))
        return EINVAL;
    if (!call.active || !session.caching)
        return ENOTSUP;
    ledger_lock();
    for (int i = 0; i <= MAX_DEVICES; i++) {
        struct place *place = i < MAX_DEVICES ? &ledger.devices[i] : &ledger.host;
        if (selects(device, place)) {
            place->pool.limits.max_idle = bytes;
            place->max_cached_chosen = true;
        }
    }
    ledger_unlock();
    return 0;
}

int cupool_snapshot(const char *path)
{
    ENTER_HOOK();
    if (!call.active || !session.tracking)
        return ENOTSUP;
    if (session.state != SESSION_RUNNING)
        return ENODATA;
    return path || identity.capture_path ? recorder_save(path, "snapshot") : EINVAL;
}

const char *cupool_check(void)
{
    ENTER_HOOK();
    return call.active && session.state == SESSION_RUNNING ? ledger_check() : NULL;
}
