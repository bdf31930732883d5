#include "shim/memory/check.h"

#include "shim/memory/contexts.h"
#include "shim/session.h"
#include "tracker/snapshot.h"

#include <stdlib.h>

struct sums {
    struct account account;
    uint64_t pooled_live_bytes, slack_bytes, charged_bytes;
};

/* Of one place, or of all if it is NULL. */
static struct sums sum_blocks(const struct place *place)
{
    struct sums sums = {0};
    for (const struct block *block = blocks_first(); block; block = blocks_next(block)) {
        if (place && place_of(block) != place)
            continue;
        sums.account.reserved_bytes += block_reserved_bytes(block);
        if (block->state == BLOCK_IDLE) {
            sums.account.idle_bytes += block_reserved_bytes(block);
            sums.account.idle_blocks++;
            continue;
        }
        sums.account.live_bytes += block->bytes;
        sums.account.live_blocks++;
        sums.charged_bytes += is_resident(block->kind) ? block->bytes : 0;
        if (block_has_node(block)) {
            sums.pooled_live_bytes += block->node.capacity;
            sums.slack_bytes += block->node.capacity - pool_driver_size(block->bytes);
        }
    }
    return sums;
}

static const char *check_account(const struct account *kept, const struct account *summed)
{
    if (kept->live_bytes != summed->live_bytes || kept->live_blocks != summed->live_blocks)
        return "an account's live figures are not those of its blocks";
    if (kept->idle_bytes != summed->idle_bytes || kept->idle_blocks != summed->idle_blocks)
        return "an account's idle figures are not those of its blocks";
    return kept->reserved_bytes == summed->reserved_bytes ? NULL : "the reserved bytes are wrong";
}

static const char *check_pool(const struct place *place)
{
    struct pool_cache **caches = calloc(contexts_count().live + 1, sizeof(struct pool_cache *));
    unsigned count = 0;
    if (!caches)
        return NULL;
    for (struct context *context = all_contexts; context; context = context->next)
        if (place == &ledger.host)
            caches[count++] = &context->pinned_cache;
        else if (place == &ledger.devices[context->device])
            caches[count++] = &context->device_cache;
    const char *problem = pool_check(&place->pool, caches, count);
    free(caches);
    return problem;
}

static const char *check_place(const struct place *place)
{
    struct sums sums = sum_blocks(place);
    if (sums.pooled_live_bytes != place->pool.live_bytes ||
        sums.slack_bytes != place->pool.slack_bytes)
        return "a pool's live figures are not those of its blocks";
    if (sums.charged_bytes != place->charged_bytes)
        return "the bytes charged against a limit are wrong";
    const char *problem = check_account(&place->account, &sums.account);
    return problem ? problem : check_pool(place);
}

static const char *check_all(void)
{
    struct sums sums = sum_blocks(NULL);
    const char *problem = check_account(&ledger.total, &sums.account);
    if (!problem)
        problem = check_place(&ledger.host);
    for (int device = 0; !problem && device < MAX_DEVICES; device++)
        if (ledger.devices[device].known)
            problem = check_place(&ledger.devices[device]);
    if (problem || !session.tracking)
        return problem;
    if (tracker_totals()->live_bytes != ledger.total.live_bytes)
        return "the tracker and the ledger disagree on the live bytes";
    return tracker_check();
}

const char *ledger_check(void)
{
    ledger_lock();
    while (ledger.evictions) /* a block that the upkeep thread is freeing is in no list */
        lock_pause(&ledger.lock);
    const char *problem = check_all();
    ledger_unlock();
    return problem;
}
