/* A child cloned with no exit signal gets SIGCHLD back when it calls exec. So a go-between that
 * never execs starts the program and waits for it. Both children borrow this thread's memory while
 * it is suspended, and make raw system calls only: another library may have wrapped the usual
 * functions. This file is built without sanitizers. */
#include "shim/system/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES ((size_t)64 << 10)
#define KERNEL_SIGNALS 64

/* glibc's other name for clone, which sanitizers leave alone. */
extern int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

struct launch {
    const struct spawn *spawn;
    char *stacks;
};

static void set_signal_mask(uint64_t mask, uint64_t *previous)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, previous, sizeof mask);
}

static int wait_for(int pid)
{
    int status = 0;
    if (pid < 0)
        return SPAWN_FAILED;
    while (syscall(SYS_wait4, pid, &status, __WALL, NULL) < 0)
        if (errno != EINTR)
            return SPAWN_FAILED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : SPAWN_FAILED;
}

static int become_program(void *argument)
{
    const struct spawn *spawn = argument;
    struct itimerval limit = {.it_value.tv_sec = spawn->time_limit_s}; /* survives the exec */
    syscall(SYS_setitimer, ITIMER_REAL, &limit, NULL);
    syscall(SYS_dup3, spawn->input, STDIN_FILENO, 0);
    syscall(SYS_dup3, spawn->output, STDOUT_FILENO, 0);
    syscall(SYS_dup3, spawn->output, STDERR_FILENO, 0);
    syscall(SYS_fcntl, spawn->output, F_SETFD, 0); /* if it is one of those two, dup3 refused */
    set_signal_mask((uint64_t)1 << (SIGPIPE - 1) | (uint64_t)1 << (SIGXFSZ - 1), NULL);
    syscall(SYS_execve, spawn->arguments[0], spawn->arguments, spawn->environment);
    return SPAWN_FAILED;
}

static int go_between(void *argument)
{
    const struct launch *launch = argument;
    const uint64_t default_action[4] = {0};
    for (int number = 1; number <= KERNEL_SIGNALS; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    return wait_for(__clone(become_program, launch->stacks + STACK_BYTES,
                            CLONE_VM | CLONE_VFORK | SIGCHLD, (void *)launch->spawn));
}

int spawn_and_wait(const struct spawn *spawn)
{
    struct launch launch = {spawn, mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)};
    if (launch.stacks == MAP_FAILED)
        return SPAWN_FAILED;
    uint64_t mask = 0;
    set_signal_mask(UINT64_MAX, &mask);
    int status = wait_for(
        __clone(go_between, launch.stacks + 2 * STACK_BYTES, CLONE_VM | CLONE_VFORK, &launch));
    set_signal_mask(mask, NULL);
    munmap(launch.stacks, 2 * STACK_BYTES);
    return status;
}
