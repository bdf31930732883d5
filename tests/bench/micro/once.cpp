// What a program that allocates once still waits for. Times are in microseconds for one step.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

#include <cstring>
#include <sys/mman.h>
#include <vector>

namespace
{

// Each sample is the median of its steps, after `warm_up` of them. `prepare` is not timed.
void time_steps(
    const std::string &name, int warm_up, int steps, const std::function<void()> &step,
    const std::function<void()> &prepare = [] {})
{
    for (int repeat = -1; repeat < 3; repeat++) {
        std::vector<double> times;
        for (int i = 0; i < (repeat < 0 ? warm_up : steps); i++) {
            prepare();
            const double start = now_us();
            step();
            times.push_back(now_us() - start);
        }
        std::sort(times.begin(), times.end());
        if (repeat >= 0)
            emit(name, times[times.size() / 2]);
    }
}

std::string size_name(size_t bytes)
{
    return bytes < MiB ? std::to_string(bytes / KiB) + "K" : std::to_string(bytes / MiB) + "M";
}

void copy_sizes(const std::vector<size_t> &sizes)
{
    const size_t most = sizes.back();
    CUdeviceptr device;
    check(cuMemAlloc(&device, most));
    auto *host = static_cast<char *>(
        mmap(nullptr, most, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::memset(host, 1, most);
    for (const size_t bytes : sizes) {
        const int steps = int(std::clamp<size_t>(64 * MiB / bytes, 1, 15));
        const auto out = [&] { check(cuMemcpyDtoH(host, device, bytes)); };
        time_steps("to_gpu." + size_name(bytes), steps + 1, steps, [&] {
            check(cuMemcpyHtoD(device, host, bytes));
            check(cuCtxSynchronize());
        });
        time_steps("from_gpu." + size_name(bytes), 1, steps, out);
        if (bytes == 16 * MiB || bytes == 256 * MiB)
            time_steps("untouched." + size_name(bytes), 0, steps, out,
                       [&] { madvise(host, bytes, MADV_DONTNEED); });
    }
    munmap(host, most);
    check(cuMemFree(device));
}

// Adds 1 to a word in every 16 bytes, of 4 KiB for each block of threads.
void touch(CUdeviceptr address, size_t bytes)
{
    static const CUfunction kernel = [] {
        CUmodule module;
        CUfunction function;
        check(cuModuleLoadData(&module, R"(.version 7.0
            .target sm_70
            .address_size 64
            .visible .entry touch(.param .u64 start) {
                .reg .u64 at, offset;
                .reg .u32 block, thread, word;
                ld.param.u64 at, [start];
                mov.u32 block, %ctaid.x;
                mov.u32 thread, %tid.x;
                mad.lo.u32 thread, block, 256, thread;
                mul.wide.u32 offset, thread, 16;
                add.u64 at, at, offset;
                ld.global.u32 word, [at];
                add.u32 word, word, 1;
                st.global.u32 [at], word;
                ret;
            })"));
        check(cuModuleGetFunction(&function, module, "touch"));
        return function;
    }();
    void *arguments[] = {&address};
    check(cuLaunchKernel(kernel, unsigned(bytes / (4 * KiB)), 1, 1, 256, 1, 1, 0, nullptr,
                         arguments, nullptr));
}

} // namespace

void pageable_copies()
{
    copy_sizes({MiB, 4 * MiB, 16 * MiB, 256 * MiB, 1024 * MiB});
}

void some_pageable_copies()
{
    copy_sizes({MiB, 4 * MiB, 16 * MiB, 64 * MiB});
}

void managed_steps()
{
    for (const std::string who : {"gpu", "host_first", "host_last"})
        for (const size_t bytes : {64 * KiB, MiB, 4 * MiB, 16 * MiB}) {
            time_steps("managed_" + who + "." + size_name(bytes), 3, bytes > MiB ? 5 : 21, [&] {
                CUdeviceptr address;
                check(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
                auto *host = reinterpret_cast<char *>(address);
                if (who == "host_first")
                    std::memset(host, 1, bytes);
                touch(address, bytes);
                check(cuCtxSynchronize());
                for (size_t at = 0; who == "host_last" && at < bytes; at += 4 * KiB)
                    if (host[at] != 1)
                        std::abort();
                check(cuMemFree(address));
            });
        }
}

void ordered_steps()
{
    for (const size_t bytes : {16 * MiB, 1024 * MiB})
        time_steps("ordered." + size_name(bytes), 3, 21, [&] {
            CUdeviceptr address;
            check(cuMemAllocAsync(&address, bytes, nullptr));
            touch(address, 64 * KiB);
            check(cuMemFreeAsync(address, nullptr));
            check(cuStreamSynchronize(nullptr));
        });
}
