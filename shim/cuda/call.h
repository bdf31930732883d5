/* What every hook does on the way in and out, and how far the library has come in this process. */
#pragma once

#include "shim/options/settings.h"
#include "shim/system/clock.h"
#include "shim/system/witness.h"
#include "tracker/stacks/stack_walk.h"

#include <errno.h>

extern _Atomic enum session_state {
    SESSION_UNREAD,  /* a linked library's constructor can call a hook before ours has run */
    SESSION_OFF,     /* by choice, or in the forked child of a process that used CUDA */
    SESSION_WAITING, /* CUDA is not in use yet */
    SESSION_RUNNING,
} session_state;

extern atomic_bool exit_report_under_way;

/* Set while the thread runs the library's code. A hook that is called then, by a signal handler's
 * exit or by a library downstream, goes straight to the driver. */
extern _Thread_local bool inside_hook;

void session_read_settings(void);
void call_wait_for_report(void);

static inline bool session_is_on(void)
{
    if (atomic_load_explicit(&session_state, memory_order_acquire) == SESSION_UNREAD)
        session_read_settings();
    return atomic_load_explicit(&session_state, memory_order_acquire) != SESSION_OFF;
}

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
    else
        witness_forget();
}

static inline __attribute__((always_inline)) void call_leave(const struct call *call)
{
    if (call->active) {
        assert_no_lock();
        if (atomic_load_explicit(&exit_report_under_way, memory_order_relaxed))
            call_wait_for_report();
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

/* Whether the call may concern a block that the library knows. */
static inline bool call_has_blocks(const struct call *call)
{
    return call->active && session_state == SESSION_RUNNING;
}

static inline uint64_t now_if_tracking(void)
{
    return settings.tracking ? clock_now() : 0;
}

/* NULL unless tracking. */
static inline struct stack *call_stack(const struct call *call)
{
    assert_no_lock();
    return settings.tracking ? stack_walk(call->origin) : NULL;
}
