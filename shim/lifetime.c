/* The library's load, and the ways in which a process ends: exit, _exit and quick_exit. */
#include "shim/cuda/call.h"
#include "shim/cuda/ledger.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/system/dlsym.h"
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

static void save_last_capture(void)
{
    witness_forget();
    if (is_tracking_in(SESSION_RUNNING) && !(inside_hook && ledger_is_stuck()))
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
        save_last_capture();
        log_line("exit was called from a signal handler; `cupool report` reads the capture");
        return;
    }
    inside_hook = true;
    exit_report_under_way = true;
    bool leaked = recorder_finish();
    exit_report_under_way = false;
    /* A nested exit runs the remaining handlers and flushes stdio, which _exit would lose. */
    if (leaked && (status & 0xFF) == 0 && settings.options.leak_exit_code)
        exit(settings.options.leak_exit_code);
}

__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;
    next_exit = real_dlsym(RTLD_NEXT, "_exit");
    on_exit(after_destructors, NULL);
    at_quick_exit(save_last_capture);
    if (session_is_on())
        workers_watch_main_thread();
    errno = saved_errno;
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
