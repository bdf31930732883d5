/* The probes that call the driver. They load it at run time, as the CUDA runtime does, so the
 * command also starts where there is none. */
#include <cuda.h>
#include <dlfcn.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "shim/include/cupool.h"
#include "tools/base/format.h"
#include "tools/cli/doctor/probes.h"

enum { BLOCK_BYTES = 4 << 20, OLDEST_DRIVER = 12000, FIRST_DRIVER_WITH_FENCE = 12050 };

/* `name` must be spelled as the driver exports it, with its version suffix. */
#define DRIVER(name) ((__typeof__(&(name)))driver_function(#name))
#define REQUIRE(name, ...) require(#name, DRIVER(name)(__VA_ARGS__))

static void *driver(void)
{
    void *handle = dlopen("libcuda.so.1", RTLD_NOW);
    if (!handle)
        conclude(OUTCOME_FAILS,
                 "%s\n"
                 "Install NVIDIA's driver; in a container, start it with `--gpus all`.\n"
                 "`report`, `diff` and `replay` work without one.",
                 dlerror());
    return handle;
}

static void *driver_function(const char *name)
{
    void *function = dlsym(driver(), name);
    if (!function)
        conclude(OUTCOME_FAILS, "the driver has no %s", name);
    return function;
}

static void require(const char *call, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = NULL;
    DRIVER(cuGetErrorName)(result, &name);
    conclude(OUTCOME_FAILS, "%s gave %s (%d)%s", call, name ? name : "an error", (int)result,
             result == CUDA_ERROR_NO_DEVICE ? "\nCheck nvidia-smi and CUDA_VISIBLE_DEVICES." : "");
}

static int driver_version(void)
{
    int version;
    REQUIRE(cuDriverGetVersion, &version);
    return version;
}

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    REQUIRE(cuDeviceGetAttribute, &value, which, device);
    return value;
}

