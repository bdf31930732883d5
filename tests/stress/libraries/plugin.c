/* Calls the driver while it is loaded and unloaded too, that is, under the loader's lock. */
#include <cuda.h>

CUresult plugin_work(void);

static CUdeviceptr table;
static CUresult loading;

__attribute__((constructor)) static void load(void)
{
    loading = cuMemAlloc(&table, 3000);
}

__attribute__((destructor)) static void unload(void)
{
    cuMemFree(table);
}

CUresult plugin_work(void)
{
    CUdeviceptr scratch;
    CUresult result = loading == CUDA_SUCCESS ? cuMemAlloc(&scratch, 5000) : loading;
    return result == CUDA_SUCCESS ? cuMemFree(scratch) : result;
}
