/* The library's load, and the ways in which a process ends: exit, _exit and quick_exit. */
#include "shim/cuda/call.h"
#include "shim/cuda/ledger.h"
#include "shim/cuda/session.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/system/dlsym.h"
#include "shim/system/exit.h"
#include "shim/system/process.h"
#include "shim/system/worker.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void (*next_exit)(int status);

/* A child of vfork or of a raw clone shares or copies this state without the fork handlers. */
static bool is_tracking_in(enum session_state state)
{
    return session_state == state && settings.tracking && identity.process.pid == getpid();
}

static void report_before_dying(void)
{
    witness_forget();
    if (is_tracking_in(SESSION_RUNNING) &&
        ((inside_hook && ledger_is_stuck()) || !recorder_finish_before_dying()))
        log_line("no report, as the process ended in the middle of a call; `cupool report` reads "
                 "the last capture");
}

static void report_unseen_use(void)
{
    if (!process_has_library("libcuda.so") || !process_maps_file("nvidia-uvm"))
        return;
    identity_settle();
    log_line("CUDA ran in this process, but cupool saw no context and no allocation, so it has "
             "nothing to report. A library loaded with RTLD_DEEPBIND or dlmopen gets past it.");
}

static void report_at_exit(int status)
{
    int wanted = settings.options.leak_exit_code;
    struct exit_statuses statuses = {status, status == 0 && wanted ? wanted : status};
    sigset_t mask;
    bool by_exec = exit_begin(&mask);
    inside_hook = true;
    exit_report_under_way = true;
    bool leaked = recorder_finish(statuses, by_exec);
    exit_report_under_way = false;
    exit_end(&mask);
    if (leaked && statuses.leaked != status)
        exit(statuses.leaked); /* a nested exit runs the remaining handlers */
}

/* Registered before the loader's own handler, and so run after every library's destructors. */
static void after_destructors(int status, void *unused)
{
    (void)unused;
    if (is_tracking_in(SESSION_WAITING))
        report_unseen_use();
    if (inside_hook) /* a signal handler called exit, and this thread may hold our locks */
        report_before_dying();
    else if (is_tracking_in(SESSION_RUNNING))
        report_at_exit(status & 0xFF);
}

__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;
    next_exit = real_dlsym(RTLD_NEXT, "_exit");
    on_exit(after_destructors, NULL);
    at_quick_exit(report_before_dying);
    if (session_is_on()) {
        session_watch_forks();
        workers_watch_main_thread();
    }
    errno = saved_errno;
}

__attribute__((visibility("default"))) void _exit(int status)
{
    report_before_dying();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"))) void _Exit(int status)
{
    _exit(status);
}
