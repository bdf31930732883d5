#include "shim/cuda/call.h"

#include "shim/output/identity.h"
#include "shim/output/log.h"

#include <pthread.h>

_Atomic enum session_state session_state;
atomic_bool exit_report_under_way;
_Thread_local bool inside_hook;

static void read_settings(void)
{
    settings_read();
    bool on = settings.options.mode != MODE_OFF;
    if (on) {
        identity_note_start();
        log_note_start();
        stacks_init((unsigned)settings.options.stack_depth);
    }
    session_state = on ? SESSION_WAITING : SESSION_OFF;
}

__attribute__((noinline)) void session_read_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, read_settings);
    errno = saved_errno;
}

/* The report makes the process outlive its driver by far longer than it would have. Threads that
 * are still at work must not be left to meet the driver's errors meanwhile. */
__attribute__((noinline)) void call_wait_for_report(void)
{
    while (exit_report_under_way)
        clock_sleep(100 * MILLISECOND);
}
