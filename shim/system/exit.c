#include "shim/system/exit.h"

#include "shim/system/process.h"
#include "shim/system/worker.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static void (*last_function)(void);

/* A reader that is gone kills the process as it would have, but only after the work. */
static void flush_and_run(void)
{
    void (*last)(void) = last_function;
    sigset_t pipe_signal, before;
    if (!last)
        return;
    last_function = NULL;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    fcloseall(); /* in glibc, exit's own flush: the streams stay usable */
    last();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static ssize_t on_final_flush(void *cookie, const char *data, size_t size)
{
    (void)cookie, (void)data;
    flush_and_run();
    return (ssize_t)size;
}

/* The last thing that exit does is to flush stdio, so a stream with a byte in it gets that turn. */
void exit_run_last(void (*last)(void))
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_final_flush});
    last_function = last;
    if (!stream || fputc(0, stream) == EOF)
        flush_and_run();
}

/* Profilers and checkers come by one of these routes, and have their own plans for the exit. */
static bool has_another_tool(void)
{
    const char *preload = getenv("LD_PRELOAD");
    preload = preload ? preload + strspn(preload, " :") : "";
    const char *rest = preload + strcspn(preload, " :");
    return rest[strspn(rest, " :")] || getenv("CUDA_INJECTION64_PATH");
}

bool exit_should_exec(void)
{
    sigset_t pending;
    sigpending(&pending);
    struct process_status status = process_status();
    return status.threads > 1 + workers_count() && !status.traced &&
           !sigismember(&pending, SIGPIPE) && !has_another_tool();
}

void exit_into_shell(char *const *arguments, char *const *environment, int input, int output)
{
    if (access(arguments[0], X_OK) != 0)
        return;
    for (int timer = ITIMER_REAL; timer <= ITIMER_PROF; timer++) /* they survive an exec */
        setitimer(timer, &(struct itimerval){0}, NULL);
    dup2(input, STDIN_FILENO);
    dup2(output, STDERR_FILENO);
    fcntl(STDERR_FILENO, F_SETFD, 0);
    syscall(SYS_execve, arguments[0], arguments, environment);
}
