/* Usage: sim_checks NAME. Also holds what the checks share, and those of the controls. */
#include "tests/sim/checks/checks.h"

CUcontext primary;
static CUlibrary kernels;

void expect(bool truth, const char *text, const char *file, int line)
{
    if (!truth) {
        fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
        exit(1);
    }
}

CUdeviceptr allocate(size_t size)
{
    CUdeviceptr address;
    OK(cuMemAlloc_v2(&address, size));
    return address;
}

CUstream new_stream(unsigned flags)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUresult launch(const char *name, CUstream stream, uint64_t first, uint64_t words, uint32_t value,
                uint64_t last)
{
    CUkernel kernel;
    void *arguments[] = {&first, &words, &value, &last};
    OK(cuLibraryGetKernel(&kernel, kernels, name));
    return cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

uint32_t word_at(CUdeviceptr address)
{
    uint32_t word;
    OK(cuMemcpyDtoH_v2(&word, address, sizeof word));
    return word;
}

static void faults(void)
{
    CUdeviceptr address;
    uint64_t used = cusim_used_bytes(0), calls = cusim_calls(NULL);
    cusim_fail("cuMemAlloc_v2", 2, 2, CUDA_ERROR_OUT_OF_MEMORY);
    allocate(2 * MiB);
    GIVES(OUT_OF_MEMORY, cuMemAlloc_v2(&address, 2 * MiB));
    GIVES(OUT_OF_MEMORY, cuMemAlloc_v2(&address, 2 * MiB));
    allocate(2 * MiB);
    EXPECT(cusim_used_bytes(0) == used + 4 * MiB);
    EXPECT(cusim_calls("cuMemAlloc_v2") == 4 && cusim_calls(NULL) == calls + 4);
    cusim_fail("*", 1, -1, CUDA_ERROR_UNKNOWN);
    GIVES(UNKNOWN, cuCtxSynchronize());
    GIVES(UNKNOWN, cuMemFree_v2(0));
    cusim_fail("*", 1, 0, 0);
    OK(cuCtxSynchronize());
}

static bool resolves(const char *name, int version, cuuint64_t flags, void *expected)
{
    void *found;
    return cuGetProcAddress_v2(name, &found, version, flags, NULL) == CUDA_SUCCESS &&
           found == expected;
}

static void lookup(void)
{
    const cuuint64_t per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUdriverProcAddressQueryResult status;
    void *found;
    EXPECT(resolves("cuGetProcAddress", 11030, 0, cuGetProcAddress));
    EXPECT(resolves("cuGetProcAddress", 12000, 0, cuGetProcAddress_v2));
    EXPECT(resolves("cuCtxCreate", 12000, 0, cuCtxCreate_v3));
    EXPECT(resolves("cuDevicePrimaryCtxReset", 7000, 0, cuDevicePrimaryCtxReset));
    EXPECT(resolves("cuMemAlloc", 13000, per_thread, cuMemAlloc_v2));
    EXPECT(resolves("cuMemcpyHtoD", 13000, 0, cuMemcpyHtoD_v2));
    EXPECT(resolves("cuMemcpyHtoD", 13000, per_thread, cuMemcpyHtoD_v2_ptds));
    EXPECT(resolves("cuStreamBeginCapture", 10000, per_thread, cuStreamBeginCapture_ptsz));
    EXPECT(resolves("cuMemAlloc_v2", 13000, 0, NULL) && resolves("", 13000, 0, NULL));
    OK(cuGetProcAddress_v2("cuCtxWaitEvent", &found, 12040, 0, &status));
    EXPECT(!found && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    GIVES(NOT_FOUND, cuGetProcAddress("cuNothing", &found, 11030, 0));
}

/* Under CUSIM_VERSION=12040. */
static void old_driver(void)
{
    int version;
    void *found;
    OK(cuDriverGetVersion(&version));
    EXPECT(version == 12040 && resolves("cuCtxWaitEvent", version, 0, NULL));
    GIVES(INVALID_VALUE, cuGetProcAddress_v2("cuCtxWaitEvent", &found, 12050, 0, NULL));
    GIVES(NOT_SUPPORTED, cuCtxWaitEvent(primary, NULL));
}

static void print_results(void)
{
    for (int i = 0; i < 4; i++)
        printf("%d ", cuCtxSynchronize());
}

static void green_context(void)
{
    _Alignas(max_align_t) char resource[256] = {0};
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context, owner;
    OK(cuDeviceGetDevResource(0, (CUdevResource *)resource, 1));
    OK(cuDevResourceGenerateDesc(&description, (CUdevResource *)resource, 1));
    OK(cuGreenCtxCreate(&green, description, 0, 1));
    OK(cuCtxFromGreenCtx(&context, green));
    OK(cuCtxPushCurrent_v2(context));
    CUdeviceptr block = allocate(4);
    OK(launch("store", NULL, block, 1, 7, 20 * MS));
    OK(cuCtxPopCurrent_v2(NULL));
    OK(cuCtxSynchronize());
    EXPECT(word_at(block) == 7);
    OK(cuGreenCtxDestroy(green));
    OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, block));
    EXPECT(owner == primary);
}

