/* Who held what at chosen moments: the highest of each step of time, and the start and the highest
 * of each open region. No site is visited at a moment. When a site next changes, it notes the level
 * that it had through the moments that it missed. The caller serialises, as for tracker.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tracker/schema.h"

#define MAX_REGIONS 32

struct moment_mark {
    uint64_t number, in_use;
};

struct region {
    struct moment_mark start, peak; /* a start numbered 0 marks a free slot */
    uint64_t began;
};

struct moments {
    uint64_t in_use; /* on devices: tensors, and the blocks that hold none */
    uint64_t count;
    uint64_t lowest_high; /* of the current step and the open regions */
    uint64_t step_end, step_ns;
    unsigned current, open_regions;
    struct moment_mark steps[IN_USE_STEPS];
    struct region regions[MAX_REGIONS];
};

extern struct moments *moments;

/* A site's live bytes at past moments; 0 where it has no span. */
struct levels {
    uint64_t seen; /* the last moment before its latest change */
    struct level_span {
        uint64_t after, until, bytes;
    } * spans;
    uint32_t count, capacity;
};

/* Takes a moment, and moves on to the step that holds `now`. */
void moments_advance(struct moments *which, uint64_t now);
void levels_record(struct levels *levels, uint64_t live_bytes);

/* Before a site's bytes in use change. A high is known for one only as it ends. */
static inline void moments_before_change(struct levels *levels, uint64_t live_bytes, uint64_t now,
                                         bool falling)
{
    if (now >= moments->step_end || (falling && moments->in_use > moments->lowest_high))
        moments_advance(moments, now);
    if (levels->seen != moments->count && live_bytes)
        levels_record(levels, live_bytes);
    levels->seen = moments->count;
}

uint64_t levels_at(const struct levels *levels, uint64_t live_bytes, uint64_t moment);

/* Returns its slot, or -1 if too many are open. */
int region_open(uint64_t now);
/* The region up to now. Its moments can be asked about until it is closed. */
struct region region_so_far(int slot, uint64_t now);
void region_close(int slot);
