/* The floor of a site's live bytes: for each moment, the lowest that they have been since. It only
 * rises, so it is a staircase, and that is the evidence for growth. Time is the run's work, and a
 * level counts once some work has been done at it. */
#pragma once

#include "tracker/schema.h"

#define MAX_FLOOR_STEPS 16

struct floor {
    uint64_t changed_at, changed_ns; /* when the live bytes last changed */
    struct floor_step *steps;        /* `capacity` for the floor, then as many for `fallen` */
    uint8_t capacity, count;
    uint8_t fallen_count; /* the floor as it stood before its latest large fall */
    bool falling;
    struct floor_figures figures;
};

/* A copy that lies in `room`, and so never allocates. */
struct floor floor_copy(const struct floor *floor, struct floor_step room[2 * MAX_FLOOR_STEPS]);

void floor_settle(struct floor *floor, uint64_t level);

/* Before each change of the live bytes, which are `level`. */
static inline void floor_before_change(struct floor *floor, uint64_t level, uint64_t work,
                                       uint64_t now)
{
    if (work > floor->changed_at && (level || floor->count))
        floor_settle(floor, level);
    floor->changed_at = work;
    floor->changed_ns = now;
}
