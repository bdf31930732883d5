#include "shim/output/recorder.h"

#include "shim/options/settings.h"
#include "shim/output/command.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/output/trace.h"
#include "shim/system/clock.h"
#include "shim/system/files.h"
#include "shim/system/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_INTERVAL (20 * MILLISECOND)
#define SHORTEST_INTERVAL MILLISECOND
#define DYING_SAVE_WAIT (5 * SECOND)
#define DYING_REPORT_WAIT (65 * SECOND)
#define MAX_NOTICES 16

/* All that one capture is written from. */
struct moment {
    struct snapshot *snapshot;
    struct capture_figures figures;
    const char *notices[MAX_NOTICES + 1];
};

/* What changes if there is anything new to save. */
struct summary {
    struct totals totals;
    struct pool_totals pool;
    struct object_counts objects[OBJECT_TYPE_COUNT];
    uint64_t events[EVENT_TYPE_COUNT];
    const char *notices[MAX_NOTICES];
    uint64_t tensor_bytes, keepers_length;
};

static void refresh_periodically(struct worker *worker);

static struct {
    /* Held from taking a moment until it is saved, so that none replaces a later one. */
    struct lock lock;
    recorder_subject *subject;
    bool finished, warned;
    atomic_int exit_status;
    _Atomic(const char *) notices[MAX_NOTICES];
    _Atomic uint64_t first_allocation;
    atomic_bool dying, saved_last, reported;
    struct summary saved; /* of the capture in CUPOOL_OUTPUT */
    struct worker worker;
} recorder = {.lock.rank = LOCK_RECORDER,
              .exit_status = -1,
              .worker = {.name = "cupool-capture", .run = refresh_periodically}};

void recorder_add_notice(const char *notice)
{
    for (unsigned i = 0; i < MAX_NOTICES; i++) {
        const char *known = NULL;
        bool added = atomic_compare_exchange_strong(&recorder.notices[i], &known, notice);
        if (added && !settings.tracking)
            log_line("%s", notice);
        if (added || known == notice)
            return;
    }
}

void recorder_note_lost_record(void)
{
    if (settings.tracking)
        recorder_add_notice(
            "Some blocks are not tracked, or not to their end: host memory ran out, or "
            "their context ended while they were allocated.");
}

static void moment_free(struct moment *moment)
{
    if (!moment)
        return;
    snapshot_free(moment->snapshot);
    for (unsigned i = 0; i < HOLDINGS_COUNT; i++)
        free(moment->figures.holdings[i]);
    free(moment->figures.keepers);
    free(moment);
}

static struct moment *moment_take(const char *reason)
{
    struct moment *moment = calloc(1, sizeof *moment);
    if (!moment)
        return NULL;
    assert_held(LOCK_RECORDER);
    for (unsigned i = 0; i < MAX_NOTICES; i++)
        moment->notices[i] = recorder.notices[i];
    moment->figures.reason = reason;
    moment->figures.exit_status = recorder.exit_status;
    moment->figures.process = &identity.process;
    moment->figures.notices = moment->notices;
    moment->snapshot = recorder.subject(&moment->figures);
    trace_flush();
    if (moment->snapshot)
        return moment;
    moment_free(moment);
    return NULL;
}

static int moment_write(int fd, void *argument)
{
    const struct moment *moment = argument;
    return moment ? capture_write(fd, moment->snapshot, &moment->figures) : ENOMEM;
}

/* For the command alone. Returns a descriptor, or -1. */
static int moment_write_to_memory(struct moment *moment)
{
    int fd = file_keep_off_stdio(memfd_create("cupool-capture", MFD_CLOEXEC));
    if (fd < 0 || moment_write(fd, moment) == 0)
        return fd;
    close(fd);
    return -1;
}

/* Launches alone are news only once there are a quarter more of them. */
static struct summary summarise(const struct moment *moment)
{
    struct summary summary = {.totals = capture_totals(moment->snapshot, &moment->figures),
                              .pool = moment->figures.pool};
    uint64_t saved_calls = recorder.saved.totals.calls;
    if (summary.totals.calls - saved_calls <= saved_calls / 4)
        summary.totals.calls = saved_calls;
    for (unsigned i = DRIVER_SOURCE + 1; i < moment->snapshot->source_count; i++)
        summary.tensor_bytes += moment->snapshot->sources[i].live_bytes;
    summary.keepers_length = moment->figures.keepers ? strlen(moment->figures.keepers) : 0;
    memcpy(summary.objects, moment->figures.objects, sizeof summary.objects);
    memcpy(summary.events, moment->snapshot->event_totals, sizeof summary.events);
    memcpy(summary.notices, moment->notices, sizeof summary.notices);
    return summary;
}

static bool is_saved_already(const struct moment *moment)
{
    if (!moment || !identity.capture_path || access(identity.capture_path, F_OK) != 0)
        return false;
    struct summary summary = summarise(moment);
    return memcmp(&summary, &recorder.saved, sizeof summary) == 0;
}

/* Returns a descriptor of the capture, or -1 with errno set. */
static int moment_write_to_output(struct moment *moment)
{
    if (!identity.capture_path) {
        errno = ENOENT;
        return -1;
    }
    int fd = file_replace(identity.capture_path, moment_write, moment);
    if (fd >= 0)
        recorder.saved = summarise(moment);
    if (fd < 0 && !recorder.warned) {
        recorder.warned = true;
        log_line("cannot save the capture %s: %s; what is there, if anything, is an earlier one",
                 identity.capture_path, strerror(errno));
    }
    return fd;
}

