#include "shim/cuda/fill.h"

#include "shim/cuda/call.h"
#include "shim/cuda/contexts.h"
#include "shim/output/log.h"

#include <string.h>

/* NaN as a float of any width, and -1 as an integer. */
#define POISON_BYTE 0xFF

/* On a stream of its own, so that it waits for none of the program's work. */
static bool fill_on_device(const struct context *context, CUdeviceptr address, size_t bytes,
                           unsigned char value)
{
    struct visit visit;
    CUstream stream = context->fill_stream;
    if (!stream || !context_visit(context, &visit))
        return false;
    bool filled = driver()->cuMemsetD8Async(address, value, bytes, stream) == CUDA_SUCCESS &&
                  driver()->cuStreamSynchronize(stream) == CUDA_SUCCESS;
    context_leave(&visit);
    return filled;
}

__attribute__((noinline)) void fill_block(unsigned long long context_id, bool on_host,
                                          uint64_t address, uint64_t bytes)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    unsigned char value = settings.options.fill == FILL_POISON ? POISON_BYTE : 0;
    struct context *context = context_hold_unless_ended(context_id);
    if (!context)
        return;
    if (on_host)
        memset((void *)address, value, bytes);
    else if (!fill_on_device(context, address, bytes, value) && !atomic_flag_test_and_set(&warned))
        log_line("CUPOOL_FILL: the driver refused to fill a block, which is left as it is");
    context_let_go(context);
}
