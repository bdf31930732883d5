/* A step in which a kernel waits for a later launch, across calls that the driver returns from at
 * once. Any wait of the library's makes that kernel give up. */
#include "tests/stress/model/model.h"

/* More than the calls below can take. */
#define ROOM (24 * MiB)

/* The waits that docs/limits.md admits to: a request that fits only after a flush, and the end of a
 * cached registration. */
static void rule_out_known_waits(void)
{
    size_t total, free_now;
    if (!cupool_trim)
        return;
    MUST(cuDeviceTotalMem_v2(&total, 0));
    free_now = total - driver_used_bytes(0);
    if (free_now < ROOM || contexts[1].device)
        cupool_trim(CUPOOL_ALL);
    else if (getenv("CUPOOL_MAX_CACHED_REGISTERED"))
        cupool_trim(CUPOOL_HOST);
}

static void allocate_one(void)
{
    allocate_any(PINNED);
}

static void ask_for_too_much(void)
{
    CUdeviceptr address;
    size_t total;
    enter_any();
    MUST(cuDeviceTotalMem_v2(&total, 0));
    OBSERVE(cuMemAlloc_v2(&address, total - 2 * MiB));
}

static void retain_and_release(void)
{
    CUcontext primary;
    OBSERVE(cuDevicePrimaryCtxRetain(&primary, 0));
    OBSERVE(cuDevicePrimaryCtxRelease_v2(0));
}

static void let_blocks_fall_due(void)
{
    usleep(3000);
}

void step_while_a_kernel_waits(void)
{
    static void (*const calls[])(void) = {
        allocate_one, allocate_one,  ask_for_too_much,      retain_and_release,
        step_query,   step_identify, step_stream_and_event, let_blocks_fall_due};
    struct block *flag = random_block(MANAGED);
    if (!flag || flag->bytes < 8 || crowded)
        return;
    struct context *context = enter(flag->context);
    CUstream other = side_stream();
    flag->written = false;
    MUST(cuCtxSynchronize());
    MUST(cuMemsetD32_v2(flag->address, 0, 2));
    MUST(cuCtxSynchronize());
    rule_out_known_waits();
    MUST(await(context->stream, flag->address, 1));
    for (uint64_t count = random_below(5); count; count--)
        ONE_OF(calls)();
    enter(context);
    MUST(store(other, flag->address, 4, 1, 0));
    FACT("the kernel was never held up", holds_words(flag->address + 4, 4, 0));
    MUST(cuStreamDestroy_v2(other));
}
