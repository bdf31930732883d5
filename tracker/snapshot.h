/* A copy of everything tracked at one moment, from which a capture is written with no lock held.
 * Sites are copied one at a time, so that the program never waits for all of them. One that is
 * about to change before its turn is preserved as it was. */
#pragma once

#include "tracker/events.h"
#include "tracker/sources.h"
#include "tracker/stack_copies.h"

struct snapshot {
    uint64_t now, calls, work;
    struct event_log events;
    uint64_t event_totals[EVENT_TYPE_COUNT];
    struct moments moments;
    struct stack_lists stacks;
    struct source sources[MAX_SOURCES];
    uint32_t source_count, site_count;
    struct site **sites;
};

/* `lock` and `unlock` are how the tracker's caller serialises it. Take one snapshot at a time.
 * NULL without memory. */
struct snapshot *snapshot_take(void (*lock)(void), void (*unlock)(void), uint64_t now);
void snapshot_free(struct snapshot *snapshot);

/* For the tracker, before it changes a site. */
void snapshot_preserve(struct site *site);
