/* The library's life in one process: its settings, its start at the first use of CUDA, forks, and
 * what every hook does on the way in and out. */
#pragma once

#include "shim/options/options.h"
#include "shim/system/clock.h"
#include "tracker/stacks/stacks.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

enum session_state {
    SESSION_UNREAD,  /* a linked library's constructor can call a hook before ours has run */
    SESSION_OFF,     /* by choice, or in the forked child of a process that used CUDA */
    SESSION_WAITING, /* CUDA is not in use yet */
    SESSION_RUNNING,
};

extern struct session {
    _Atomic enum session_state state;
    bool caching, tracking, fencing, tracing, caching_registrations;
    atomic_bool reporting; /* the exit report is being made */
    pid_t pid;             /* that read the settings, or later that began */
    struct options options;
} session;

void session_read_settings(void);

/* Call with no lock held, once the process has a context or a block. */
void session_begin(void);

static inline bool session_is_on(void)
{
    if (atomic_load_explicit(&session.state, memory_order_acquire) == SESSION_UNREAD)
        session_read_settings();
    return atomic_load_explicit(&session.state, memory_order_acquire) != SESSION_OFF;
}

/* Set while the thread runs the library's code. A hook that is called then, by a signal handler's
 * exit or by a library downstream, goes straight to the driver. */
extern _Thread_local bool inside_hook;

struct call {
    const char *name;
    struct stack_origin origin;
    int *errno_address, saved_errno;
    bool active; /* false: only forward */
};

static inline __attribute__((always_inline)) void call_enter(struct call *call)
{
    call->errno_address = &errno;
    call->saved_errno = *call->errno_address;
    call->active = !inside_hook && session_is_on();
    if (call->active)
        inside_hook = true;
}

void session_wait_for_report(void);

static inline __attribute__((always_inline)) void call_leave(const struct call *call)
{
    if (call->active) {
        if (atomic_load_explicit(&session.reporting, memory_order_relaxed))
            session_wait_for_report();
        inside_hook = false;
    }
    *call->errno_address = call->saved_errno;
}

/* Opens a hook: declares `call`, which is left when the hook returns. */
#define ENTER_HOOK()                                                                               \
    __attribute__((cleanup(call_leave))) struct call call = {.name = __func__,                     \
                                                             .origin = STACK_ORIGIN()};            \
    call_enter(&call)

/* For the hooks that the cache serves, where the calls between the library's parts would show. */
#define HOT_HOOK __attribute__((flatten, hot))

static inline uint64_t now_if_tracking(void)
{
    return session.tracking ? clock_now() : 0;
}

/* NULL unless tracking. Call with no lock held. */
static inline struct stack *call_stack(const struct call *call)
{
    return session.tracking ? stack_capture(call->origin) : NULL;
}
