#include "shim/session.h"

#include "shim/driver.h"
#include "shim/ending.h"
#include "shim/memory/places.h"
#include "shim/memory/registrations.h"
#include "shim/memory/upkeep.h"
#include "shim/memory/waits.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/output/trace.h"
#include "shim/system/clock.h"
#include "shim/system/files.h"
#include "shim/system/page_watch.h"
#include "shim/system/worker.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_COMPLAINTS 32

/* pthread_atfork, but with no owning library: its handlers would go with this library's
 * destructors, and another thread can still fork after those. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *owner);

struct session session;
_Thread_local bool inside_hook;

/* Held back until CUDA is used: every other process must stay silent. */
static char *complaints[MAX_COMPLAINTS];
static unsigned complaint_count;

static struct sigaction displaced_action;

static void keep_complaint(const char *problem, void *unused)
{
    (void)unused;
    if (complaint_count < MAX_COMPLAINTS && (complaints[complaint_count] = strdup(problem)))
        complaint_count++;
}

static void read_settings(void)
{
    options_read(&session.options, environ, keep_complaint, NULL);
    int mode = session.options.mode;
    session.caching = mode == MODE_FULL || mode == MODE_POOL;
    session.tracking = mode == MODE_FULL || mode == MODE_TRACK;
    session.pid = getpid();
    if (mode != MODE_OFF) {
        identity_note_start();
        log_note_start();
        stacks_init((unsigned)session.options.stack_depth);
    }
    session.state = mode == MODE_OFF ? SESSION_OFF : SESSION_WAITING;
}

__attribute__((noinline)) void session_read_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, read_settings);
    errno = saved_errno;
}

__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;
    ending_install();
    if (session_is_on())
        workers_watch_main_thread();
    errno = saved_errno;
}

/* The report makes the process outlive its driver by far longer than it would have. Threads that
 * are still at work must not be left to meet the driver's errors meanwhile. */
__attribute__((noinline)) void session_wait_for_report(void)
{
    while (session.reporting)
        clock_sleep(100 * MILLISECOND);
}

/* A child inherits these handlers, and with them locks that it must leave alone. */
static void prepare_for_fork(void)
{
    if (session.state != SESSION_OFF)
        stacks_before_fork();
}

static void resume_after_fork(void)
{
    if (session.state != SESSION_OFF) {
        page_watch_mark_all_stale();
        stacks_after_fork();
    }
}

/* The driver refuses every call in this child, and the blocks are the parent's to report. */
static void forget_in_child(void)
{
    session.state = SESSION_OFF;
    session.reporting = false;
    page_watch_forget_in_child();
}

static bool displaced_a_handler(void)
{
    return displaced_action.sa_handler != SIG_DFL && displaced_action.sa_handler != SIG_IGN;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    if (session.state == SESSION_RUNNING)
        upkeep_request_flush();
    errno = saved_errno;
    if (!displaced_a_handler())
        return;
    if (displaced_action.sa_flags & SA_SIGINFO)
        displaced_action.sa_sigaction(number, info, context);
    else
        displaced_action.sa_handler(number);
}

/* The program's own handler still runs, and still decides whether system calls are interrupted. */
static void take_signal(int number)
{
    struct sigaction action = {.sa_flags = SA_RESTART | SA_ONSTACK};
    if (sigaction(number, NULL, &displaced_action) == 0 && displaced_a_handler())
        action = displaced_action;
    action.sa_sigaction = on_signal;
    action.sa_flags |= SA_SIGINFO;
    if (sigaction(number, &action, NULL) != 0)
        log_line("CUPOOL_SIGNAL is ignored: %s", strerror(errno));
}

static void choose_free_mode(void)
{
    bool wanted = session.caching && session.options.free_mode == FREE_FENCE;
    session.fencing = wanted && driver_has_fence();
    if (wanted && !session.fencing)
        log_line("CUPOOL_FREE=fence needs a driver for CUDA 12.5 or later; frees wait instead");
}

static void begin(void)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    session.pid = getpid();
    __register_atfork(prepare_for_fork, resume_after_fork, forget_in_child, NULL);
    clock_start();
    identity_settle();
    for (unsigned i = 0; i < complaint_count; i++)
        log_line("ignoring %s", complaints[i]);
    choose_free_mode();
    waits_start();
    places_open_host();
    registrations_start();
    trace_start();
    recorder_start();
    upkeep_start();
    ending_watch_for_exit();
    session.state = SESSION_RUNNING;
    if (session.options.signal)
        take_signal(session.options.signal);
    quiet_end(&quiet);
}

void session_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, begin);
}
