/* Fills the cache of return addresses. The loader and libgcc are asked before the lock is taken,
 * since a library's constructor may come here while it holds theirs. */
#include "tracker/stacks/return_sites.h"

#include <pthread.h>
#include <stdlib.h>

#include "tracker/stacks/modules.h"
#include "tracker/stacks/records.h"

enum { FIRST_SLOTS = 1024, MAX_SLOTS = 2 * STACKS_MAX_FRAMES };

_Static_assert(sizeof(struct unwind_rule) == sizeof(uint64_t), "a rule is one atomic word");

struct site_cache *_Atomic return_sites_cache;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t newest_generation, site_count; /* under the lock */

#ifdef __x86_64__
/* Exported by libgcc_s, but declared in no installed header. */
struct fde_bases {
    void *text, *data, *function;
};
const uint8_t *find_fde(void *address, struct fde_bases *bases) __asm__("_Unwind_Find_FDE");

struct entry_header {
    uint32_t length; /* of what follows it; all ones in the 64-bit format */
    int32_t cie_distance;
};

static struct unwind_entry entry_at(const uint8_t *start, struct entry_header *header)
{
    memcpy(header, start, sizeof *header);
    bool usable = header->length != UINT32_MAX && header->length >= sizeof header->cie_distance;
    return (struct unwind_entry){start + sizeof *header,
                                 usable ? header->length - sizeof header->cie_distance : 0};
}

static struct unwind_rule rule_at(uintptr_t return_address)
{
    uintptr_t call = return_address - 1;
    struct fde_bases bases;
    const uint8_t *start = find_fde((void *)call, &bases);
    if (!start)
        return (struct unwind_rule){.kind = UNWIND_END};
    struct entry_header header;
    struct unwind_entry fde = entry_at(start, &header);
    if (fde.size == 0)
        return (struct unwind_rule){.kind = UNWIND_OTHER};
    struct unwind_entry cie = entry_at(start + sizeof header.length - header.cie_distance, &header);
    return unwind_rule_parse(cie, fde, call - (uintptr_t)bases.function);
}
#else
static struct unwind_rule rule_at(uintptr_t return_address)
{
    (void)return_address;
    return (struct unwind_rule){.kind = UNWIND_OTHER};
}
#endif

static bool is_current(struct site_slot *slot)
{
    return slot->stamp >> 32 == newest_generation;
}

/* False if the address was there already. */
static bool insert(struct site_cache *cache, uintptr_t address, uint64_t rule, uint64_t stamp)
{
    for (uint32_t at = return_sites_hash(address);; at++) {
        struct site_slot *slot = &cache->slots[at & cache->mask];
        if (!is_current(slot)) {
            atomic_store_explicit(&slot->stamp, 0, memory_order_relaxed);
            atomic_store_explicit(&slot->address, address, memory_order_release);
            atomic_store_explicit(&slot->rule, rule, memory_order_release);
            atomic_store_explicit(&slot->stamp, stamp, memory_order_release);
            return true;
        }
        if (slot->address == address)
            return false;
    }
}

static struct site_cache *cache_with_room(void)
{
    struct site_cache *old = return_sites_cache;
    uint32_t old_slots = old ? old->mask + 1 : 0;
    if (site_count < old_slots / 2)
        return old;
    if (old_slots == MAX_SLOTS)
        return NULL;

    uint32_t slots = old ? 2 * old_slots : FIRST_SLOTS;
    struct site_cache *cache = calloc(1, sizeof *cache + slots * sizeof cache->slots[0]);
    if (!cache)
        return NULL;
    cache->outgrown = old;
    cache->mask = slots - 1;
    for (uint32_t at = 0; at < old_slots; at++) {
        struct site_slot *slot = &old->slots[at];
        if (is_current(slot))
            insert(cache, slot->address, slot->rule, slot->stamp);
    }
    return_sites_cache = cache;
    return cache;
}

static void remember(uintptr_t address, uint32_t generation, struct return_site site)
{
    uint64_t rule;
    memcpy(&rule, &site.rule, sizeof rule);

    pthread_mutex_lock(&lock);
    if (generation > newest_generation) {
        newest_generation = generation;
        site_count = 0;
    }
    struct site_cache *cache = generation == newest_generation ? cache_with_room() : NULL;
    if (cache && insert(cache, address, rule, (uint64_t)generation << 32 | site.frame))
        site_count++;
    pthread_mutex_unlock(&lock);
}

struct return_site return_sites_resolve(uintptr_t address, uint32_t generation)
{
    /* A dlopen is not announced. It is noticed here, when new code first shows in a stack. */
    bool up_to_date = modules_generation() == generation;
    struct stack_frame frame = {0};
    if (!modules_locate(address, &frame))
        return (struct return_site){.frame = NO_FRAME};
    struct return_site site = {rule_at(address), records_frame(&frame), frame.module >= 0};
    if (up_to_date && site.lasting && site.frame != NO_FRAME)
        remember(address, generation, site);
    return site;
}
