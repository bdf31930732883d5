#include "shim/output/recorder.h"

#include "shim/memory/ledger.h"
#include "shim/memory/objects.h"
#include "shim/output/command.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/output/trace.h"
#include "shim/session.h"
#include "shim/system/clock.h"
#include "shim/system/files.h"
#include "shim/system/worker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_INTERVAL (20 * MILLISECOND)
#define SHORTEST_INTERVAL MILLISECOND
#define DYING_WAIT (5 * SECOND)
#define STUCK_LOCK_WAIT (200 * MILLISECOND)

/* One moment of the process. */
struct record {
    struct snapshot *snapshot;
    struct capture_figures figures;
    struct device_figures devices[MAX_DEVICES];
};

static void refresh_periodically(void);

static struct {
    struct lock
        lock; /* from taking a record until it is saved, so that none replaces a later one */
    bool finished, warned;
    _Atomic(const char *) notice;
    _Atomic uint64_t first_allocation;
    atomic_bool dying, saved_dying;
    struct worker worker;
} recorder = {.worker = {.name = "cupool-capture", .run = refresh_periodically}};

void recorder_set_notice(const char *notice)
{
    recorder.notice = notice;
}

void recorder_note_lost_record(void)
{
    recorder_set_notice("Some blocks are not tracked, or not to their end: host memory ran out, or "
                        "their context ended while they were allocated.");
}

static struct record *record_take(const char *reason)
{
    struct record *record = calloc(1, sizeof *record);
    if (!record)
        return NULL;
    record->figures = (struct capture_figures){
        .reason = reason, .process = &identity.process, .notice = recorder.notice};
    objects_count(record->figures.objects);
    ledger_lock();
    trace_flush();
    ledger_describe(&record->figures, record->devices);
    record->snapshot = snapshot_take(clock_now());
    ledger_unlock();
    if (record->snapshot)
        return record;
    free(record);
    return NULL;
}

static void record_free(struct record *record)
{
    if (record)
        free(record->snapshot);
    free(record);
}

static int record_write(int fd, void *argument)
{
    const struct record *record = argument;
    return record ? capture_write(fd, record->snapshot, &record->figures) : ENOMEM;
}

/* For the command alone. Returns a descriptor, or -1. */
static int record_write_to_memory(struct record *record)
{
    int fd = file_keep_off_stdio(memfd_create("cupool-capture", MFD_CLOEXEC));
    if (fd < 0 || record_write(fd, record) == 0)
        return fd;
    close(fd);
    return -1;
}

/* With the recorder's lock. Returns a descriptor of the capture, or -1 with errno set. */
static int record_write_to_output(struct record *record)
{
    if (!identity.capture_path) {
        errno = ENOENT;
        return -1;
    }
    int fd = file_replace(identity.capture_path, record_write, record);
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
        struct record *record = record_take(reason);
        int fd = path ? file_replace(path, record_write, record) : record_write_to_output(record);
        error = fd < 0 ? errno : 0;
        if (fd >= 0)
            close(fd);
        record_free(record);
    }
    lock_release(&recorder.lock);
    quiet_end(&quiet);
    return error;
}

/* A young job is saved more often than asked: never later than at twice its age. */
static uint64_t next_refresh(uint64_t last)
{
    uint64_t interval = session.options.interval_ns, first = recorder.first_allocation;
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

void recorder_start(void)
{
    if (!session.tracking || (!identity.capture_path && !session.tracing))
        return;
    int error = worker_start(&recorder.worker);
    if (error)
        log_line("cannot start a thread: %s; the capture is saved only at exit", strerror(error));
}

void recorder_note_allocation(void)
{
    if (recorder.first_allocation || !recorder.worker.running ||
        session.options.interval_ns == OPTION_NEVER ||
        atomic_exchange(&recorder.first_allocation, clock_monotonic()))
        return;
    recorder_save(NULL, "interval");
    worker_wake(&recorder.worker);
}

/* A signal handler's exit may have interrupted the lock's holder, which then never lets go. */
static bool ledger_is_stuck(void)
{
    uint64_t deadline = clock_monotonic() + STUCK_LOCK_WAIT;
    while (ledger.lock.held && clock_monotonic() < deadline)
        clock_sleep(10 * MICROSECOND);
    return clock_monotonic() >= deadline;
}

void recorder_save_before_dying(void)
{
    if (inside_hook && ledger_is_stuck())
        return;
    uint64_t deadline = clock_monotonic() + DYING_WAIT;
    recorder.dying = true;
    worker_wake(&recorder.worker);
    while (recorder.worker.running && !recorder.saved_dying && clock_monotonic() < deadline)
        clock_sleep(200 * MICROSECOND);
}

static void log_totals(const struct record *record, const char *path)
{
    if (!record) {
        log_line("out of host memory: there is no report");
        return;
    }
    struct capture_sums sums = capture_sum(record->snapshot);
    log_line("%" PRIu64 " allocations, %" PRIu64 " from the cache; %" PRIu64 " bytes in %" PRIu64
             " blocks not freed. No report%s: the cupool command is missing or failed. Capture: %s",
             sums.allocs, sums.hits, sums.leaked_bytes, sums.leaked_blocks,
             session.options.leak_exit_code ? " and no leak check" : "", path ? path : "none");
}

bool recorder_finish(void)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    lock_acquire(&recorder.lock);
    struct record *record = record_take("exit");
    int fd = record_write_to_output(record);
    recorder.finished = true;
    lock_release(&recorder.lock);

    const char *path = fd >= 0 ? identity.capture_path : NULL;
    if (fd < 0)
        fd = record_write_to_memory(record);
    enum explanation explanation = fd >= 0 ? command_explain_run(fd, path) : NOT_EXPLAINED;
    if (explanation == NOT_EXPLAINED)
        log_totals(record, path);
    if (fd >= 0)
        close(fd);
    record_free(record);
    quiet_end(&quiet);
    return explanation == EXPLAINED_LEAKS;
}

bool recorder_explain_event(int event)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    struct record *record = record_take("event");
    int fd = record_write_to_memory(record);
    bool explained = fd >= 0 && command_explain_event(fd, event) != NOT_EXPLAINED;
    if (fd >= 0)
        close(fd);
    record_free(record);
    quiet_end(&quiet);
    return explained;
}
