/* Another preload that exports cuMemAlloc_v2, as quota and tracing tools do. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

static int calls;

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    __typeof__(cuMemAlloc_v2) *next = dlsym(RTLD_NEXT, "cuMemAlloc_v2");
    calls++;
    return next(address, bytes);
}

__attribute__((destructor)) static void say_count(void)
{
    printf("the neighbour saw %d\n", calls);
}
