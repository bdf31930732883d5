/* Live and idle bytes over the whole run, in a fixed number of steps that double in width. */
#pragma once

#include <stdint.h>

#define TIMELINE_STEPS 512

struct timeline_point {
    uint64_t live_bytes, idle_bytes;
};

struct timeline {
    uint64_t step_ns, step_end; /* of the current step */
    unsigned current;
    struct timeline_point latest;
    struct timeline_point steps[TIMELINE_STEPS];
};

/* Moves on to the step that holds `now`. */
void timeline_advance(struct timeline *timeline, uint64_t now);

static inline void timeline_record(struct timeline *timeline, uint64_t now,
                                   struct timeline_point point)
{
    if (now >= timeline->step_end)
        timeline_advance(timeline, now);
    timeline->latest = point;
    if (point.live_bytes >= timeline->steps[timeline->current].live_bytes)
        timeline->steps[timeline->current] = point;
}
