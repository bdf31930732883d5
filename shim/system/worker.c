#include "shim/system/worker.h"

#include "shim/system/clock.h"
#include "shim/system/process.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int worker_count;
static atomic_bool main_thread_ended;

static void note_main_thread_ended(void *unused)
{
    (void)unused;
    main_thread_ended = true;
}

void workers_watch_main_thread(void)
{
    pthread_key_t key;
    if (pthread_key_create(&key, note_main_thread_ended) == 0)
        pthread_setspecific(key, &main_thread_ended);
}

int workers_count(void)
{
    return worker_count;
}

bool workers_are_alone(void)
{
    if (!main_thread_ended)
        return false;
    int threads = process_threads_outliving_main();
    return threads >= 0 && threads <= worker_count;
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->name);
    worker->run(worker);
    worker->running = false;
    worker_count--;
    return NULL;
}

int worker_start(struct worker *worker)
{
    sigset_t all, previous;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    worker->running = true;
    int error = pthread_create(&thread, NULL, run_worker, worker);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        worker->running = false;
        return error;
    }
    worker_count++;
    pthread_detach(thread);
    return 0;
}

void worker_wake(struct worker *worker)
{
    worker->wakes++;
    syscall(SYS_futex, &worker->wakes, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

bool worker_sleep_until(struct worker *worker, uint64_t deadline)
{
    while (!workers_are_alone()) {
        uint64_t now = clock_monotonic();
        unsigned wakes = worker->wakes;
        if (wakes != worker->wakes_seen || now >= deadline) {
            worker->wakes_seen = wakes;
            return true;
        }
        uint64_t longest = WORKER_POLL_MS * MILLISECOND;
        struct timespec span = {0, (long)(deadline - now < longest ? deadline - now : longest)};
        syscall(SYS_futex, &worker->wakes, FUTEX_WAIT_PRIVATE, wakes, &span, NULL, 0);
    }
    return false;
}
