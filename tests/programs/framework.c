#include "tests/programs/framework.h"

CUdeviceptr framework_take(size_t bytes)
{
    CUdeviceptr address;
    return cuMemAlloc(&address, bytes) == CUDA_SUCCESS ? address : 0;
}

#define SEGMENT_BYTES ((size_t)64 << 20)

static const struct device CUDA = {1, 0}, CPU = {0, -1};
static CUdeviceptr next, end;
static size_t allocated, reserved;

CUdeviceptr tensor_new(size_t bytes)
{
    if (end - next < bytes) {
        size_t size = bytes > SEGMENT_BYTES ? bytes : SEGMENT_BYTES;
        CUdeviceptr segment = framework_take(size);
        if (!segment) {
            report_failure((int64_t)bytes, allocated, reserved, CUDA);
            return 0;
        }
        end = (next = segment) + size;
        reserved += size;
    }
    report_usage(&next, 8, 0, 0, CPU);
    report_usage((void *)next, (int64_t)bytes, allocated += bytes, reserved, CUDA);
    return (next += bytes) - bytes;
}

/* Only the latest tensor's room is used again. */
void tensor_delete(CUdeviceptr address, size_t bytes)
{
    next -= address + bytes == next ? bytes : 0;
    report_usage((void *)address, -(int64_t)bytes, allocated -= bytes, reserved, CUDA);
}
