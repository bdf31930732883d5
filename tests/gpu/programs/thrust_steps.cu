// Sort and reduce on fresh vectors, as Thrust's own examples are written. Speaks as steps.py does.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include <chrono>
#include <cstdio>
#include <iostream>
#include <string>

struct Scramble {
    unsigned seed;
    __host__ __device__ unsigned operator()(unsigned index) const
    {
        return (index + seed) * 2654435761U >> 8;
    }
};

static unsigned long long step(unsigned number)
{
    thrust::device_vector<unsigned> keys(1 << 20);
    thrust::tabulate(keys.begin(), keys.end(), Scramble{number});
    thrust::sort(keys.begin(), keys.end());
    return thrust::reduce(keys.begin(), keys.begin() + keys.size() / 2, 0ULL);
}

static void run_round(int count)
{
    static unsigned number;
    unsigned long long digest = 0;
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        digest = digest * 31 + step(number++);
    std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    std::printf("{\"digest\": \"%llx\", \"step_us\": %f}\n", digest, time.count() / count);
    std::fflush(stdout);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        run_round(std::stoi(argv[i]));
    for (int count; argc == 1 && std::cin >> count;)
        run_round(count);
}
