/* The table of the process's blocks. Each step in a block's life goes through here, which keeps its
 * heap, the tracker and the trace in step.
 *
 * The ledger's lock also guards the heaps, the contexts and the tracker, so that a hit takes just
 * one. A function here needs it unless it says otherwise. */
#pragma once

#include "shim/cuda/zones.h"
#include "shim/heap/heap.h"
#include "tracker/events.h"
#include "tracker/tracker.h"

void ledger_lock(void);
/* Then does the system calls that were put off while the lock was held. */
void ledger_unlock(void);
/* Lets go of the lock for a moment. For `while (!condition) ledger_pause();` */
void ledger_pause(void);

/* Without the lock. */
void ledger_start_trace(void);
/* Without the lock: whether its holder seems to be gone, as after a signal handler's exit. */
bool ledger_is_stuck(void);

/* The parent of every heap's account. */
struct account *ledger_total(void);

struct block *ledger_find(enum address_space space, uint64_t address);
/* The block in which the driver would find the address; or NULL. */
struct block *ledger_find_around(uint64_t address);
/* Later ones follow by hh.next. */
struct block *ledger_first(void);

/* A block leaves the table before the driver frees it, since another thread may be given its
 * address at once. If the driver refuses, it is listed again, or else is lost. */
void ledger_unlist(struct block *block);
void ledger_relist(struct block *block, uint64_t now);

/* The program's call, for the tracker and the trace. */
struct call_record {
    struct stack *stack;
    uint64_t now, driver_ns;
    const void *stream;
};

/* Lists a block that its heap has just added. False without memory, and the record is then freed.
 */
bool ledger_add(struct block *block, enum cache_outcome outcome, const struct call_record *call);
/* A block that its heap has just taken from the cache. */
void ledger_reused(struct block *block, const struct call_record *call);
void ledger_trace_failure(const struct block *wanted, const void *stream);

/* The program's free. The last two free the record. */
void ledger_keep(struct block *block, uint64_t idle_since, const struct call_record *call);
void ledger_freed(struct block *block, const struct call_record *call);
/* The memory of a live or idle block is gone with no free. */
void ledger_lost(struct block *block, uint64_t now);

void ledger_begin_eviction(struct block *block);
void ledger_end_eviction(struct victim victim, bool gone, uint64_t now);
/* The site at which PyTorch's pool last grew; or NULL. */
struct site *ledger_pytorch_site(void);

/* Blocks on their way back to the driver. */
unsigned ledger_evictions(void);
/* Without the lock: rises whenever the driver gets an idle block back. */
uint64_t ledger_returns(void);
/* Without the lock: the same, for idle memory that is in no block. */
void ledger_note_return(void);

static inline struct event_block block_in_event(const struct block *block)
{
    return (struct event_block){block->entry.site, block_start(block), block_length(block), NULL};
}
