#include "shim/system/clock.h"

#include "shim/system/witness.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define CALIBRATION_NS (20 * MILLISECOND)
#define MAX_READING_TICKS 5000

struct run_clock run_clock;

uint64_t clock_monotonic(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void clock_sleep(uint64_t ns)
{
    struct timespec span = {(time_t)(ns / SECOND), (long)(ns % SECOND)};
    assert_may_block();
    syscall(SYS_nanosleep, &span, NULL);
}

static bool counter_is_steady(void)
{
#ifdef __x86_64__
    unsigned a, b, c, d;
    return __get_cpuid(0x80000007, &a, &b, &c, &d) && d & 1U << 8;
#else
    return false;
#endif
}

/* Both clocks at one moment. The tick is 0 if the thread was interrupted in between. */
static uint64_t read_both(uint64_t *tick)
{
#ifdef __x86_64__
    uint64_t before = __builtin_ia32_rdtsc(), ns = clock_monotonic();
    *tick = __builtin_ia32_rdtsc() - before < MAX_READING_TICKS ? before : 0;
    return ns;
#else
    *tick = 0;
    return clock_monotonic();
#endif
}

void clock_start(void)
{
    int tries = counter_is_steady() ? 10 : 0;
    run_clock.first_ns = clock_monotonic();
    while (tries-- && !run_clock.first_tick)
        run_clock.first_ns = read_both(&run_clock.first_tick);
}

__attribute__((noinline)) uint64_t clock_now_slowly(void)
{
    uint64_t tick, ns = read_both(&tick) - run_clock.first_ns;
    if (run_clock.first_tick && tick > run_clock.first_tick && ns > CALIBRATION_NS &&
        !run_clock.ns_per_tick)
        run_clock.ns_per_tick =
            (uint64_t)(((unsigned __int128)ns << 32) / (tick - run_clock.first_tick));
    return ns;
}
