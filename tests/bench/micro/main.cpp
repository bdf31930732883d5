// Runs the named workloads on one allocator, and prints a line "figure value" for each sample.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

#include <execinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

bool also_waiting;
static CUcontext context;

void enter_context()
{
    check(cuCtxSetCurrent(context));
}

__attribute__((noinline)) void at_depth(int depth, const std::function<void()> &work)
{
    void *frames[STACK_DEPTH];
    // The work adds a frame of its own.
    if (backtrace(frames, STACK_DEPTH) + 1 < depth)
        at_depth(depth, work);
    else
        work();
    asm volatile(""); // a tail call would take this frame away
}

void emit(const std::string &name, double value)
{
    std::printf("%s %.6g\n", name.c_str(), value);
    std::fflush(stdout);
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> workloads = {
        {"warm", warm_block},
        {"small", small_block},
        {"many_small", many_small},
        {"some_large", some_large},
        {"threads", eight_threads},
        {"miss", misses},
        {"wait", idle_wait},
        {"pinned", pinned_block},
        {"register", registered_range},
        {"scale", many_blocks},
        {"launch", launches},
        {"copy", small_copies},
        {"event", events},
        {"pageable", pageable_copies},
        {"some_pageable", some_pageable_copies},
        {"managed", managed_steps},
        {"ordered", ordered_steps},
    };
    CUdevice device;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    enter_context();

    // The allocator's own start-up belongs to no workload.
    reset_pool();
    release(allocate(KiB), KiB);

    for (int i = 1; i < argc; i++) {
        const std::string name = argv[i];
        if (name == "--peer") {
            also_waiting = true;
        } else if (workloads.contains(name)) {
            reset_pool();
            workloads.at(name)();
        } else {
            std::fprintf(stderr, "unknown workload: %s\n", argv[i]);
            return 2;
        }
    }
    // Leave without any pool's teardown or a report on 100,000 callsites: neither is measured.
    syscall(SYS_exit_group, 0);
}
