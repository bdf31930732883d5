#include "shim/system/exit.h"

#include "shim/system/process.h"
#include "shim/system/worker.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

extern void __cxa_finalize(void *library);
extern void __sanitizer_set_report_path(const char *path) __attribute__((weak));

/* Profilers and checkers come by one of these routes, and have their own plans for the exit. */
static bool has_another_tool(void)
{
    const char *preload = getenv("LD_PRELOAD");
    preload = preload ? preload + strspn(preload, " :") : "";
    const char *rest = preload + strcspn(preload, " :");
    return rest[strspn(rest, " :")] || getenv("CUDA_INJECTION64_PATH") ||
           __sanitizer_set_report_path;
}

/* A reader that is gone kills the process as it would have, but only after the work. */
bool exit_begin(sigset_t *mask)
{
    sigset_t signals;
    struct process_status status = process_status();
    bool by_exec = status.threads > 1 + workers_count() && !status.traced && !has_another_tool();
    if (by_exec)
        __cxa_finalize(NULL); /* the handlers that were registered before this library's */
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, mask);
    fcloseall(); /* in glibc, exit's own flush: the streams stay usable */
    sigpending(&signals);
    return by_exec && !sigismember(&signals, SIGPIPE);
}

void exit_end(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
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
    unshare(CLONE_FS); /* or another thread's pthread_create fails while the exec is under way */
    syscall(SYS_execve, arguments[0], arguments, environment);
}
