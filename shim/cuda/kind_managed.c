/* Managed memory. A new block is zero, so a reused one is cleared, on the GPU. That pays unless the
 * host has its pages. */
#include "shim/cuda/contexts.h"
#include "shim/cuda/kind.h"
#include "shim/system/clock.h"
#include "shim/system/process.h"

/* The program's kernels can keep the clearing from running, and may be waiting for this thread. */
#define LONGEST_CLEARING MILLISECOND
#define SAMPLES 8

/* Any context can reach it, and a free waits for just one. */
static bool may_keep(const struct block *block)
{
    return block->flags == MANAGED_FLAGS && block->cache->context->shares_managed_memory &&
           !contexts_first()->next && !contexts_span_devices();
}

/* A few pages on the host do no harm, and asking about all takes longer than the clearing. */
static bool is_worth_keeping(const struct block *block)
{
    for (uint64_t i = 0; i < SAMPLES; i++)
        if (!process_page_is_absent(block->address + block->bytes / SAMPLES * i))
            return false;
    return true;
}

static bool clear(const struct block *block, CUstream stream)
{
    uint64_t deadline = clock_monotonic() + LONGEST_CLEARING;
    if (driver()->cuStreamQuery(stream) != CUDA_SUCCESS ||
        driver()->cuMemsetD8Async(block->address, 0, block->bytes, stream) != CUDA_SUCCESS)
        return false;
    CUresult result;
    do
        result = driver()->cuStreamQuery(stream);
    while (result == CUDA_ERROR_NOT_READY && clock_monotonic() < deadline);
    return result == CUDA_SUCCESS;
}

static bool renew(const struct block *block)
{
    struct visit visit;
    if (!context_visit(block->cache->context, &visit))
        return false;
    CUstream stream = context_fill_stream(block->cache->context);
    bool cleared = stream && clear(block, stream);
    context_leave(&visit);
    return cleared;
}

static CUresult give_back(uint64_t address)
{
    return driver()->cuMemFree_v2(address);
}

const struct kind managed_kind = {.may_keep = may_keep,
                                  .is_worth_keeping = is_worth_keeping,
                                  .renew = renew,
                                  .give_back = give_back};
