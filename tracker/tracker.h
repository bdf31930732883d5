/* Counts, histograms and misuse per callsite. The tracker has no lock of its own: but for
 * tracker_count_call, the caller serialises everything here. Times are nanoseconds into the run. */
#pragma once

#include "tracker/stacks/stacks.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum memory_kind {
    KIND_DEVICE,
    KIND_PINNED,
    KIND_REGISTERED,
    KIND_MANAGED,
    KIND_ASYNC,
    KIND_VIRTUAL,
    KIND_ARRAY,
    KIND_COUNT
};

extern const char *const KIND_NAMES[KIND_COUNT];

/* The tracker's part of a block's record. */
struct tracker_entry {
    struct site *site;
    uint64_t born;
};

/* One allocation or free. */
struct tracker_call {
    struct stack *stack;
    uint64_t address, bytes;
    uint64_t now;
    uint64_t driver_ns;  /* 0 if the call did not reach the driver */
    uint64_t idle_bytes; /* the process's, afterwards */
};

enum block_source { SOURCE_HIT, SOURCE_MISS, SOURCE_UNCACHEABLE };

void tracker_allocated(struct tracker_entry *entry, const struct tracker_call *call,
                       enum memory_kind kind, int device, enum block_source source);
/* Starts to fetch what tracker_freed will need, for a caller that has a wait to sit out. */
void tracker_expect_free(const struct tracker_entry *entry);
void tracker_freed(const struct tracker_entry *entry, const struct tracker_call *call);
/* The block went away with its context. */
void tracker_reclaimed(const struct tracker_entry *entry, const struct tracker_call *call);
/* Idle memory went back to the driver. */
void tracker_idle_changed(uint64_t now, uint64_t idle_bytes);
/* From now on a free is the doing of the process's exit. */
void tracker_exiting(void);

uint32_t tracker_site_id(const struct tracker_entry *entry);

/* The run's progress. Threads may lose a count, which costs less than a locked add per launch. */
extern _Atomic uint64_t tracker_calls;

static inline void tracker_count_call(void)
{
    uint64_t calls = atomic_load_explicit(&tracker_calls, memory_order_relaxed);
    atomic_store_explicit(&tracker_calls, calls + 1, memory_order_relaxed);
}

/* NULL if the sites add up to the totals; else the broken invariant. */
const char *tracker_check(void);
