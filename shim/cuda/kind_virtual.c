#include "shim/cuda/kind_virtual.h"

#include "shim/cuda/kind.h"
#include "shim/output/recorder.h"
#include "shim/system/clock.h"

#include <stdlib.h>
#include <utlist.h>

/* One reference to a block of virtual memory. */
struct mapping {
    uint64_t address, bytes; /* 0 for a handle's reference */
    uint64_t handle;
    struct block *ending; /* while taken: the block, if this was its last reference */
    struct mapping *next;
    UT_hash_handle hh;
};

static struct mapping *table; /* guarded by the ledger's lock */

static void adopt(struct block *block, struct request *request)
{
    (void)request;
    block->references = 1;
}

const struct kind virtual_kind = {.adopt = adopt};

static void add_reference(uint64_t handle)
{
    struct block *block = ledger_find(SPACE_HANDLE, handle);
    if (block)
        block->references++;
}

static struct mapping *find(uint64_t address)
{
    struct mapping *mapping;
    HASH_FIND(hh, table, &address, sizeof address, mapping);
    return mapping;
}

/* Takes the record over. An imported handle has no block, but its mapping keeps a run unbroken. */
static void attach(struct mapping *mapping)
{
    if (mapping->bytes && !find(mapping->address)) {
        HASH_ADD(hh, table, address, sizeof mapping->address, mapping);
        if (mapping->hh.tbl) {
            add_reference(mapping->handle);
            return;
        }
        recorder_note_lost_record();
    } else if (!mapping->bytes) {
        add_reference(mapping->handle);
    }
    free(mapping);
}

static void drop_reference(struct mapping *mapping)
{
    struct block *block = ledger_find(SPACE_HANDLE, mapping->handle);
    mapping->ending = block && --block->references == 0 ? block : NULL;
    if (mapping->ending)
        ledger_unlist(block);
}

static struct mapping *new_mapping(uint64_t address, uint64_t bytes, uint64_t handle)
{
    struct mapping *mapping = malloc(sizeof *mapping);
    if (mapping)
        *mapping = (struct mapping){.address = address, .bytes = bytes, .handle = handle};
    else
        recorder_note_lost_record();
    return mapping;
}

void mappings_visit(mapping_visitor *visit, void *argument)
{
    for (const struct mapping *mapping = table; mapping; mapping = mapping->hh.next) {
        const struct block *block = ledger_find(SPACE_HANDLE, mapping->handle);
        if (block)
            visit(mapping->address, mapping->bytes, block->entry.site->id, argument);
    }
}

void mappings_retained(uint64_t handle)
{
    ledger_lock();
    add_reference(handle);
    ledger_unlock();
}

void mappings_mapped(uint64_t address, uint64_t bytes, uint64_t handle)
{
    struct mapping *mapping = new_mapping(address, bytes, handle);
    if (!mapping)
        return;
    ledger_lock();
    attach(mapping);
    ledger_unlock();
}

struct mapping *mappings_take_handle(uint64_t handle)
{
    struct mapping *mapping = new_mapping(0, 0, handle);
    if (!mapping)
        return NULL;
    ledger_lock();
    drop_reference(mapping);
    ledger_unlock();
    return mapping;
}

static struct mapping *lowest_within(uint64_t address, uint64_t end)
{
    struct mapping *lowest = find(address);
    if (lowest)
        return lowest;
    for (struct mapping *mapping = table; mapping; mapping = mapping->hh.next)
        if (mapping->address > address && mapping->address < (lowest ? lowest->address : end))
            lowest = mapping;
    return lowest;
}

struct mapping *mappings_take_range(uint64_t address, uint64_t bytes)
{
    struct mapping *taken = NULL, *mapping;
    uint64_t end = address + bytes;
    ledger_lock();
    while (address < end && (mapping = lowest_within(address, end))) {
        address = mapping->address + mapping->bytes;
        HASH_DEL(table, mapping);
        drop_reference(mapping);
        LL_PREPEND(taken, mapping);
    }
    ledger_unlock();
    return taken;
}

/* The list runs backwards, so a block is listed again before its earlier references return. */
void mappings_settle(const struct call *call, struct mapping *taken, bool succeeded)
{
    if (!taken)
        return;
    struct call_record record = {.stack = call_stack(call), .now = clock_now()};
    struct mapping *mapping, *next;
    ledger_lock();
    LL_FOREACH_SAFE (taken, mapping, next) {
        if (mapping->ending && succeeded)
            ledger_freed(mapping->ending, &record);
        else if (mapping->ending)
            ledger_relist(mapping->ending, record.now);
        if (succeeded)
            free(mapping);
        else
            attach(mapping);
    }
    ledger_unlock();
}
