#include "tools/report/model/highs.h"

enum {
    GROWTH_MIN_HIGHS = 12,
    GROWTH_LATE_PARTS = 4,
    GROWTH_MIN_RISING_PARTS = 3,
    GROWTH_MIN_LATE_HIGHS = 6,
    PLATEAU_MIN_US = 1000000,
    PLATEAU_MIN_CLIMBS = 3, /* level for this many times as long as it climbed */
    BURST_MAX_US = 50000,
};
static const double GROWTH_MIN_RATIO = 1.15, BURST_MAX_CALLS_PER_HIGH = 1.5;

static bool keeps_rising(const struct rise *rise, uint64_t run_calls)
{
    double half = (double)run_calls / 2;
    uint64_t half_way_high = 0, late_highs = 0;
    unsigned rising_parts = 0;
    for (size_t i = 0; i < rise->highs.count; i++) {
        double middle = ((double)i + 0.5) * (double)rise->window_calls;
        if (middle < half) {
            half_way_high = rise->highs.items[i];
        } else if (rise->counts.items[i]) {
            double part = (middle - half) / half * GROWTH_LATE_PARTS;
            rising_parts |= 1U << (part < GROWTH_LATE_PARTS ? (int)part : GROWTH_LATE_PARTS - 1);
            late_highs += rise->counts.items[i];
        }
    }
    return __builtin_popcount(rising_parts) >= GROWTH_MIN_RISING_PARTS &&
           late_highs >= GROWTH_MIN_LATE_HIGHS &&
           (double)rise->highs.items[rise->highs.count - 1] >=
               GROWTH_MIN_RATIO * (double)half_way_high;
}

static double climb_us(const struct rise *rise)
{
    return (double)rise->last_us - (double)rise->first_us;
}

/* A server that loads its weights and then waits has made nearly all its calls while loading. */
static bool is_plateau(const struct rise *rise, uint64_t now_us)
{
    double level_us = (double)(rise->ended ? rise->held_us : now_us) - (double)rise->last_us;
    return level_us > PLATEAU_MIN_US && level_us > PLATEAU_MIN_CLIMBS * climb_us(rise);
}

/* Many blocks allocated in one go, with no work between them, and freed by the program itself. */
static bool is_burst(const struct rise *rise)
{
    double calls = (double)rise->last_call - (double)rise->first_call;
    return rise->ended && !rise->freed_at_exit &&
           calls < BURST_MAX_CALLS_PER_HIGH * (double)rise->count &&
           climb_us(rise) - (double)rise->driver_us < BURST_MAX_US;
}

bool highs_keep_coming(const struct rise *rise, const struct process *process)
{
    return rise->count >= GROWTH_MIN_HIGHS && process->totals.calls &&
           keeps_rising(rise, process->totals.calls) && !is_plateau(rise, process->elapsed_us) &&
           !is_burst(rise);
}
