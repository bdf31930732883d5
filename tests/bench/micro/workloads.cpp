// The workloads. Every time is in microseconds for one allocation and its free, unless said.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

#include <sys/mman.h>

#include <atomic>
#include <barrier>
#include <cstring>
#include <thread>
#include <vector>

namespace
{

struct Block {
    void *address;
    size_t bytes;
};

void give_back(Block block, bool wait)
{
    if (wait)
        check(cuCtxSynchronize());
    release(block.address, block.bytes);
}

// Samples with and without the wait alternate, so that drift falls on both alike.
template <typename Sample> void repeat_both_ways(const std::string &name, Sample sample)
{
    for (int i = 0; i < REPEATS; i++) {
        emit(name, sample(false));
        if (also_waiting)
            emit(name + "+wait", sample(true));
    }
}

void one_block(const std::string &name, size_t bytes)
{
    at_depth(STACK_DEPTH, [&] {
        auto sample = [&](bool wait) {
            return time_each([&] { give_back({allocate(bytes), bytes}, wait); });
        };
        sample(false);
        repeat_both_ways(name, sample);
    });
}

double free_device_bytes()
{
    size_t available, total;
    check(cuMemGetInfo(&available, &total));
    return double(available);
}

cupool_stats cupool_figures()
{
    cupool_stats stats = {};
    if (cupool_get_stats)
        check(cupool_get_stats(0, &stats, sizeof stats));
    return stats;
}

void emit_reserved(const std::string &name, const std::vector<Block> &live, double free_at_start)
{
    double live_bytes = 0;
    for (Block block : live)
        live_bytes += double(block.bytes);
    // Under the preload, large idle blocks count as free; cupool's own figure includes them.
    double reserved =
        std::max(free_at_start - free_device_bytes(), double(cupool_figures().reserved_bytes));
    emit(name + ".reserved", reserved / live_bytes);
}

// Keeps `count` blocks live, and replaces a random one by one of a new random size.
void churn(const std::string &name, size_t count, size_t largest)
{
    at_depth(STACK_DEPTH, [&] {
        Random random;
        std::vector<Block> live(count);
        auto fill = [&](Block &block) {
            block.bytes = 1 + random.below(largest);
            block.address = allocate(block.bytes);
        };
        auto replace = [&](bool wait) {
            Block &block = live[random.below(count)];
            give_back(block, wait);
            fill(block);
        };

        const double free_at_start = free_device_bytes();
        const double start = now_us();
        for (Block &block : live)
            fill(block);
        emit(name + ".first", (now_us() - start) / double(count));

        time_each([&] { replace(false); }, 250e3);
        const cupool_stats warm = cupool_figures();
        repeat_both_ways(name, [&](bool wait) { return time_each([&] { replace(wait); }); });
        const cupool_stats end = cupool_figures();
        if (auto hits = double(end.hits - warm.hits))
            emit(name + ".hits", 100 * hits / (hits + double(end.misses - warm.misses)));
        emit_reserved(name, live, free_at_start);
        for (Block block : live)
            give_back(block, false);
    });
}

// Wall time per pair, over the pairs of all threads.
double contend(int thread_count, bool wait)
{
    std::atomic<bool> stop = false;
    std::atomic<size_t> pairs = 0;
    std::barrier line(thread_count + 1);
    auto work = [&] {
        size_t done = 0;
        give_back({allocate(16 * MiB), 16 * MiB}, wait);
        line.arrive_and_wait();
        for (; !stop.load(std::memory_order_relaxed); done++)
            give_back({allocate(16 * MiB), 16 * MiB}, wait);
        pairs += done;
        line.arrive_and_wait();
    };
    std::vector<std::jthread> threads;
    for (int i = 0; i < thread_count; i++) {
        threads.emplace_back([&] {
            enter_context();
            at_depth(STACK_DEPTH, work);
        });
    }
    line.arrive_and_wait();
    const double start = now_us();
    std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(2 * REPEAT_US));
    stop = true;
    line.arrive_and_wait();
    return (now_us() - start) / double(pairs);
}

} // namespace

void warm_block()
{
    one_block("warm", 16 * MiB);
}

// The neighbour keeps the driver's 2 MiB chunk mapped, which is its best case.
void small_block()
{
    void *neighbour = allocate(256);
    one_block("small", 256);
    release(neighbour, 256);
}

void many_small()
{
    churn("many_small", 10000, MiB);
}

void some_large()
{
    churn("some_large", 200, 64 * MiB);
}

void eight_threads()
{
    contend(8, false);
    repeat_both_ways("threads", [](bool wait) { return contend(8, wait); });
}

// The allocation alone. Small blocks, since on large ones the driver's noise hides a microsecond.
void misses()
{
    at_depth(STACK_DEPTH, [] {
        std::vector<void *> blocks(5000);
        for (int i = 0; i < REPEATS; i++) {
            const double start = now_us();
            for (void *&block : blocks)
                block = allocate(KiB);
            emit("miss", (now_us() - start) / double(blocks.size()));
            for (void *block : blocks)
                release(block, KiB);
            reset_pool();
        }
    });
}

void idle_wait()
{
    warm_and_repeat("wait", [] { check(cuCtxSynchronize()); });
}

void pinned_block()
{
    at_depth(STACK_DEPTH, [] {
        warm_and_repeat("pinned", [] {
            void *block;
            check(cuMemHostAlloc(&block, 16 * MiB, 0));
            check(cuMemFreeHost(block));
        });
    });
}

void registered_range()
{
    const size_t bytes = 16 * MiB;
    void *range = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(range == MAP_FAILED);
    std::memset(range, 1, bytes);
    at_depth(STACK_DEPTH, [&] {
        warm_and_repeat("register", [&] {
            check(cuMemHostRegister(range, bytes, 0));
            check(cuMemHostUnregister(range));
        });
    });
    munmap(range, bytes);
}
