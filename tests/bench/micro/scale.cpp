// A million live blocks from 100,000 callsites, against 10,000 from one. It frees nothing at its
// end, so it runs last.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

#include <unistd.h>

#include <fstream>
#include <random>
#include <vector>

namespace
{

constexpr size_t BLOCK_BYTES = 512, FEW_BLOCKS = 10000, MANY_BLOCKS = 1000000;
constexpr size_t CALLSITES = 100000;
constexpr int DIGITS = 5;

void *allocate_at(size_t callsite, int digits);

// Each decimal digit of a callsite's number picks one of ten frames, so each has its own stack.
template <int Digit> __attribute__((noipa)) void *turn(size_t callsite, int digits)
{
    void *block = allocate_at(callsite, digits);
    asm volatile("" : "+r"(block)); // a tail call would take this frame away
    return block;
}

__attribute__((always_inline)) inline void *allocate_at(size_t callsite, int digits)
{
    static constexpr void *(*turns[])(size_t, int) = {turn<0>, turn<1>, turn<2>, turn<3>, turn<4>,
                                                      turn<5>, turn<6>, turn<7>, turn<8>, turn<9>};
    return digits ? turns[callsite % 10](callsite / 10, digits - 1) : allocate(BLOCK_BYTES);
}

double resident_bytes()
{
    double size = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * double(sysconf(_SC_PAGESIZE));
}

__attribute__((noipa)) void replace(void *&block, size_t callsite)
{
    if (block)
        release(block, BLOCK_BYTES);
    block = allocate_at(callsite, DIGITS);
}

// Each round visits every callsite, in a new order. The first makes them known and is not timed.
void churn(const std::string &name, std::vector<void *> &live, size_t count, size_t callsites)
{
    std::vector<uint32_t> order(CALLSITES);
    for (size_t i = 0; i < order.size(); i++)
        order[i] = i % callsites;
    Random random;
    for (int round = 0; round <= REPEATS; round++) {
        std::shuffle(order.begin(), order.end(), std::minstd_rand(round + 1));
        const double start = now_us();
        for (uint32_t callsite : order)
            replace(live[random.below(count)], callsite);
        if (round)
            emit(name, (now_us() - start) / double(order.size()));
    }
}

} // namespace

void many_blocks()
{
    at_depth(STACK_DEPTH - DIGITS - 2, [] {
        std::vector<void *> live(MANY_BLOCKS);
        for (size_t i = 0; i < FEW_BLOCKS; i++)
            replace(live[i], 0);
        // Without the preload only the driver's share of the host memory is of interest.
        if (cupool_version)
            churn("scale.few", live, FEW_BLOCKS, 1);

        const double with_few = resident_bytes();
        for (size_t i = FEW_BLOCKS; i < MANY_BLOCKS; i++)
            replace(live[i], 0);
        const double with_many = resident_bytes();
        emit("scale.block_bytes", (with_many - with_few) / double(MANY_BLOCKS - FEW_BLOCKS));

        if (!cupool_version)
            return;
        churn("scale.many", live, MANY_BLOCKS, CALLSITES);
        emit("scale.site_bytes", (resident_bytes() - with_many) / double(CALLSITES));
    });
}
