#include "shim/cuda/tensors.h"

#include "shim/cuda/devices.h"
#include "shim/output/recorder.h"

#include <stdlib.h>

#define KEY_BYTES (2 * sizeof(uint64_t))
#define BUCKETS_AT_ONCE 64

static struct tensor *table, *spare; /* a spare one's hh.next is the next */
static atomic_int framework_sources[OTHER_FRAMEWORK + 1];

int tensors_source_named(const char *pool)
{
    ledger_lock();
    int source = sources_open(pool);
    ledger_unlock();
    if (source < 0)
        recorder_add_notice("The blocks of pools after the first 15 are not tracked.");
    return source;
}

int tensors_source_of(enum framework framework)
{
    if (!framework_sources[framework])
        framework_sources[framework] =
            tensors_source_named(framework == PYTORCH_POOL ? "PyTorch" : "CuPy");
    return framework_sources[framework];
}

bool tensors_are_seen(enum framework framework)
{
    return framework_sources[framework] > 0;
}

static void end(int source, uint64_t address, uint64_t now)
{
    const uint64_t key[] = {address, (uint64_t)source};
    struct tensor *tensor;
    HASH_FIND(hh, table, key, KEY_BYTES, tensor);
    if (!tensor)
        return;
    site_prefetch(tensor->entry.site);
    site_prefetch_tables(tensor->entry.site);
    tracker_freed(&tensor->entry,
                  &(struct tracker_call){.address = address, .bytes = tensor->bytes, .now = now});
    HASH_DEL(table, tensor);
    tensor->hh.next = spare;
    spare = tensor;
}

static struct tensor *add(int source, uint64_t address, uint64_t bytes)
{
    struct tensor *tensor = spare ? spare : calloc(1, sizeof *tensor);
    if (!tensor)
        return NULL;
    spare = tensor->hh.next;
    *tensor = (struct tensor){.address = address, .source = (uint64_t)source, .bytes = bytes};
    HASH_ADD(hh, table, address, KEY_BYTES, tensor);
    if (tensor->hh.tbl)
        return tensor;
    free(tensor);
    return NULL;
}

/* PyTorch's own blocks are known by their stacks, which spares its many tensors this search. */
static enum memory_kind note_carved_block(int source, uint64_t address, int device)
{
    bool of_pytorch = source == framework_sources[PYTORCH_POOL];
    const struct block *block = of_pytorch ? NULL : ledger_find_around(address);
    block = block && block->state == BLOCK_LIVE ? block : NULL;
    struct site *carved = of_pytorch ? ledger_pytorch_site() : block ? block->entry.site : NULL;
    if (carved && carved->backs != source)
        tracker_note_carving(carved, (unsigned)source);
    return block ? block->kind : device < 0 ? KIND_PINNED : KIND_DEVICE;
}

void tensors_allocated(int source, struct stack *stack, uint64_t address, uint64_t bytes,
                       int device)
{
    if (source < 0 || !bytes || bytes > INT64_MAX || device >= MAX_DEVICES)
        return;
    struct tracker_call call = {stack, address, bytes, clock_now(), 0, 0, false};
    ledger_lock();
    site_prefetch(stack->sites);
    end(source, address, call.now);
    struct tensor *tensor = add(source, address, bytes);
    struct site_key key = {(uint8_t)source, (uint8_t)note_carved_block(source, address, device),
                           (int16_t)(device < 0 ? 0 : device)};
    if (stack->sites)
        site_prefetch_tables(stack->sites);
    if (tensor)
        tracker_allocated(&tensor->entry, &call, key, CACHE_BYPASSED);
    ledger_unlock();
    if (!tensor)
        recorder_note_lost_record();
}

void tensors_freed(int source, uint64_t address)
{
    uint64_t now = clock_now();
    ledger_lock();
    end(source, address, now);
    ledger_unlock();
}

bool tensors_visit_some(unsigned *cursor, void (*visit)(const struct tensor *, void *),
                        void *argument)
{
    const UT_hash_table *buckets = table ? table->hh.tbl : NULL;
    assert_held(LOCK_LEDGER);
    for (unsigned end = *cursor + BUCKETS_AT_ONCE; buckets && *cursor < buckets->num_buckets;
         ++*cursor) {
        if (*cursor == end)
            return true;
        for (const UT_hash_handle *each = buckets->buckets[*cursor].hh_head; each;
             each = each->hh_next)
            visit((const struct tensor *)each, argument);
    }
    return false;
}
