/* Kernels, and the ways to launch them. */
#include "tests/sim/kernels.h"
#include "tests/sim/queue.h"

#define MAX_ARGUMENTS 4

enum { ADDRESS, WORDS, VALUE, COUNTER };

static bool can_touch_words(CUdeviceptr start, uint64_t words, struct context *context)
{
    return !words || (words <= SIZE_MAX / 4 && memory_is_mapped(start, words * 4, context));
}

static CUresult run_fail(const struct work *work, struct context *context)
{
    (void)work, (void)context;
    return CUDA_ERROR_LAUNCH_FAILED;
}

static CUresult run_store(const struct work *work, struct context *context)
{
    const uint64_t *argument = work->arguments;
    if (!can_touch_words(argument[ADDRESS], argument[WORDS], context))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    memory_fill(argument[ADDRESS], (uint32_t)argument[VALUE], argument[WORDS] * 4);
    return CUDA_SUCCESS;
}

static CUresult run_verify(const struct work *work, struct context *context)
{
    const uint64_t *argument = work->arguments;
    uint32_t errors = 0;
    if (!can_touch_words(argument[ADDRESS], argument[WORDS], context))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    size_t wrong =
        memory_count_others(argument[ADDRESS], (uint32_t)argument[VALUE], argument[WORDS] * 4);
    if (!wrong)
        return CUDA_SUCCESS;
    if (!can_touch_words(argument[COUNTER], 1, context))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    memory_read(argument[COUNTER], &errors, sizeof errors);
    errors += (uint32_t)wrong;
    memory_write(argument[COUNTER], &errors, sizeof errors);
    return CUDA_SUCCESS;
}

/* Gives up when its duration ends. */
static bool flag_is_set(const struct work *work, struct context *context)
{
    const uint64_t *argument = work->arguments;
    return !can_touch_words(argument[ADDRESS], 1, context) ||
           !memory_count_others(argument[ADDRESS], (uint32_t)argument[VALUE], 4);
}

static CUresult run_await(const struct work *work, struct context *context)
{
    if (!can_touch_words(work->arguments[ADDRESS], 2, context))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    if (!flag_is_set(work, context))
        memory_fill(work->arguments[ADDRESS] + 4, 1, 4);
    return CUDA_SUCCESS;
}

/* The guard's kernel marks each slice in which a byte is not its paint. */
/* Paints the range. Returns whether some bytes were wrong, and narrows the range to them. */
static bool repaint(uint64_t *start, uint64_t *end)
{
    static uint8_t copy[64 * KiB], pattern[sizeof copy + 1];
    uint64_t first = 0, last = 0;
    for (size_t i = pattern[0] ? sizeof pattern : 0; i < sizeof pattern; i++)
        pattern[i] = i % 2 ? 0x7F : 0xFD;
    for (uint64_t at = *start; at < *end; at += sizeof copy) {
        const uint8_t *paint = pattern + at % 2;
        size_t bytes = *end - at < sizeof copy ? *end - at : sizeof copy, skipped = 0;
        memory_read(at, copy, bytes);
        if (memcmp(copy, paint, bytes) == 0)
            continue;
        memory_write(at, paint, bytes);
        while (copy[skipped] == paint[skipped])
            skipped++;
        while (copy[bytes - 1] == paint[bytes - 1])
            bytes--;
        first = first ? first : at + skipped;
        last = at + bytes;
    }
    *start = first;
    *end = last;
    return first;
}

/* The guard's kernel. It takes the slices last to first, since a GPU keeps no order either. */
static CUresult run_scan(const struct work *work, struct context *context)
{
    struct slice {
        uint64_t start;
        uint32_t bytes;
        enum { CHECK, PAINT, DAMAGED } task;
    } *slices = (void *)work->arguments[0];
    for (uint64_t i = work->arguments[1]; i--;) {
        uint64_t start = slices[i].start, end = start + slices[i].bytes;
        if (!memory_is_mapped(start, end - start, context))
            return CUDA_ERROR_ILLEGAL_ADDRESS;
        if (repaint(&start, &end) && slices[i].task == CHECK)
            slices[i] = (struct slice){start, (uint32_t)(end - start), DAMAGED};
    }
    return CUDA_SUCCESS;
}

static CUresult run_poke(const struct work *work, struct context *context)
{
    if (!memory_is_mapped(work->arguments[ADDRESS], 1, context))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    memory_write(work->arguments[ADDRESS], "", 1);
    return CUDA_SUCCESS;
}

