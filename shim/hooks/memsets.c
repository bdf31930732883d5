/* Memsets, which must fail on a freed block as they do without the cache. */
#include "shim/cuda/driver.h"
#include "shim/cuda/pointers.h"
#include "shim/hooks/streams.h"

static CUresult before_set(const struct call *call, CUdeviceptr to, size_t pitch, size_t width,
                           size_t height, CUstream stream)
{
    struct span span = {to, width && height ? (height - 1) * pitch + width : 0};
    return pointers_before_memset(call, span, stream);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, NULL)
               ?: driver()->cuMemsetD8_v2(to, value, count);
}

CUresult cuMemsetD8_v2_ptds(CUdeviceptr to, unsigned char value, size_t count)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, CU_STREAM_PER_THREAD)
               ?: driver()->cuMemsetD8_v2_ptds(to, value, count);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, stream)
               ?: driver()->cuMemsetD8Async(to, value, count, stream);
}

CUresult cuMemsetD8Async_ptsz(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, per_thread(stream))
               ?: driver()->cuMemsetD8Async_ptsz(to, value, count, stream);
}

CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, NULL)
               ?: driver()->cuMemsetD16_v2(to, value, count);
}

CUresult cuMemsetD16_v2_ptds(CUdeviceptr to, unsigned short value, size_t count)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, CU_STREAM_PER_THREAD)
               ?: driver()->cuMemsetD16_v2_ptds(to, value, count);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, stream)
               ?: driver()->cuMemsetD16Async(to, value, count, stream);
}

CUresult cuMemsetD16Async_ptsz(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, per_thread(stream))
               ?: driver()->cuMemsetD16Async_ptsz(to, value, count, stream);
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, NULL)
               ?: driver()->cuMemsetD32_v2(to, value, count);
}

CUresult cuMemsetD32_v2_ptds(CUdeviceptr to, unsigned value, size_t count)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, CU_STREAM_PER_THREAD)
               ?: driver()->cuMemsetD32_v2_ptds(to, value, count);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, stream)
               ?: driver()->cuMemsetD32Async(to, value, count, stream);
}

CUresult cuMemsetD32Async_ptsz(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, 0, count * sizeof value, 1, per_thread(stream))
               ?: driver()->cuMemsetD32Async_ptsz(to, value, count, stream);
}

CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                         size_t height)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, NULL)
               ?: driver()->cuMemsetD2D8_v2(to, pitch, value, width, height);
}

CUresult cuMemsetD2D8_v2_ptds(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                              size_t height)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, CU_STREAM_PER_THREAD)
               ?: driver()->cuMemsetD2D8_v2_ptds(to, pitch, value, width, height);
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, stream)
               ?: driver()->cuMemsetD2D8Async(to, pitch, value, width, height, stream);
}

CUresult cuMemsetD2D8Async_ptsz(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                                size_t height, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, per_thread(stream))
               ?: driver()->cuMemsetD2D8Async_ptsz(to, pitch, value, width, height, stream);
}

CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                          size_t height)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, NULL)
               ?: driver()->cuMemsetD2D16_v2(to, pitch, value, width, height);
}

CUresult cuMemsetD2D16_v2_ptds(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                               size_t height)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, CU_STREAM_PER_THREAD)
               ?: driver()->cuMemsetD2D16_v2_ptds(to, pitch, value, width, height);
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, stream)
               ?: driver()->cuMemsetD2D16Async(to, pitch, value, width, height, stream);
}

CUresult cuMemsetD2D16Async_ptsz(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                                 size_t height, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, per_thread(stream))
               ?: driver()->cuMemsetD2D16Async_ptsz(to, pitch, value, width, height, stream);
}

CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, NULL)
               ?: driver()->cuMemsetD2D32_v2(to, pitch, value, width, height);
}

CUresult cuMemsetD2D32_v2_ptds(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                               size_t height)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, CU_STREAM_PER_THREAD)
               ?: driver()->cuMemsetD2D32_v2_ptds(to, pitch, value, width, height);
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                            size_t height, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, stream)
               ?: driver()->cuMemsetD2D32Async(to, pitch, value, width, height, stream);
}

CUresult cuMemsetD2D32Async_ptsz(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                                 size_t height, CUstream stream)
{
    ENTER_HOOK();
    return before_set(&call, to, pitch, width * sizeof value, height, per_thread(stream))
               ?: driver()->cuMemsetD2D32Async_ptsz(to, pitch, value, width, height, stream);
}
