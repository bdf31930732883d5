/* What the process holds, and the lock that guards it: blocks, contexts, pools and the tracker.
 *
 * Lock order: the recorder's, then this one, then the page watch's. The table of objects has a lock
 * that nests with none. No driver call is made and no stack is taken under any of them.
 * Unless it says otherwise, a function in this folder needs this lock if it takes a block. */
#pragma once

#include "shim/memory/blocks.h"
#include "shim/system/lock.h"
#include "tracker/capture_writer.h"

#define MAX_DEVICES 128

struct account {
    uint64_t live_bytes, live_blocks, peak_live_bytes;
    uint64_t idle_bytes, idle_blocks;
    uint64_t reserved_bytes, peak_reserved_bytes;
    uint64_t hits, misses;
};

/* A device, or the host. */
struct place {
    struct account account;
    struct pool pool;
    uint64_t limit_bytes;
    uint64_t charged_bytes;  /* against the limit: live and resident, or being allocated */
    uint64_t unpooled_bytes; /* resident, but in no pool */
    /* Devices only. */
    bool known, limit_chosen, max_cached_chosen;
    uint64_t free_bytes, unexplained_bytes, first_unexplained_bytes, taken_since_sample;
    char name[64];
};

extern struct ledger {
    struct lock lock;
    unsigned holds;           /* threads in driver calls on the library's own account */
    unsigned stream_captures; /* open, or about to be */
    unsigned flushes;         /* threads that need every idle byte back */
    unsigned evictions;       /* blocks on their way back to the driver */
    atomic_bool several_devices;
    _Atomic uint64_t coarse_now; /* clock_now at the latest upkeep: when a block fell idle */
    _Atomic uint64_t returned;   /* counts idle blocks that the driver has back */
    struct account total;
    struct pool_figures figures;
    struct place host, devices[MAX_DEVICES];
} ledger;

static inline void ledger_lock(void)
{
    lock_acquire(&ledger.lock);
}

static inline void ledger_unlock(void)
{
    lock_release(&ledger.lock);
}

static inline struct place *place_of(const struct block *block)
{
    return block->on_host ? &ledger.host : &ledger.devices[block->device];
}

/* Managed memory moves, and may exceed the device. */
static inline bool is_resident(enum memory_kind kind)
{
    return kind != KIND_MANAGED;
}

/* The program's call, for the tracker and the trace. */
struct occasion {
    struct stack *stack;
    uint64_t now, driver_ns;
    const void *stream;
};

/* Lists a block that the driver made, and drops any record that had its address. The caller has put
 * its node in a pool. False without memory: the block must then be discarded. */
bool ledger_add(struct block *block);
/* Lists a block again after the driver refused to free it. */
bool ledger_list(struct block *block);

void ledger_hand_out(struct block *block, enum block_source source,
                     const struct occasion *occasion);
/* The program's free of a block that is kept. The caller has shelved it. */
void ledger_keep(struct block *block, const struct occasion *occasion);
/* The program's free of a block that the driver took back. Discards the record. */
void ledger_freed(struct block *block, const struct occasion *occasion);

/* An idle block leaves the cache, to be reused or evicted; or comes back. */
void ledger_leave_idle(struct block *block);
void ledger_enter_idle(struct block *block);

/* The memory of a live or idle block is gone with no free. Discards the record. */
void ledger_lost(struct block *block);
/* Ends the record of a block that is neither live nor idle. */
void ledger_discard(struct block *block);

void ledger_describe(struct capture_figures *figures, struct device_figures *devices);