static const struct kernel {
    const char *name;
    CUresult (*run)(const struct work *work, struct context *context);
    size_t sizes[MAX_ARGUMENTS];
    int duration_argument; /* -1 if it takes no time */
} KERNELS[] = {
    {"", NULL, {0}, -1},
    {"spin", NULL, {8}, 0},
    {"fail", run_fail, {0}, -1},
    {"store", run_store, {8, 8, 4, 8}, 3},
    {"await", run_await, {8, 8, 4, 8}, 3},
    {"verify", run_verify, {8, 8, 4, 8}, -1},
    {"poke", run_poke, {8}, -1},
    {"cupool_scan", run_scan, {8, 4}, -1},
};

CUfunction kernel_named(const char *name)
{
    const struct kernel *kernel = &KERNELS[sizeof KERNELS / sizeof *KERNELS - 1];
    while (kernel > KERNELS && strcmp(kernel->name, name) != 0)
        kernel--;
    return (CUfunction)kernel;
}

bool is_kernel(CUfunction function)
{
    uintptr_t offset = (uintptr_t)function - (uintptr_t)KERNELS;
    return offset < sizeof KERNELS && offset % sizeof *KERNELS == 0;
}

static CUresult get_name(const char **name, CUfunction function)
{
    if (!name || !is_kernel(function))
        return CUDA_ERROR_INVALID_VALUE;
    *name = ((const struct kernel *)function)->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    ENTER(NEEDS_DRIVER);
    return get_name(name, function);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    ENTER(NEEDS_DRIVER);
    return get_name(name, (CUfunction)kernel);
}

static const char *packed_arguments(void **extra)
{
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            return extra[1];
    return NULL;
}

/* Every way to launch comes to this. Beyond being valid, the grid makes no difference. */
static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **arguments,
                       void **extra)
{
    if (!is_kernel(function))
        return CUDA_ERROR_INVALID_HANDLE;
    uint64_t threads = (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
    if (!config->gridDimX || !config->gridDimY || !config->gridDimZ || !threads || threads > 1024)
        return CUDA_ERROR_INVALID_VALUE;
    const struct kernel *kernel = (const struct kernel *)function;
    const char *packed = packed_arguments(extra);
    struct work work = {.run = kernel->run,
                        .ends_early = kernel->run == run_await ? flag_is_set : NULL};
    for (size_t i = 0, offset = 0; i < MAX_ARGUMENTS && kernel->sizes[i]; i++) {
        if (!arguments && !packed)
            return CUDA_ERROR_INVALID_VALUE;
        offset = round_up(offset, kernel->sizes[i]);
        memcpy(&work.arguments[i], arguments ? arguments[i] : packed + offset, kernel->sizes[i]);
        offset += kernel->sizes[i];
    }
    if (kernel->duration_argument >= 0)
        work.duration = work.arguments[kernel->duration_argument];
    return submit(config->hStream, work);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    ENTER(NEEDS_CONTEXT);
    CUlaunchConfig config = {grid_x, grid_y, grid_z, x, y, z, shared, stream, NULL, 0};
    return launch(&config, function, arguments, extra);
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                             void **arguments, void **extra)
{
    ENTER(NEEDS_CONTEXT);
    CUlaunchConfig config = {grid_x, grid_y, grid_z, x, y, z, shared, per_thread(stream), NULL, 0};
    return launch(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                   unsigned shared, CUstream stream, void **arguments)
{
    ENTER(NEEDS_CONTEXT);
    CUlaunchConfig config = {grid_x, grid_y, grid_z, x, y, z, shared, stream, NULL, 0};
    return launch(&config, function, arguments, NULL);
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                        unsigned shared, CUstream stream, void **arguments)
{
    ENTER(NEEDS_CONTEXT);
    CUlaunchConfig config = {grid_x, grid_y, grid_z, x, y, z, shared, per_thread(stream), NULL, 0};
    return launch(&config, function, arguments, NULL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    ENTER(NEEDS_CONTEXT);
    return config ? launch(config, function, arguments, extra) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction function, void **arguments,
                               void **extra)
{
    ENTER(NEEDS_CONTEXT);
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    CUlaunchConfig own = *config;
    own.hStream = per_thread(own.hStream);
    return launch(&own, function, arguments, extra);
}
