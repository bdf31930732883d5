#include "tracker/timeline.h"

#include <stddef.h>

#define FIRST_STEP_NS 100000

static void double_steps(struct timeline *timeline)
{
    for (size_t i = 0; i <= timeline->current; i++)
        if (i % 2 == 0 || timeline->steps[i].live_bytes >= timeline->steps[i / 2].live_bytes)
            timeline->steps[i / 2] = timeline->steps[i];
    timeline->current /= 2;
    timeline->step_ns *= 2;
}

__attribute__((noinline)) void timeline_advance(struct timeline *timeline, uint64_t now)
{
    if (!timeline->step_ns)
        timeline->step_ns = FIRST_STEP_NS;
    while (now / timeline->step_ns >= TIMELINE_STEPS)
        double_steps(timeline);
    while (timeline->current < now / timeline->step_ns)
        timeline->steps[++timeline->current] = timeline->latest;
    timeline->step_end = (timeline->current + 1) * timeline->step_ns;
}
