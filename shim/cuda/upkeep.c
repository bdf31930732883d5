#include "shim/cuda/upkeep.h"

#include "shim/cuda/eviction.h"
#include "shim/cuda/survey.h"
#include "shim/cuda/unknown_calls.h"
#include "shim/cuda/why.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/system/worker.h"

#include <signal.h>

#define SHORTEST_TICK (2 * MILLISECOND)
#define LONGEST_TICK (250 * MILLISECOND)
#define TICKS_PER_DECAY 8
#define STOP_WAIT (2 * SECOND)

static void run(struct worker *worker);

static struct {
    struct worker worker;
    atomic_bool flush_requested, stopping, survey_wanted, in_driver;
    struct sigaction displaced_action;
} upkeep = {.worker = {.name = "cupool-upkeep", .run = run}};

static uint64_t tick_length(void)
{
    uint64_t tick = settings.options.decay_ns / TICKS_PER_DECAY;
    if (tick < SHORTEST_TICK)
        return SHORTEST_TICK;
    return tick < LONGEST_TICK ? tick : LONGEST_TICK;
}

/* The time at which a block fell idle is up to a tick early, which is allowed for. What a signal's
 * flush could not free, since the GPU was busy, is due from then on. */
static void advance_clock(bool flush)
{
    static uint64_t flushed_at;
    uint64_t now = clock_now(), decay = settings.options.decay_ns;
    bool decays = decay != OPTION_NEVER && now > decay + tick_length();
    uint64_t decayed_until = decays ? now - decay - tick_length() : 0;
    flushed_at = flush ? now - 1 : flushed_at;
    eviction_set_clock(now, decayed_until > flushed_at ? decayed_until : flushed_at);
}

/* An older driver cannot say whether it is idle. The user asked, so the flush waits. */
static void flush_on_request(void)
{
    if (driver_has_fence()) {
        evict_all_if_idle();
    } else {
        flush_begin(CUPOOL_ALL);
        flush_end();
    }
}

static void run(struct worker *worker)
{
    inside_hook = true;
    while (worker_sleep_until(worker, clock_monotonic() + tick_length())) {
        bool flush = atomic_exchange(&upkeep.flush_requested, false);
        advance_clock(flush);
        upkeep.in_driver = true;
        if (upkeep.stopping) {
            if (atomic_exchange(&upkeep.survey_wanted, false))
                survey_devices(SURVEY_IF_LARGE);
            break;
        }
        if (flush)
            flush_on_request();
        unknown_calls_check_imports();
        survey_devices(flush ? SURVEY_ALL : SURVEY_QUICK);
        evict_due_if_idle();
        upkeep.in_driver = false;
        if (flush && settings.tracking) {
            why_look_soon();
            recorder_save(NULL, "signal");
        }
    }
    upkeep.in_driver = false;
    inside_hook = false; /* the last thread to end runs the exit handlers */
    /* If it ended now, exit_begin might find it half gone, and take it for the program's thread. */
    while (worker_sleep_until(worker, UINT64_MAX))
        continue;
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
    upkeep.survey_wanted = settings.tracking && !inside_hook;
    upkeep.stopping = true;
    worker_wake(&upkeep.worker);
    while ((upkeep.survey_wanted ? upkeep.worker.running : upkeep.in_driver) &&
           clock_monotonic() < deadline)
        clock_sleep(100 * MICROSECOND);
    upkeep.survey_wanted = false;
}

static bool displaced_a_handler(void)
{
    return upkeep.displaced_action.sa_handler != SIG_DFL &&
           upkeep.displaced_action.sa_handler != SIG_IGN;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    upkeep.flush_requested = true;
    worker_wake(&upkeep.worker);
    errno = saved_errno;
    if (!displaced_a_handler())
        return;
    if (upkeep.displaced_action.sa_flags & SA_SIGINFO)
        upkeep.displaced_action.sa_sigaction(number, info, context);
    else
        upkeep.displaced_action.sa_handler(number);
}

/* The program's own handler still runs, and still decides whether system calls are interrupted. */
void upkeep_take_signal(void)
{
    int number = settings.options.signal;
    if (!number)
        return;
    struct sigaction action = {.sa_flags = SA_RESTART | SA_ONSTACK};
    if (sigaction(number, NULL, &upkeep.displaced_action) == 0 && displaced_a_handler())
        action = upkeep.displaced_action;
    action.sa_sigaction = on_signal;
    action.sa_flags |= SA_SIGINFO;
    if (sigaction(number, &action, NULL) != 0)
        log_line("CUPOOL_SIGNAL is ignored: %s", strerror(errno));
}
