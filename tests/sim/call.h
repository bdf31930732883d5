/* What every exported function does first: take the one lock, be counted, and perhaps be refused.
 * All of the simulator's state is under that lock, which only call_sleep and callbacks let go. */
#pragma once

#include "tests/sim/api.h"

#include <stdbool.h>
#include <stdint.h>

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)
#define GiB ((size_t)1 << 30)
#define NEVER UINT64_MAX

/* Each level includes those before it. */
enum needs {
    NEEDS_NOTHING,
    NEEDS_INIT,    /* cuInit has run in this process */
    NEEDS_DRIVER,  /* and the caller is not a host callback */
    NEEDS_CONTEXT, /* and the current context is alive and has not failed */
};

/* A fault to inject: `count` calls fail, once `skip` more have passed. */
struct fault {
    int skip, count;
    CUresult error;
};

struct function {
    const char *name;
    void (*address)(void);
    int since;              /* the CUDA version that brought it */
    _Atomic uint64_t calls; /* read without the lock at exit */
    struct fault fault;
    void (*before)(void);
};

struct call {
    CUresult refusal;
    int saved_errno, cancel_state;
};

#define TRY(expression)                                                                            \
    do {                                                                                           \
        CUresult tried = (expression);                                                             \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Holds the lock until the function returns. */
#define ENTER(needs)                                                                               \
    static struct function *this_function;                                                         \
    __attribute__((cleanup(call_leave))) struct call this_call =                                   \
        call_enter(&this_function, __func__, needs);                                               \
    TRY(this_call.refusal)

struct call call_enter(struct function **cached, const char *name, enum needs needs);
void call_leave(const struct call *call);
void call_lock(void);
void call_unlock(void);
/* Lets go of the lock until the deadline or a call_wake, whichever is first. */
void call_sleep(uint64_t deadline);
void call_wake(void);
uint64_t now_ns(void);
bool driver_has_shut_down(void);

/* Zeroed memory for the simulator's own records. */
void *must_allocate(size_t size);
__attribute__((noreturn)) void die(const char *problem, const char *detail);

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* lookup.c */
extern struct function functions[];
extern const size_t function_count;
struct function *function_named(const char *name);

/* controls.c */
struct settings {
    size_t memory;
    int devices, version;
};
extern struct settings settings;
void controls_load(void);
/* Counts a call, and returns the error to inject into it, if any. */
CUresult controls_count(struct function *function);
void controls_write_counts(void);
