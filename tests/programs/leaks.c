/* Leaks, misuse and deaths, for the report to explain. Tests find lines by their comments. */
#include "tests/programs/kit.h"

#include <signal.h>

static CUdeviceptr current;

static CUdeviceptr helper(size_t bytes)
{
    CUdeviceptr address;
    MUST(cuMemAlloc(&address, bytes)); /* the helper */
    return address;
}

static void set(void)
{
    current = helper(1000);
}

static void forgetful_library(void)
{
    for (int i = 0; i < 100; i++)
        set(); /* the caller of set */
    MUST(cuMemFree(current));
}

static void clean(void)
{
    for (size_t i = 0; i < 30; i++)
        cycle(i % 3 ? 3000 : 5 * MiB);
    printf("done\n");
}

static void leak_and_exit(void)
{
    set();
    printf("done\n");
    exit((int)strtol(scenario_arguments[0], NULL, 10));
}

static void lifetimes(void)
{
    CUdeviceptr block = helper(64);
    usleep(100000);
    MUST(cuMemFree(block));
}

static void peak(void)
{
    CUdeviceptr early, large, late;
    MUST(cuMemAlloc(&early, 3 * MiB));  /* held at the peak */
    MUST(cuMemAlloc(&large, 10 * MiB)); /* makes the peak */
    MUST(cuMemFree(large));
    MUST(cuMemFree(early));
    MUST(cuMemAlloc(&late, 12 * MiB)); /* after the peak */
    MUST(cuMemFree(late));
}

/* Leaks one block of each kind, and frees another. */
static void every_kind(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUdeviceptr device, managed, async, range;
    CUmemGenericAllocationHandle handle;
    CUarray array;
    CUmipmappedArray levels;
    void *pinned, *registered;
    for (int round = 0; round < 2; round++) {
        registered = host_pages(4096);
        MUST(cuMemAlloc(&device, 1001));
        MUST(cuMemHostAlloc(&pinned, 1002, 0));
        MUST(cuMemHostRegister(registered, 1003, 0));
        MUST(cuMemAllocManaged(&managed, 1004, CU_MEM_ATTACH_GLOBAL));
        MUST(cuMemAllocAsync(&async, 1005, NULL));
        MUST(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){10, 20, CU_AD_FORMAT_HALF, 2}));
        MUST(cuMipmappedArrayCreate(
            &levels, &(CUDA_ARRAY3D_DESCRIPTOR){8, 4, 0, CU_AD_FORMAT_FLOAT, 1, 0}, 3));
        MUST(cuMemCreate(&handle, 2 * MiB, &properties, 0));
        MUST(cuMemAddressReserve(&range, 2 * MiB, 0, 0, 0));
        MUST(cuMemMap(range, 2 * MiB, 0, handle, 0));
        MUST(cuMemRelease(handle));
    }
    MUST(cuMemFree(device));
    MUST(cuMemFreeHost(pinned));
    MUST(cuMemHostUnregister(registered));
    MUST(cuMemFree(managed));
    MUST(cuMemFreeAsync(async, NULL));
    MUST(cuArrayDestroy(array));
    MUST(cuMipmappedArrayDestroy(levels));
    MUST(cuMemRetainAllocationHandle(&handle, (void *)range));
    MUST(cuMemUnmap(range, 2 * MiB));
    MUST(cuMemRelease(handle));
}

static void two_devices(void)
{
    for (int device = 0; device < 2; device++) {
        MUST(cuDevicePrimaryCtxRetain(&ctx, device));
        MUST(cuCtxSetCurrent(ctx));
        helper(100 + (size_t)device);
    }
}

static void streams(void)
{
    CUevent event;
    for (int i = 0; i < 2000; i++)
        side_stream();
    MUST(cuStreamDestroy(side_stream()));
    MUST(cuEventCreate(&event, 0));
}

static void nothing(void)
{
}

static void failed_load(void)
{
    CUdeviceptr weights, index, scratch;
    MUST(cuMemAlloc(&weights, 3 * MiB)); /* the weights */
    MUST(cuMemAlloc(&index, 5000));      /* the index */
    MUST(cuMemAlloc(&scratch, MiB));
    MUST(cuMemFree(scratch));
}

static void server(void)
{
    helper(MiB);
    for (int i = 0; i < 10; i++) {
        failed_load();
        CHECK_EQUAL(cupool_snapshot(i < 3 ? "before.json" : "after.json"), 0);
    }
    raise(SIGKILL);
}

static void double_free(void)
{
    CUdeviceptr block = helper(4 * MiB);
    MUST(cuMemFree(block)); /* the first free */
    for (int i = 0; i < 50; i++)
        CHECK_EQUAL(cuMemFree(block), CUDA_ERROR_INVALID_VALUE); /* the second free */
    fputs("the program goes on\n", stderr);
    CHECK(take(4 * MiB) != take(4 * MiB));
}

static void interior_free(void)
{
    CUdeviceptr block = helper(4 * MiB);
    CHECK_EQUAL(cuMemFree(block + 512), CUDA_ERROR_INVALID_VALUE); /* the interior free */
    fputs("the program goes on\n", stderr);
}

static void registered_twice(void)
{
    char *host = secluded_pages(MiB);
    MUST(cuMemHostRegister(host, MiB, 0)); /* the first registration */
    CHECK_EQUAL(munmap(host, MiB), 0);
    host = secluded_pages(MiB);
    CUresult again = cuMemHostRegister(host + 4096, 4096, 0); /* the second registration */
    CHECK_EQUAL(again, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    printf("%p\n", (void *)host);
    fputs("the program goes on\n", stderr);
}

static void probe_for_the_limit(void)
{
    CUdeviceptr address;
    helper(600 * MiB);
    for (size_t bytes = GiB; cuMemAlloc(&address, bytes) != CUDA_SUCCESS;) /* the probe */
        bytes -= MiB;
    fputs("the program goes on\n", stderr);
}

static void die(void)
{
    const char *how = scenario_arguments[0];
    set();
    usleep((useconds_t)strtol(scenario_arguments[1], NULL, 10) * 1000);
    set();
    if (strcmp(how, "_exit") == 0)
        _exit(3);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(3);
    usleep((useconds_t)strtol(scenario_arguments[1], NULL, 10) * 1000);
    if (strcmp(how, "abort") == 0)
        abort();
    raise(strcmp(how, "SIGTERM") == 0 ? SIGTERM : SIGKILL);
}

static void no_handlers(void)
{
    struct sigaction action;
    set();
    for (int number = 1; number < SIGRTMIN - 2; number++)
        CHECK(sigaction(number, NULL, &action) == 0 &&
              (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
}

const struct scenario SCENARIOS[] = {
    {"forgetful_library", forgetful_library},
    {"clean", clean},
    {"leak_and_exit", leak_and_exit},
    {"lifetimes", lifetimes},
    {"peak", peak},
    {"every_kind", every_kind},
    {"two_devices", two_devices},
    {"streams", streams},
    {"nothing", nothing},
    {"server", server},
    {"double_free", double_free},
    {"interior_free", interior_free},
    {"registered_twice", registered_twice},
    {"probe_for_the_limit", probe_for_the_limit},
    {"die", die},
    {"no_handlers", no_handlers},
    {NULL, NULL},
};
