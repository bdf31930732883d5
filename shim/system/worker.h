/* The library's own threads. They take no signal, and do not keep alive a process whose own
 * threads have all ended. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    const char *name;
    void (*run)(struct worker *worker);
    atomic_uint wakes;
    unsigned wakes_seen;
    atomic_bool running;
};

/* Call on the main thread, to learn of its pthread_exit. */
void workers_watch_main_thread(void);

int workers_count(void);

/* Returns 0 or an errno value. */
int worker_start(struct worker *worker);

/* Safe in a signal handler, but for errno. */
void worker_wake(struct worker *worker);

/* Sleeps until woken, or until clock_monotonic reaches `deadline`. False: the worker must return.
 */
bool worker_sleep_until(struct worker *worker, uint64_t deadline);

/* For a worker that sleeps by other means: check this every WORKER_POLL_MS. */
bool workers_are_alone(void);
#define WORKER_POLL_MS 250