static void print_device(int ordinal)
{
    CUdevice device;
    char name[256];
    size_t memory, granularity;
    REQUIRE(cuDeviceGet, &device, ordinal);
    REQUIRE(cuDeviceGetName, name, sizeof name, device);
    REQUIRE(cuDeviceTotalMem_v2, &memory, device);
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal}};
    CUresult known = DRIVER(cuMemGetAllocationGranularity)(&granularity, &properties,
                                                           CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    int major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    int alignment = attribute(device, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    printf("device %d: %s, compute capability %d.%d\n", ordinal, name, major, minor);
    printf("  memory %s, granularity %s, alignment %d B\n", human_bytes(memory).text,
           known == CUDA_SUCCESS ? human_bytes(granularity).text : "unknown", alignment);
}

void probe_driver(void)
{
    Dl_info file = {.dli_fname = "libcuda.so.1"};
    dladdr(driver_function("cuInit"), &file);
    int version = driver_version(), count;
    printf("CUDA %d.%d, %s\n", version / 1000, version % 1000 / 10, file.dli_fname);
    if (version < OLDEST_DRIVER)
        conclude(OUTCOME_FAILS, "cupool needs a driver for CUDA 12 or later.");
    REQUIRE(cuInit, 0);
    REQUIRE(cuDeviceGetCount, &count);
    for (int ordinal = 0; ordinal < count; ordinal++)
        print_device(ordinal);
    conclude(count ? OUTCOME_WORKS : OUTCOME_FAILS, "%s", count ? "" : "It has no devices.");
}

static void *library_function(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        conclude(OUTCOME_FAILS, "the loader did not preload %s", getenv("LD_PRELOAD"));
    return function;
}

void probe_library(void)
{
    __typeof__(&cupool_version) version = library_function("cupool_version");
    Dl_info file = {.dli_fname = "the library"};
    dladdr(version, &file);
    if (strcmp(version(), CUPOOL_VERSION) != 0)
        conclude(OUTCOME_FAILS, "%s is version %s, and this command " CUPOOL_VERSION,
                 file.dli_fname, version());
    conclude(OUTCOME_WORKS, "%s, %s", version(), file.dli_fname);
}

static uint64_t hits(void)
{
    __typeof__(&cupool_get_stats) get_stats = library_function("cupool_get_stats");
    struct cupool_stats stats = {0};
    get_stats(CUPOOL_ALL, &stats, sizeof stats);
    return stats.hits;
}

static void enter_context(void)
{
    CUdevice device;
    CUcontext context;
    REQUIRE(cuInit, 0);
    REQUIRE(cuDeviceGet, &device, 0);
    REQUIRE(cuDevicePrimaryCtxRetain, &context, device);
    REQUIRE(cuCtxSetCurrent, context);
}

static void try_route(const char *route, __typeof__(&cuMemAlloc_v2) allocate,
                      __typeof__(&cuMemFree_v2) release)
{
    uint64_t before = hits();
    for (int round = 0; round < 2; round++) {
        CUdeviceptr block;
        require("cuMemAlloc", allocate(&block, BLOCK_BYTES));
        require("cuMemFree", release(block));
    }
    if (hits() == before)
        conclude(OUTCOME_FAILS, "calls through %s get past the pool; is another shim preloaded?",
                 route);
}

static void *as_cudart_finds(const char *name)
{
    void *function = NULL;
    REQUIRE(cuGetProcAddress_v2, name, &function, OLDEST_DRIVER, CU_GET_PROC_ADDRESS_DEFAULT, NULL);
    if (!function)
        conclude(OUTCOME_FAILS, "cuGetProcAddress does not know %s", name);
    return function;
}

void probe_hooks(void)
{
    enter_context();
    try_route("dlsym", DRIVER(cuMemAlloc_v2), DRIVER(cuMemFree_v2));
    try_route("cuGetProcAddress", as_cudart_finds("cuMemAlloc"), as_cudart_finds("cuMemFree"));
    /* A linked program gets the first definition in the global scope, which needs a driver there.
     */
    dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
    try_route("linked symbols", library_function("cuMemAlloc_v2"),
              library_function("cuMemFree_v2"));
    conclude(OUTCOME_WORKS, "cache hits through linked symbols, dlsym and cuGetProcAddress");
}

struct gate {
    sem_t opened;
    atomic_bool passed;
};

/* Keeps a stream busy. It gives up in time, since a free that waits would never open the gate. */
static void wait_at_gate(void *argument)
{
    struct gate *gate = argument;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2;
    sem_timedwait(&gate->opened, &deadline);
    gate->passed = true;
}

void probe_fence(void)
{
    if (driver_version() < FIRST_DRIVER_WITH_FENCE)
        conclude(OUTCOME_FAILS, "it needs a driver for CUDA 12.5; until then frees wait");
    enter_context();
    CUstream busy, other;
    CUdeviceptr block;
    REQUIRE(cuStreamCreate, &busy, CU_STREAM_NON_BLOCKING);
    REQUIRE(cuStreamCreate, &other, CU_STREAM_NON_BLOCKING);
    /* Once beforehand: the driver may wait for the GPU when it first does a thing. */
    REQUIRE(cuMemAlloc_v2, &block, BLOCK_BYTES);
    REQUIRE(cuMemsetD8Async, block, 0, BLOCK_BYTES, other);
    REQUIRE(cuStreamSynchronize, other);
    REQUIRE(cuMemFree_v2, block);

    static struct gate gate;
    sem_init(&gate.opened, 0, 0);
    REQUIRE(cuMemAlloc_v2, &block, BLOCK_BYTES);
    REQUIRE(cuLaunchHostFunc, busy, wait_at_gate, &gate);
    REQUIRE(cuMemsetD8Async, block, 1, BLOCK_BYTES, busy);
    REQUIRE(cuMemFree_v2, block);
    if (gate.passed)
        conclude(OUTCOME_FAILS, "a free still waited for the GPU");

    REQUIRE(cuMemAlloc_v2, &block, BLOCK_BYTES);
    REQUIRE(cuMemsetD8Async, block, 2, BLOCK_BYTES, other);
    usleep(50000);
    bool overtook = DRIVER(cuStreamQuery)(other) == CUDA_SUCCESS && !gate.passed;
    sem_post(&gate.opened);
    REQUIRE(cuStreamSynchronize, other);
    if (overtook)
        conclude(OUTCOME_FAILS, "work after a free overtook work before it: keep FREE=wait");
    conclude(OUTCOME_WORKS, "a free does not block, and later work stays behind it");
}
