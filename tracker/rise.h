/* How a site's live bytes climbed since they were last zero: the evidence for growth. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RISE_WINDOWS 32
/* Most sites never climb this often, and so never pay for the windows. */
#define RISE_MIN_COUNT 4

struct rise_history {
    uint64_t last_call, last_ns;
    uint64_t held_ns; /* 0 while the site has live bytes */
    bool freed_at_exit;
    unsigned shift; /* a window is 1 << shift calls wide */
    uint64_t highs[RISE_WINDOWS];
    uint32_t counts[RISE_WINDOWS];
};

struct rise {
    uint64_t high, count, first_call, first_ns, driver_ns;
    struct rise_history *history; /* valid once count reaches RISE_MIN_COUNT */
};

struct rise_step {
    uint64_t live_before, live, call, now, driver_ns;
};

void rise_record_high(struct rise *rise, const struct rise_step *step);

static inline void rise_after_allocation(struct rise *rise, const struct rise_step *step)
{
    if (!step->live_before) {
        *rise = (struct rise){step->live, 1, step->call, step->now, step->driver_ns, rise->history};
        return;
    }
    rise->driver_ns += step->driver_ns;
    if (step->live > rise->high)
        rise_record_high(rise, step);
}

static inline bool rise_is_notable(const struct rise *rise)
{
    return rise->count >= RISE_MIN_COUNT && rise->history;
}