static void ask_for_context(void *unused)
{
    CUcontext current;
    (void)unused;
    GIVES(NOT_PERMITTED, cuCtxGetCurrent(&current));
}

/* Measured on an H100, like the contract. */
static void refusals(void)
{
    CUdeviceptr managed;
    unsigned long long id;
    OK(cuLaunchHostFunc(NULL, ask_for_context, NULL));
    OK(cuMemAllocManaged(&managed, KiB, CU_MEM_ATTACH_GLOBAL));
    GIVES(NOT_SUPPORTED, cuMemFreeAsync(managed, NULL));
    OK(launch("fail", NULL, 0, 0, 0, 0));
    GIVES(LAUNCH_FAILED, cuCtxSynchronize());
    GIVES(LAUNCH_FAILED, cuCtxGetId(NULL, &id));
    OK(cuCtxSetCurrent(NULL));
    GIVES(INVALID_VALUE, cuMemFreeAsync(4096, NULL));
}

static bool expects_shutdown;

/* Registered before cuInit, and so run after the driver's own handler. */
static void check_shutdown(void)
{
    const char *name;
    if (expects_shutdown)
        printf("%d %d", cuCtxSynchronize(), cuGetErrorName(CUDA_SUCCESS, &name));
}

static void print_results_at_exit(void)
{
    expects_shutdown = true;
}

#define NAMED(check) #check, check

static const struct {
    const char *name;
    void (*run)(void);
} CHECKS[] = {
    {NAMED(faults)},
    {NAMED(lookup)},
    {NAMED(old_driver)},
    {NAMED(print_results)},
    {NAMED(green_context)},
    {NAMED(capacity)},
    {NAMED(laziness)},
    {NAMED(crowd)},
    {NAMED(old_pages)},
    {NAMED(exporter)},
    {NAMED(importer)},
    {NAMED(peers)},
    {NAMED(virtual_memory)},
    {NAMED(pools)},
    {NAMED(arrays)},
    {NAMED(stream_order)},
    {NAMED(illegal_address)},
    {NAMED(graphs)},
    {NAMED(racing_waits)},
    {NAMED(blocking_callback)},
    {NAMED(threads)},
    {NAMED(refusals)},
    {NAMED(print_results_at_exit)},
};

int main(int argc, char **argv)
{
    EXPECT(atexit(check_shutdown) == 0);
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    OK(cuLibraryLoadData(&kernels, "", NULL, NULL, 0, NULL, NULL, 0));
    for (size_t i = 0; argc == 2 && i < sizeof CHECKS / sizeof *CHECKS; i++) {
        if (strcmp(argv[1], CHECKS[i].name) == 0) {
            CHECKS[i].run();
            return 0;
        }
    }
    fputs("usage: sim_checks NAME\n", stderr);
    return 2;
}
