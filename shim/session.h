/* The library's life in one process: its settings, its start at the first use of CUDA, forks, and
 * what every hook does on the way in and out. */
#pragma once

#include "shim/options/options.h"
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
    pid_t pid; /* that read the settings, or later that began */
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
    int saved_errno;
    bool active; /* false: only forward */
};

static inline struct call call_enter(const char *name, struct stack_origin origin)
{
    struct call call = {name, origin, errno, !inside_hook && session_is_on()};
    inside_hook |= call.active;
    return call;
}

static inline void call_leave(const struct call *call)
{
    if (call->active)
        inside_hook = false;
    errno = call->saved_errno;
}

/* Opens a hook: declares `call`, which is left when the hook returns. */
#define ENTER_HOOK()                                                                               \
    __attribute__((cleanup(call_leave))) const struct call call =                                  \
        call_enter(__func__, STACK_ORIGIN())

/* NULL unless tracking. Call with no lock held. */
static inline struct stack *call_stack(const struct call *call)
{
    return session.tracking ? stack_capture(call->origin) : NULL;
}
