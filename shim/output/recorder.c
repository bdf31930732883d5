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
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_INTERVAL (20 * MILLISECOND)
#define SHORTEST_INTERVAL MILLISECOND
#define DYING_WAIT (5 * SECOND)
#define MAX_NOTICES 16

/* All that one capture is written from. */
struct moment {
    struct snapshot *snapshot;
    struct capture_figures figures;
    const char *notices[MAX_NOTICES + 1];
};

static void refresh_periodically(void);

static struct {
    /* Held from taking a moment until it is saved, so that none replaces a later one. */
    struct lock lock;
    recorder_subject *subject;
    bool finished, warned;
    _Atomic(const char *) notices[MAX_NOTICES];
    _Atomic uint64_t first_allocation;
    atomic_bool dying, saved_dying;
    struct worker worker;
} recorder = {.lock.rank = LOCK_RECORDER,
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

static struct moment *moment_take(const char *reason)
{
    struct moment *moment = calloc(1, sizeof *moment);
    if (!moment)
        return NULL;
    assert_held(LOCK_RECORDER);
    for (unsigned i = 0; i < MAX_NOTICES; i++)
        moment->notices[i] = recorder.notices[i];
    moment->figures.reason = reason;
    moment->figures.process = &identity.process;
    moment->figures.notices = moment->notices;
    moment->snapshot = recorder.subject(&moment->figures);
    trace_flush();
    if (moment->snapshot)
        return moment;
    free(moment);
    return NULL;
}

static void moment_free(struct moment *moment)
{
    if (moment)
        snapshot_free(moment->snapshot);
    free(moment);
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

/* Returns a descriptor of the capture, or -1 with errno set. */
static int moment_write_to_output(struct moment *moment)
{
    if (!identity.capture_path) {
        errno = ENOENT;
        return -1;
    }
    int fd = file_replace(identity.capture_path, moment_write, moment);
    if (fd < 0 && !recorder.warned) {
        recorder.warned = true;
        log_line("cannot save the capture %s: %s; what is there, if anything, is an earlier one",
                 identity.capture_path, strerror(errno));
    }
    return fd;
}

int recorder_save(const char *path, const char *reason)
{
    struct quiet quiet;
    int error = ECANCELED;
    quiet_begin(&quiet);
    lock_acquire(&recorder.lock);
    if (!recorder.finished) {
        struct moment *moment = moment_take(reason);
        int fd = path ? file_replace(path, moment_write, moment) : moment_write_to_output(moment);
        error = fd < 0 ? errno : 0;
        if (fd >= 0)
            close(fd);
        moment_free(moment);
    }
    lock_release(&recorder.lock);
    quiet_end(&quiet);
    return error;
}

/* A young job is saved more often than asked: never later than at twice its age. */
static uint64_t next_refresh(uint64_t last)
{
    uint64_t interval = settings.options.interval_ns, first = recorder.first_allocation;
    if (interval == OPTION_NEVER)
        return UINT64_MAX;
    interval -= interval / 10; /* writing takes time too */
    uint64_t age = last > first + FIRST_INTERVAL ? last - first : FIRST_INTERVAL;
    if (first && age < interval)
        interval = age;
    return last + (interval > SHORTEST_INTERVAL ? interval : SHORTEST_INTERVAL);
}

static void refresh_periodically(void)
{
    uint64_t last = clock_monotonic();
    while (worker_sleep_until(&recorder.worker, next_refresh(last))) {
        if (recorder.dying) {
            recorder_save(NULL, "_exit");
            recorder.saved_dying = true;
            return;
        }
        uint64_t now = clock_monotonic();
        if (now >= next_refresh(last)) {
            last = now;
            recorder_save(NULL, "interval");
        }
    }
}

void recorder_start(recorder_subject *subject)
{
    recorder.subject = subject;
    if (!settings.tracking || (!identity.capture_path && !trace_is_on()))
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

void recorder_save_before_dying(void)
{
    uint64_t deadline = clock_monotonic() + DYING_WAIT;
    recorder.dying = true;
    worker_wake(&recorder.worker);
    while (recorder.worker.running && !recorder.saved_dying && clock_monotonic() < deadline)
        clock_sleep(200 * MICROSECOND);
}

static void log_totals(const struct moment *moment, const char *path)
{
    if (!moment) {
        log_line("out of host memory: there is no report");
        return;
    }
    struct totals sums = capture_totals(moment->snapshot, &moment->figures);
    log_line("%" PRIu64 " allocations, %" PRIu64 " from the cache; %" PRIu64 " bytes in %" PRIu64
             " blocks not freed. No report%s: the cupool command is missing or failed. Capture: %s",
             sums.allocs, sums.hits, sums.leaked_bytes, sums.leaked_blocks,
             settings.options.leak_exit_code ? " and no leak check" : "", path ? path : "none");
}

bool recorder_finish(void)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    lock_acquire(&recorder.lock);
    struct moment *moment = moment_take("exit");
    int fd = moment_write_to_output(moment);
    recorder.finished = true;
    lock_release(&recorder.lock);

    const char *path = fd >= 0 ? identity.capture_path : NULL;
    if (fd < 0)
        fd = moment_write_to_memory(moment);
    enum explanation explanation = fd >= 0 ? command_explain_run(fd, path) : NOT_EXPLAINED;
    if (explanation == NOT_EXPLAINED)
        log_totals(moment, path);
    if (fd >= 0)
        close(fd);
    moment_free(moment);
    quiet_end(&quiet);
    return explanation == EXPLAINED_LEAKS;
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
