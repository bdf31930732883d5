// Thrust's hidden temporaries, and vectors that outlive main.
#include <thrust/device_vector.h>
#include <thrust/scan.h>

#include <cstdio>
#include <string>

// Built before the runtime starts, so destroyed after it has shut down.
static thrust::device_vector<int> global;

// The same, but its destructor does not throw when the free fails, as Thrust's does.
static struct Owner {
    void *block = nullptr;
    ~Owner()
    {
        if (block)
            cudaFree(block);
    }
} owner;

static int scans()
{
    thrust::device_vector<int> ones(1 << 16, 1);
    thrust::device_vector<int> sums(ones.size());
    for (int i = 0; i < 10000; i++)
        thrust::inclusive_scan(ones.begin(), ones.end(), sums.begin()); // the scan
    std::printf("%d\n", int(sums.back()));
    return 0;
}

static int statics()
{
    cudaMalloc(&owner.block, 1000);                     // the early static
    static thrust::device_vector<int> late(1 << 21, 3); // the late static
    for (int size = 1 << 10; size <= 1 << 24; size *= 2)
        thrust::device_vector<int> fills_the_cache(size);
    std::printf("%d\n", int(late.back()));
    return 7;
}

int main(int argc, char **argv)
{
    std::string name = argc == 2 ? argv[1] : "";
    if (name == "scans")
        return scans();
    if (name == "statics")
        return statics();
    if (name == "global") {
        global.resize(1 << 20, 2);
        return statics();
    }
    std::fprintf(stderr, "usage: %s scans|statics|global\n", argv[0]);
    return 2;
}
