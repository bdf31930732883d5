#include "shim/memory/upkeep.h"

#include "shim/memory/eviction.h"
#include "shim/memory/places.h"
#include "shim/memory/waits.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/session.h"
#include "shim/system/clock.h"
#include "shim/system/process.h"
#include "shim/system/worker.h"

#include <string.h>

#define SHORTEST_TICK (2 * MILLISECOND)
#define LONGEST_TICK (250 * MILLISECOND)
#define TICKS_PER_DECAY 8
#define STOP_WAIT (2 * SECOND)

_Atomic uint64_t decay_horizon;

static void run(void);

static struct {
    struct worker worker;
    atomic_bool flush_requested, stopping, in_driver;
    bool nccl_seen;
} upkeep = {.worker = {.name = "cupool-upkeep", .run = run}};

static uint64_t tick_length(void)
{
    uint64_t tick = session.options.decay_ns / TICKS_PER_DECAY;
    if (tick < SHORTEST_TICK)
        return SHORTEST_TICK;
    return tick < LONGEST_TICK ? tick : LONGEST_TICK;
}

/* A block's time is up to a tick early, which the horizon allows for. */
static void advance_clock(void)
{
    uint64_t now = clock_now(), decay = session.options.decay_ns;
    ledger.coarse_now = now;
    if (decay != OPTION_NEVER && now > decay + tick_length())
        decay_horizon = now - decay - tick_length();
}

/* Between our look at an idle context and our free, a kernel can start that waits for a launch
 * which that free then stalls. NCCL's do, as may any that spans devices. */
static bool may_free_unasked(void)
{
    return !upkeep.nccl_seen && !ledger.several_devices && !upkeep.stopping;
}

/* Not by asking the loader, whose lock a fork would leave locked in the child. */
static bool finds_nccl(void)
{
    upkeep.nccl_seen = process_maps_file("/libnccl");
    return upkeep.nccl_seen;
}

/* With a hold, and with the lock, which it lets go meanwhile. */
static void decay(struct context *context)
{
    uint64_t *tally;
    bool looked_for_nccl = false;
    while (may_free_unasked() && context_is_calm(context) && eviction_due(context, &tally)) {
        ledger_unlock();
        bool safe = (looked_for_nccl || !finds_nccl()) && context_is_idle(context);
        looked_for_nccl = true;
        ledger_lock();
        struct block *block = safe ? eviction_due(context, &tally) : NULL;
        if (!block || !evict(block, tally))
            return;
    }
}

/* With a hold, and without the lock. */
static void tend(struct context *context)
{
    struct visit visit;
    if (!context_visit(context, &visit))
        return;
    place_sample(&ledger.devices[context->device]);
    ledger_lock();
    decay(context);
    ledger_unlock();
    context_leave(&visit);
}

static void tend_contexts(void)
{
    ledger_lock();
    for (struct context *context = all_contexts; context; context = context->next)
        if (context_is_calm(context) && context_hold(context)) {
            ledger_unlock();
            tend(context);
            ledger_lock();
            context_unhold(context);
        }
    ledger_unlock();
}

static void run(void)
{
    inside_hook = true;
    while (worker_sleep_until(&upkeep.worker, clock_monotonic() + tick_length())) {
        bool flush = atomic_exchange(&upkeep.flush_requested, false);
        advance_clock();
        upkeep.in_driver = true;
        if (upkeep.stopping)
            break;
        if (flush) {
            flush_begin(CUPOOL_ALL);
            flush_end();
        }
        tend_contexts();
        upkeep.in_driver = false;
        if (flush && session.tracking)
            recorder_save(NULL, "signal");
    }
    upkeep.in_driver = false;
    inside_hook = false; /* the last thread to end runs the exit handlers */
}

void upkeep_start(void)
{
    int error = worker_start(&upkeep.worker);
    if (error)
        log_line("cannot start a thread: %s; idle blocks do not decay", strerror(error));
}

void upkeep_stop(void)
{
    uint64_t deadline = clock_monotonic() + STOP_WAIT;
    upkeep.stopping = true;
    while (upkeep.in_driver && clock_monotonic() < deadline)
        clock_sleep(100 * MICROSECOND);
}

void upkeep_request_flush(void)
{
    upkeep.flush_requested = true;
    worker_wake(&upkeep.worker);
}
