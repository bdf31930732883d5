/* The lock, the way into every call, and the driver's life: cuInit, fork and exit. */
#include "tests/sim/call.h"
#include "tests/sim/context.h"
#include "tests/sim/queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

/* pthread_atfork with no owner: glibc drops a library's handlers while it exits, and another thread
 * may still fork then. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *library);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static _Atomic enum { LOADED, RUNNING, FORKED, SHUT_DOWN } phase;

void die(const char *problem, const char *detail)
{
    fprintf(stderr, "cusim: %s: %s\n", problem, detail);
    abort();
}

void *must_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        die("cannot go on", "out of host memory");
    return memory;
}

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The thread that held the lock, if any, does not exist in the child. */
static void after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    if (phase == RUNNING)
        phase = FORKED;
}

static void set_up(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);
    __register_atfork(NULL, NULL, after_fork, NULL);
    controls_load();
}

void call_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&lock);
    if (phase == RUNNING)
        queue_advance();
}

void call_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void call_sleep(uint64_t deadline)
{
    if (deadline == NEVER) {
        pthread_cond_wait(&changed, &lock);
    } else {
        struct timespec until = {(time_t)(deadline / NS_PER_SECOND),
                                 (long)(deadline % NS_PER_SECOND)};
        pthread_cond_timedwait(&changed, &lock, &until);
    }
}

void call_wake(void)
{
    pthread_cond_broadcast(&changed);
}

static CUresult admit(struct function *function, enum needs needs)
{
    TRY(controls_count(function));
    if (function->since > settings.version)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (needs >= NEEDS_INIT && phase != RUNNING)
        return phase == SHUT_DOWN ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_INITIALIZED;
    if (needs >= NEEDS_DRIVER && in_host_callback())
        return CUDA_ERROR_NOT_PERMITTED;
    return needs >= NEEDS_CONTEXT ? context_status(context_current()) : CUDA_SUCCESS;
}

struct call call_enter(struct function **cached, const char *name, enum needs needs)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    call_lock();
    if (!*cached)
        *cached = function_named(name);
    void (*before)(void) = (*cached)->before;
    if (before) {
        call_unlock();
        before();
        call_lock();
    }
    return (struct call){admit(*cached, needs), saved_errno, cancel_state};
}

void call_leave(const struct call *call)
{
    call_unlock();
    pthread_setcancelstate(call->cancel_state, NULL);
    errno = call->saved_errno;
}

/* Without the lock: a signal handler may have called exit while its thread held it. */
static void shut_down(void)
{
    if (atomic_exchange(&phase, SHUT_DOWN) == RUNNING)
        controls_write_counts();
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    if (phase == FORKED)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (phase == SHUT_DOWN)
        return CUDA_ERROR_DEINITIALIZED;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!settings.devices)
        return CUDA_ERROR_NO_DEVICE;
    if (phase == LOADED && atexit(shut_down) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    phase = RUNNING;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(NEEDS_NOTHING);
    if (!version)
        return CUDA_ERROR_INVALID_VALUE;
    *version = settings.version;
    return CUDA_SUCCESS;
}

bool driver_has_shut_down(void)
{
    return phase == SHUT_DOWN;
}
