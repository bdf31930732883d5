#include "shim/ending.h"

#include "shim/driver.h"
#include "shim/memory/ledger.h"
#include "shim/memory/upkeep.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/session.h"
#include "shim/system/process.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void (*next_exit)(int status);

/* A child of vfork or of a raw clone shares or copies this state without the fork handlers. */
static bool is_tracking_in(enum session_state state)
{
    return session.state == state && session.tracking && session.pid == getpid();
}

static void save_last_capture(void)
{
    if (is_tracking_in(SESSION_RUNNING))
        recorder_save_before_dying();
}

static void report_unseen_use(void)
{
    if (!process_has_library("libcuda.so") || !process_maps_file("nvidia-uvm"))
        return;
    identity_settle();
    log_line("CUDA ran in this process, but cupool saw no context and no allocation, so it has "
             "nothing to report. A library loaded with RTLD_DEEPBIND or dlmopen gets past it.");
}

/* Registered before the loader's own handler, and so run after every library's destructors. */
static void after_destructors(int status, void *unused)
{
    (void)unused;
    if (is_tracking_in(SESSION_WAITING))
        report_unseen_use();
    if (!is_tracking_in(SESSION_RUNNING))
        return;
    if (inside_hook) { /* a signal handler called exit, and this thread may hold our locks */
        recorder_save_before_dying();
        log_line("exit was called from a signal handler; `cupool report` reads the capture");
        return;
    }
    inside_hook = true;
    session.reporting = true;
    bool leaked = recorder_finish();
    session.reporting = false;
    /* A nested exit runs the remaining handlers and flushes stdio, which _exit would lose. */
    if (leaked && (status & 0xFF) == 0 && session.options.leak_exit_code)
        exit(session.options.leak_exit_code);
}

static void before_driver_shutdown(void)
{
    if (session.state != SESSION_RUNNING || session.pid != getpid())
        return;
    upkeep_stop();
    if (!inside_hook) {
        ledger_lock();
        tracker_exiting();
        ledger_unlock();
    }
}

void ending_install(void)
{
    next_exit = real_dlsym(RTLD_NEXT, "_exit");
    on_exit(after_destructors, NULL);
}

void ending_watch_for_exit(void)
{
    atexit(before_driver_shutdown);
    at_quick_exit(save_last_capture);
}

__attribute__((visibility("default"))) void _exit(int status)
{
    save_last_capture();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"))) void _Exit(int status)
{
    _exit(status);
}
