#include "tracker/rise.h"
#include "tracker/store.h"

static void double_windows(struct rise_history *history)
{
    for (size_t i = 0; i < RISE_WINDOWS; i++) {
        bool merged = i < RISE_WINDOWS / 2;
        uint64_t early = merged ? history->highs[2 * i] : 0;
        uint64_t late = merged ? history->highs[2 * i + 1] : 0;
        history->highs[i] = early > late ? early : late;
        history->counts[i] = merged ? history->counts[2 * i] + history->counts[2 * i + 1] : 0;
    }
    history->shift++;
}

/* Windows with no new high stay zero; the capture's writer fills them in. */
static void mark(struct rise_history *history, uint64_t call, uint64_t high, uint32_t count)
{
    while (call >> history->shift >= RISE_WINDOWS)
        double_windows(history);
    history->highs[call >> history->shift] = high;
    history->counts[call >> history->shift] += count;
}

__attribute__((noinline)) void rise_record_high(struct rise *rise, const struct rise_step *step)
{
    if (rise->count + 1 == RISE_MIN_COUNT) {
        if (!rise->history)
            rise->history = store_take(sizeof *rise->history);
        if (!rise->history)
            return; /* the next high tries again */
        *rise->history = (struct rise_history){.last_call = rise->first_call};
        mark(rise->history, rise->first_call, rise->high, RISE_MIN_COUNT - 1);
    }
    rise->high = step->live;
    if (++rise->count < RISE_MIN_COUNT)
        return;
    struct rise_history *history = rise->history;
    if (step->call > history->last_call) /* racing threads can set the count of calls back */
        history->last_call = step->call;
    history->last_ns = step->now;
    mark(history, history->last_call, rise->high, 1);
}
