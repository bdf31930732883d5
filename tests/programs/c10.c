/* Stands in for libc10: the two functions that tell PyTorch's profiler of memory. */
#include "tests/programs/framework.h"

int64_t profiled_bytes, profiled_failures;

void report_usage(void *address, int64_t bytes, size_t allocated, size_t reserved,
                  struct device device)
{
    profiled_bytes += address && allocated <= reserved && device.type ? bytes : 0;
}

void report_failure(int64_t bytes, size_t allocated, size_t reserved, struct device device)
{
    profiled_failures += bytes > 0 && allocated <= reserved && device.type;
}
