/* Copies of one run of bytes, in each of their variants. */
#include "tests/sim/transfer.h"

static struct surface device(CUdeviceptr address)
{
    return (struct surface){.start = address};
}

static struct surface anywhere(CUdeviceptr address)
{
    return (struct surface){.start = address, .is_pageable = true};
}

static struct surface host(const void *pointer)
{
    return anywhere((uintptr_t)pointer);
}

static CUresult copy(struct surface to, struct surface from, size_t size, CUstream stream,
                     enum timing timing)
{
    return transfer_copy((struct copy){to, from, {size, 1, 1}}, stream, timing);
}

static CUresult array_run(CUarray array, size_t offset, size_t size, struct surface *surface)
{
    return array_surface(array, (struct shape){offset, 0, 0}, (struct shape){size, 1, 1}, surface);
}

static CUresult copy_to_array(CUarray array, size_t offset, const void *from, size_t size,
                              CUstream stream, enum timing timing)
{
    struct surface to;
    TRY(array_run(array, offset, size, &to));
    return copy(to, host(from), size, stream, timing);
}

static CUresult copy_from_array(void *to, CUarray array, size_t offset, size_t size,
                                CUstream stream, enum timing timing)
{
    struct surface from;
    TRY(array_run(array, offset, size, &from));
    return copy(host(to), from, size, stream, timing);
}

static CUresult copy_between_peers(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                   CUcontext from_context, size_t size, CUstream stream,
                                   enum timing timing)
{
    TRY(context_alive(context_named(to_context)));
    TRY(context_alive(context_named(from_context)));
    return copy(device(to), device(from), size, stream, timing);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(anywhere(to), anywhere(from), size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpy_ptds(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(anywhere(to), anywhere(from), size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(anywhere(to), anywhere(from), size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyAsync_ptsz(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(anywhere(to), anywhere(from), size, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), host(from), size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr to, const void *from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), host(from), size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), host(from), size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyHtoDAsync_v2_ptsz(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), host(from), size, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(host(to), device(from), size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyDtoH_v2_ptds(void *to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(host(to), device(from), size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(host(to), device(from), size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyDtoHAsync_v2_ptsz(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(host(to), device(from), size, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), device(from), size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyDtoD_v2_ptds(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), device(from), size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), device(from), size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyDtoDAsync_v2_ptsz(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy(device(to), device(from), size, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpyHtoA_v2(CUarray to, size_t offset, const void *from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_to_array(to, offset, from, size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyHtoA_v2_ptds(CUarray to, size_t offset, const void *from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_to_array(to, offset, from, size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void *from, size_t size,
                              CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_to_array(to, offset, from, size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyHtoAAsync_v2_ptsz(CUarray to, size_t offset, const void *from, size_t size,
                                   CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_to_array(to, offset, from, size, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpyAtoH_v2(void *to, CUarray from, size_t offset, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_from_array(to, from, offset, size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyAtoH_v2_ptds(void *to, CUarray from, size_t offset, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_from_array(to, from, offset, size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t offset, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_from_array(to, from, offset, size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyAtoHAsync_v2_ptsz(void *to, CUarray from, size_t offset, size_t size,
                                   CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_from_array(to, from, offset, size, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_to_array(to, offset, (void *)from, size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_from_array((void *)to, from, offset, size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyDtoA_v2_ptds(CUarray to, size_t offset, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_to_array(to, offset, (void *)from, size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyAtoD_v2_ptds(CUdeviceptr to, CUarray from, size_t offset, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_from_array((void *)to, from, offset, size, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_between_peers(to, to_context, from, from_context, size, NULL, SYNCHRONOUS);
}

CUresult cuMemcpyPeer_ptds(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return copy_between_peers(to, to_context, from, from_context, size, CU_STREAM_PER_THREAD,
                              SYNCHRONOUS);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_between_peers(to, to_context, from, from_context, size, stream, ASYNCHRONOUS);
}

CUresult cuMemcpyPeerAsync_ptsz(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                CUcontext from_context, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_between_peers(to, to_context, from, from_context, size, per_thread(stream),
                              ASYNCHRONOUS);
}
