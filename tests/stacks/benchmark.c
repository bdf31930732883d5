/* Times stack_walk 15 frames deep, as the number of callsites visited grows. The time of the
 * same calls without a capture is taken off. */
#include <stdio.h>
#include <time.h>

#include "tracker/stacks/stack_walk.h"

enum { CALLS = 1000000, REPEATS = 5, LEVELS = 5, BRANCHES = 10 };

static bool capturing;
static struct stack *volatile latest;

__attribute__((noinline)) static void hook(void)
{
    if (capturing)
        latest = stack_walk(STACK_ORIGIN());
}

/* Stands for the runtime's frames, which all callsites share. */
__attribute__((noinline)) static void runtime(unsigned levels)
{
    if (levels > 1)
        runtime(levels - 1);
    else
        hook();
    __asm__ volatile("");
}

/* The distinct statements keep the compiler from merging the calls. */
#define BRANCH(digit)                                                                              \
    case digit:                                                                                    \
        __asm__ volatile("" : : "i"(digit));                                                       \
        program(site / BRANCHES, levels - 1);                                                      \
        __asm__ volatile("" : : "i"(digit));                                                       \
        break

__attribute__((noinline)) static void program(unsigned site, unsigned levels)
{
    if (levels == 0) {
        runtime(5);
        return;
    }
    switch (site % BRANCHES) {
        BRANCH(0);
        BRANCH(1);
        BRANCH(2);
        BRANCH(3);
        BRANCH(4);
        BRANCH(5);
        BRANCH(6);
        BRANCH(7);
        BRANCH(8);
        BRANCH(9);
    }
}

__attribute__((noinline)) static double best_nanoseconds(unsigned sites, bool at_random)
{
    double best = 1e9;
    for (unsigned repeat = 0; repeat < REPEATS; repeat++) {
        struct timespec start, end;
        uint64_t random = 1;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (unsigned i = 0; i < CALLS; i++) {
            random = random * 6364136223846793005 + 1442695040888963407;
            program((at_random ? (unsigned)(random >> 32) : i) % sites, LEVELS);
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
        double each =
            ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
            CALLS;
        best = each < best ? each : best;
    }
    return best;
}

int main(void)
{
    static const struct {
        unsigned sites;
        bool at_random;
    } cases[] = {{1, false}, {48, false}, {48, true}, {1000, true}, {100000, true}};
    stacks_init(64);
    printf("callsites  order   frames  ns a capture\n");
    for (volatile size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        capturing = false;
        double bare = best_nanoseconds(cases[i].sites, cases[i].at_random);
        capturing = true;
        double cost = best_nanoseconds(cases[i].sites, cases[i].at_random) - bare;
        printf("%9u  %-6s  %6u  %12.1f\n", cases[i].sites, cases[i].at_random ? "random" : "cyclic",
               latest->native_count, cost);
    }
    return 0;
}
