/* Processes of a job, which end in every way. Each scenario takes the ending and how many blocks
 * to keep. */
#include "tests/programs/kit.h"

#include <signal.h>
#include <sys/syscall.h>

static void end(const char *how)
{
    if (strcmp(how, "_exit") == 0)
        _exit(0);
    if (strcmp(how, "raw") == 0)
        syscall(SYS_exit_group, 0);
    if (strcmp(how, "fail") == 0)
        exit(5);
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "exec") == 0)
        execl("/proc/self/exe", "ending", "keep", "raw", "1", NULL);
    if (strcmp(how, "wait") == 0) {
        char ignored;
        puts("ready");
        fflush(stdout);
        CHECK(read(STDIN_FILENO, &ignored, 1) >= 0);
    }
}

static void keep(void)
{
    for (int i = 0; i < 1000; i++)
        cycle(4 * KiB);
    for (long i = strtol(scenario_arguments[1], NULL, 10); i > 0; i--)
        take(MiB + 1);
    end(scenario_arguments[0]);
}

static void grow(void)
{
    for (int i = 0; i < 40; i++) {
        take(2 * MiB);
        for (int j = 0; j < 5; j++)
            cycle(4 * KiB);
    }
    end(scenario_arguments[0]);
}

/* Each round makes a handle of three blocks, and reduces. With "read", it reads the sum. */
static void handles(void)
{
    float sum;
    for (int i = 0; i < 40; i++) {
        CUdeviceptr workspace = take(4 * MiB);
        take(KiB);
        take(KiB);
        MUST(spin(NULL, 0));
        MUST(spin(NULL, 0));
        if (strcmp(scenario_arguments[0], "read") == 0)
            MUST(i % 2 ? cuMemcpyDtoH(&sum, workspace, sizeof sum)
                       : cuMemcpy((CUdeviceptr)&sum, workspace, sizeof sum));
        else
            MUST(cuMemsetD8(workspace, 0, sizeof sum));
    }
}

static void free_twice(void)
{
    CHECK(cuMemFree(cycle(MiB)) != CUDA_SUCCESS);
    end(scenario_arguments[0]);
}

const struct scenario SCENARIOS[] = {
    {"keep", keep}, {"grow", grow}, {"handles", handles}, {"free_twice", free_twice}, {0}};