static int save(const char *path, const char *reason, bool only_news)
{
    struct quiet quiet;
    int error = ECANCELED;
    quiet_begin(&quiet);
    lock_acquire(&recorder.lock);
    if (!recorder.finished) {
        struct moment *moment = moment_take(reason);
        error = 0;
        if (!only_news || !is_saved_already(moment)) {
            int fd =
                path ? file_replace(path, moment_write, moment) : moment_write_to_output(moment);
            error = fd < 0 ? errno : 0;
            if (fd >= 0)
                close(fd);
        }
        moment_free(moment);
    }
    lock_release(&recorder.lock);
    quiet_end(&quiet);
    return error;
}

int recorder_save(const char *path, const char *reason)
{
    return save(path, reason, false);
}

static void describe_totals(const struct moment *moment, const char *path, char *text, size_t size)
{
    if (!moment) {
        snprintf(text, size, "out of host memory: there is no report");
        return;
    }
    struct totals sums = capture_totals(moment->snapshot, &moment->figures);
    snprintf(text, size,
             "%" PRIu64 " allocations, %" PRIu64 " from the cache; %" PRIu64 " bytes in %" PRIu64
             " blocks not freed. No report%s: the cupool command is missing or failed. Capture: %s",
             sums.allocs, sums.hits, sums.leaked_bytes, sums.leaked_blocks,
             settings.options.leak_exit_code ? " and no leak check" : "", path ? path : "none");
}

static bool report(const struct moment *moment, int fd, const char *path,
                   const struct exit_statuses *statuses)
{
    static char fallback[1000]; /* the thread that exits may have a small stack */
    describe_totals(moment, path, fallback, sizeof fallback);
    if (fd >= 0 && statuses)
        command_become_explainer(fd, path, *statuses, fallback);
    enum explanation explanation = fd >= 0 ? command_explain_run(fd, path) : NOT_EXPLAINED;
    if (explanation == NOT_EXPLAINED)
        log_line("%s", fallback);
    return explanation == EXPLAINED_LEAKS;
}

/* With `statuses`, it may end the process. */
static bool finish(const char *reason, const struct exit_statuses *statuses)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    lock_acquire(&recorder.lock);
    bool first = !recorder.finished, leaked = false;
    struct moment *moment = first ? moment_take(reason) : NULL;
    int fd = first ? moment_write_to_output(moment) : -1;
    recorder.finished = true;
    recorder.saved_last = true;
    lock_release(&recorder.lock);
    if (first) {
        const char *path = fd >= 0 ? identity.capture_path : NULL;
        fd = fd >= 0 ? fd : moment_write_to_memory(moment);
        leaked = report(moment, fd, path, statuses);
        recorder.reported = true;
    }
    if (fd >= 0)
        close(fd);
    moment_free(moment);
    quiet_end(&quiet);
    return leaked;
}

/* A young job is saved more often than asked: never later than at twice its age. */
static uint64_t next_refresh(uint64_t last)
{
    uint64_t interval = settings.options.interval_ns, first = recorder.first_allocation;
    if (interval == OPTION_NEVER || (!identity.capture_path && !trace_is_on()))
        return UINT64_MAX;
    interval -= interval / 10; /* writing takes time too */
    uint64_t age = last > first + FIRST_INTERVAL ? last - first : FIRST_INTERVAL;
    if (first && age < interval)
        interval = age;
    return last + (interval > SHORTEST_INTERVAL ? interval : SHORTEST_INTERVAL);
}

static void refresh_periodically(struct worker *worker)
{
    uint64_t last = clock_monotonic();
    while (worker_sleep_until(worker, next_refresh(last))) {
        if (recorder.dying) {
            finish("_exit", NULL);
            return;
        }
        uint64_t now = clock_monotonic();
        if (now >= next_refresh(last)) {
            last = now;
            save(NULL, "interval", true);
        }
    }
}

void recorder_start(recorder_subject *subject)
{
    recorder.subject = subject;
    if (!settings.tracking)
        return;
    int error = worker_start(&recorder.worker);
    if (error)
        log_line("cannot start a thread: %s; the capture is saved only at exit", strerror(error));
}

void recorder_note_allocation(void)
{
    if (recorder.first_allocation || !recorder.worker.running ||
        settings.options.interval_ns == OPTION_NEVER ||
        atomic_exchange(&recorder.first_allocation, clock_monotonic()))
        return;
    recorder_save(NULL, "interval");
    worker_wake(&recorder.worker);
}

/* The thread may be stuck on a lock that the interrupted caller holds. */
bool recorder_finish_before_dying(void)
{
    uint64_t start = clock_monotonic();
    recorder.dying = true;
    worker_wake(&recorder.worker);
    while (recorder.worker.running && !recorder.reported &&
           clock_monotonic() - start < (recorder.saved_last ? DYING_REPORT_WAIT : DYING_SAVE_WAIT))
        clock_sleep(200 * MICROSECOND);
    return recorder.reported;
}

bool recorder_finish(struct exit_statuses statuses, bool by_exec)
{
    recorder.exit_status = statuses.clean;
    return finish("exit", by_exec ? &statuses : NULL);
}

bool recorder_explain_event(int event)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    lock_acquire(&recorder.lock);
    struct moment *moment = moment_take("event");
    lock_release(&recorder.lock);
    int fd = moment_write_to_memory(moment);
    bool explained = fd >= 0 && command_explain_event(fd, event) != NOT_EXPLAINED;
    if (fd >= 0)
        close(fd);
    moment_free(moment);
    quiet_end(&quiet);
    return explained;
}
