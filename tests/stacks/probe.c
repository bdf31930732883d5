/* A library for ctypes that takes stacks as a hook would, and shows their Python frames. */
#include <pthread.h>
#include <time.h>

#include "tracker/stacks/stack_walk.h"

void probe_init(unsigned depth)
{
    stacks_init(depth);
}

__attribute__((noinline)) uint32_t probe_capture(void)
{
    return stack_walk(STACK_ORIGIN())->id;
}

static void *capture_into(void *id)
{
    *(uint32_t *)id = probe_capture();
    return NULL;
}

uint32_t probe_capture_in_new_thread(void)
{
    uint32_t id = 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, capture_into, &id) == 0)
        pthread_join(thread, NULL);
    return id;
}

const struct stack *probe_stack(uint32_t id)
{
    return stacks_get(id);
}

const struct stack_frame *probe_frame(uint32_t id)
{
    return stacks_frame(id);
}

const char *probe_version(void)
{
    return stacks_python_version();
}

const char *probe_problem(void)
{
    return stacks_python_problem();
}

bool probe_finalizing(void)
{
    return stacks_python_finalizing();
}

void probe_modules_changed(void)
{
    stacks_modules_changed();
}

double probe_nanoseconds_per_capture(unsigned count)
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (unsigned i = 0; i < count; i++)
        probe_capture();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           count;
}
