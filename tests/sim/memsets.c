/* Memsets, in each of their variants. None makes the host wait. */
#include "tests/sim/transfer.h"

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t value, size_t value_size, size_t count,
                     size_t height, CUstream stream)
{
    if ((to | pitch) % value_size || count > SIZE_MAX / value_size)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t filled = value_size; filled < sizeof value; filled *= 2)
        value |= value << 8 * filled;
    return transfer_fill((struct surface){.start = to, .pitch = pitch},
                         (struct shape){count * value_size, height, 1}, value, stream);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, NULL);
}

CUresult cuMemsetD8_v2_ptds(CUdeviceptr to, unsigned char value, size_t count)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, CU_STREAM_PER_THREAD);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, stream);
}

CUresult cuMemsetD8Async_ptsz(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, per_thread(stream));
}

CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, NULL);
}

CUresult cuMemsetD16_v2_ptds(CUdeviceptr to, unsigned short value, size_t count)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, CU_STREAM_PER_THREAD);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, stream);
}

CUresult cuMemsetD16Async_ptsz(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, per_thread(stream));
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, NULL);
}

CUresult cuMemsetD32_v2_ptds(CUdeviceptr to, unsigned value, size_t count)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, CU_STREAM_PER_THREAD);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, stream);
}

CUresult cuMemsetD32Async_ptsz(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, 0, value, sizeof value, count, 1, per_thread(stream));
}

CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                         size_t height)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, NULL);
}

CUresult cuMemsetD2D8_v2_ptds(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                              size_t height)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, CU_STREAM_PER_THREAD);
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, stream);
}

CUresult cuMemsetD2D8Async_ptsz(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                                size_t height, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, per_thread(stream));
}

CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                          size_t height)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, NULL);
}

CUresult cuMemsetD2D16_v2_ptds(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                               size_t height)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, CU_STREAM_PER_THREAD);
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, stream);
}

CUresult cuMemsetD2D16Async_ptsz(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                                 size_t height, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, per_thread(stream));
}

CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, NULL);
}

CUresult cuMemsetD2D32_v2_ptds(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                               size_t height)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, CU_STREAM_PER_THREAD);
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                            size_t height, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, stream);
}

CUresult cuMemsetD2D32Async_ptsz(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                                 size_t height, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return fill(to, pitch, value, sizeof value, width, height, per_thread(stream));
}
