#include "shim/cuda/session.h"

#include "shim/cuda/call.h"
#include "shim/cuda/frameworks.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/holdings.h"
#include "shim/cuda/kind_registered.h"
#include "shim/cuda/objects.h"
#include "shim/cuda/upkeep.h"
#include "shim/cuda/waits.h"
#include "shim/cuda/why.h"
#include "shim/output/identity.h"
#include "shim/output/job.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/system/files.h"
#include "shim/system/page_watch.h"
#include "tracker/remains.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* pthread_atfork, but with no owning library: its handlers would go with this library's
 * destructors, and another thread can still fork after those. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *owner);

static atomic_bool begun;

static void prepare_for_fork(void)
{
    int saved_errno = errno;
    stacks_before_fork();
    errno = saved_errno;
}

static void resume_after_fork(void)
{
    if (session_state == SESSION_RUNNING)
        page_watch_mark_all_stale();
    stacks_after_fork(false);
}

/* Once the parent has used CUDA, the driver refuses every call in a child, and the blocks are the
 * parent's to report. The child also inherits locks that it must leave alone. */
static void forget_in_child(void)
{
    stacks_after_fork(true);
    if (!begun)
        return;
    session_state = SESSION_OFF;
    exit_report_under_way = false;
    page_watch_forget_in_child();
    remains_forget();
}

void session_watch_forks(void)
{
    __register_atfork(prepare_for_fork, resume_after_fork, forget_in_child, NULL);
}

/* Registered after the driver's own exit handler, and so run before it. */
static void before_driver_shutdown(void)
{
    if (session_state != SESSION_RUNNING || identity.process.pid != getpid())
        return;
    witness_forget();
    upkeep_stop();
    if (!inside_hook)
        guard_check_at_exit();
    if (!inside_hook && settings.tracking) {
        holdings_update_the_end();
        ledger_lock();
        tracker_exiting();
        ledger_unlock();
    }
}

static struct snapshot *describe_process(struct capture_figures *figures)
{
    objects_count(figures->objects);
    holdings_describe(figures->holdings);
    figures->keepers = why_findings();
    figures->pools_off = frameworks_with_pool_off();
    ledger_lock();
    figures->pool = ledger_total()->pool;
    figures->peak_reserved_bytes = ledger_total()->peak_reserved_bytes;
    figures->device_count = devices_describe(figures->devices);
    ledger_unlock();
    return snapshot_take(ledger_lock, ledger_unlock, clock_now());
}

static void begin(void)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    begun = true;
    clock_start();
    identity_settle();
    for (char **complaint = settings.complaints; *complaint; complaint++)
        log_line("ignoring %s", *complaint);
    if (settings.options.guard != GUARD_OFF && !settings.guarding)
        log_line("ignoring CUPOOL_GUARD: it needs CUPOOL_MODE=full");
    bool in_job = settings.tracking && job_join();
    frameworks_start();
    waits_start();
    devices_open_host();
    registrations_start();
    ledger_start_trace();
    recorder_start(describe_process);
    if (in_job) /* what only this process knows, should it die at once */
        recorder_save(NULL, "interval");
    upkeep_start();
    atexit(before_driver_shutdown);
    session_state = SESSION_RUNNING;
    upkeep_take_signal();
    why_start();
    quiet_end(&quiet);
}

bool session_open_device(int ordinal)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!devices_open(ordinal))
        return false;
    pthread_once(&once, begin);
    return true;
}
