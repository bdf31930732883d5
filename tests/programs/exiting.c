/* Ways to end, and to do nothing. Each leaks 1 MiB. */
#include "tests/programs/kit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>

static atomic_bool destroyed;

static void destroy(void)
{
    destroyed = true;
}

/* Bare, the process is long gone by then. */
static void *fail_if_the_exit_is_slow(void *unused)
{
    while (!destroyed)
        usleep(1000);
    usleep(200000);
    abort();
    return unused;
}

static void ignore(int number)
{
    (void)number;
}

/* The argument is the status. */
static void with_a_running_thread(void)
{
    take(MiB);
    atexit(destroy);
    pthread_detach(in_thread(fail_if_the_exit_is_slow, NULL));
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
    printf("result");
    exit((int)strtol(scenario_arguments[0], NULL, 10));
}

static pthread_key_t slow_end;
static bool threads_end_slowly;

static void linger(void *unused)
{
    (void)unused;
    sleep(5);
}

/* Each of the library's threads names itself first. */
int pthread_setname_np(pthread_t thread, const char *name)
{
    (void)thread;
    return threads_end_slowly ? pthread_setspecific(slow_end, name) : 0;
}

/* As on a busy machine, where a thread that has returned is still listed for a while. */
__attribute__((constructor)) static void slow_down_ends_if_asked(void)
{
    threads_end_slowly = getenv("TEST_SLOW_ENDS") && pthread_key_create(&slow_end, linger) == 0;
}

static void with_one_thread(void)
{
    take(MiB);
}

static void stderr_closes_on_exec(void)
{
    take(MiB);
    fcntl(STDERR_FILENO, F_SETFD, FD_CLOEXEC);
    if (scenario_arguments[0])
        pthread_detach(in_thread(fail_if_the_exit_is_slow, NULL));
}

static void without_handlers(void)
{
    take(MiB);
    printf("never flushed");
    _exit(5);
}

static void reader_is_gone(void)
{
    int ends[2];
    take(MiB);
    signal(SIGPIPE, SIG_DFL);
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0 && close(ends[0]) == 0);
    pthread_detach(in_thread(fail_if_the_exit_is_slow, NULL));
    printf("unread");
}

static void restart(void)
{
    int left = (int)strtol(scenario_arguments[0], NULL, 10);
    char next[16];
    take((size_t)(left + 1) * MiB);
    snprintf(next, sizeof next, "%d", left - 1);
    if (left)
        execl("/proc/self/exe", "exiting", "restart", next, NULL);
}

static struct stat seen;

static void look(struct stat *status)
{
    CHECK(stat("capture.json", status) == 0);
}

static bool was_rewritten(void)
{
    struct stat now;
    look(&now);
    return now.st_ino != seen.st_ino || now.st_mtim.tv_nsec != seen.st_mtim.tv_nsec;
}

/* With OUTPUT=capture.json and a short INTERVAL. */
static void idle(void)
{
    take(MiB);
    usleep(300000);
    look(&seen);
    usleep(300000);
    CHECK(!was_rewritten());
    take(MiB);
    CHECK(eventually(was_rewritten));
    look(&seen);
    for (int i = 0; i < 100; i++)
        MUST(spin(NULL, 0));
    CHECK(eventually(was_rewritten));
}

const struct scenario SCENARIOS[] = {
    {"with_a_running_thread", with_a_running_thread},
    {"with_one_thread", with_one_thread},
    {"stderr_closes_on_exec", stderr_closes_on_exec},
    {"without_handlers", without_handlers},
    {"reader_is_gone", reader_is_gone},
    {"restart", restart},
    {"idle", idle},
    {NULL, NULL},
};
