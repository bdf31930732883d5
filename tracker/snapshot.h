/* A copy of everything tracked, so that the capture can be written with no lock held. */
#pragma once

#include "tracker/events.h"
#include "tracker/sites.h"
#include "tracker/timeline.h"

struct tracker_totals {
    uint64_t live_bytes, peak_live_bytes, peak_ns;
    uint64_t peaks; /* how many new peaks there have been */
    bool exiting;
    struct timeline timeline;
};

struct snapshot {
    uint64_t now, calls;
    struct tracker_totals totals;
    struct event_log events;
    uint32_t site_count;
    struct site sites[];
};

const struct tracker_totals *tracker_totals(void);

/* The caller serialises, as for tracker.h, and frees the result. NULL without memory. */
struct snapshot *snapshot_take(uint64_t now);
