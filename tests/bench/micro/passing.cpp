// Calls that cupool only checks and passes on. Times are in microseconds for one call.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

#include <vector>

namespace
{

// A stream's queue fills up, and a call would then take as long as the GPU does.
template <typename Operation> void in_bursts(const std::string &name, Operation operation)
{
    constexpr int BURSTS = 400, BURST = 64;
    for (int repeat = -1; repeat < REPEATS; repeat++) {
        std::vector<double> times;
        for (int burst = 0; burst < BURSTS; burst++) {
            const double start = now_us();
            for (int i = 0; i < BURST; i++)
                operation();
            times.push_back((now_us() - start) / BURST);
            check(cuCtxSynchronize());
        }
        std::nth_element(times.begin(), times.begin() + BURSTS / 2, times.end());
        if (repeat >= 0)
            emit(name, times[BURSTS / 2]);
    }
}

} // namespace

void launches()
{
    CUmodule module;
    CUfunction kernel;
    check(cuModuleLoadData(
        &module,
        ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry empty() { ret; }"));
    check(cuModuleGetFunction(&kernel, module, "empty"));
    in_bursts("launch", [&] {
        check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    });
}

// Creating alone: the events are destroyed afterwards.
void events()
{
    std::vector<CUevent> made(1000);
    for (int repeat = -1; repeat < REPEATS; repeat++) {
        const double start = now_us();
        for (CUevent &event : made)
            check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
        if (repeat >= 0)
            emit("event", (now_us() - start) / double(made.size()));
        for (CUevent event : made)
            check(cuEventDestroy(event));
    }
}

// Among 1,000 live blocks, since each end of a copy is looked up.
void small_copies()
{
    constexpr size_t BYTES = 256;
    static char host[BYTES];
    std::vector<void *> blocks(1000);
    for (void *&block : blocks)
        block = allocate(4 * KiB);
    const auto to = CUdeviceptr(blocks[300]) + BYTES, from = CUdeviceptr(blocks[700]);
    in_bursts("copy_in", [&] { check(cuMemcpyHtoD(to, host, BYTES)); });
    in_bursts("copy_on_device", [&] { check(cuMemcpyDtoDAsync(to, from, BYTES, nullptr)); });
    in_bursts("memset", [&] { check(cuMemsetD8Async(to, 0, BYTES, nullptr)); });
    for (void *block : blocks)
        release(block, 4 * KiB);
}
