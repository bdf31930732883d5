/* Linear copies. A copy can touch a cached registration, or another device's block. */
#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/pointers.h"
#include "tracker/progress.h"

static void before_copy(const struct call *call, uint64_t to, uint64_t from, size_t bytes,
                        CUstream stream)
{
    progress_count_call();
    pointer_copied(call, to, bytes, stream);
    pointer_copied(call, from, bytes, stream);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, NULL);
    return driver()->cuMemcpy(to, from, bytes);
}

CUresult cuMemcpy_ptds(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, NULL);
    return driver()->cuMemcpy_ptds(to, from, bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, stream);
    return driver()->cuMemcpyAsync(to, from, bytes, stream);
}

CUresult cuMemcpyAsync_ptsz(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, stream);
    return driver()->cuMemcpyAsync_ptsz(to, from, bytes, stream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, (uintptr_t)from, bytes, NULL);
    return driver()->cuMemcpyHtoD_v2(to, from, bytes);
}

CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr to, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, (uintptr_t)from, bytes, NULL);
    return driver()->cuMemcpyHtoD_v2_ptds(to, from, bytes);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, (uintptr_t)from, bytes, stream);
    return driver()->cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}

CUresult cuMemcpyHtoDAsync_v2_ptsz(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, (uintptr_t)from, bytes, stream);
    return driver()->cuMemcpyHtoDAsync_v2_ptsz(to, from, bytes, stream);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, from, bytes, NULL);
    return driver()->cuMemcpyDtoH_v2(to, from, bytes);
}

CUresult cuMemcpyDtoH_v2_ptds(void *to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, from, bytes, NULL);
    return driver()->cuMemcpyDtoH_v2_ptds(to, from, bytes);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, from, bytes, stream);
    return driver()->cuMemcpyDtoHAsync_v2(to, from, bytes, stream);
}

CUresult cuMemcpyDtoHAsync_v2_ptsz(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, from, bytes, stream);
    return driver()->cuMemcpyDtoHAsync_v2_ptsz(to, from, bytes, stream);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, NULL);
    return driver()->cuMemcpyDtoD_v2(to, from, bytes);
}

CUresult cuMemcpyDtoD_v2_ptds(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, NULL);
    return driver()->cuMemcpyDtoD_v2_ptds(to, from, bytes);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, stream);
    return driver()->cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

CUresult cuMemcpyDtoDAsync_v2_ptsz(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, stream);
    return driver()->cuMemcpyDtoDAsync_v2_ptsz(to, from, bytes, stream);
}

CUresult cuMemcpyHtoA_v2(CUarray to, size_t offset, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, 0, (uintptr_t)from, bytes, NULL);
    return driver()->cuMemcpyHtoA_v2(to, offset, from, bytes);
}

CUresult cuMemcpyHtoA_v2_ptds(CUarray to, size_t offset, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, 0, (uintptr_t)from, bytes, NULL);
    return driver()->cuMemcpyHtoA_v2_ptds(to, offset, from, bytes);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void *from, size_t bytes,
                              CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, 0, (uintptr_t)from, bytes, stream);
    return driver()->cuMemcpyHtoAAsync_v2(to, offset, from, bytes, stream);
}

CUresult cuMemcpyHtoAAsync_v2_ptsz(CUarray to, size_t offset, const void *from, size_t bytes,
                                   CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, 0, (uintptr_t)from, bytes, stream);
    return driver()->cuMemcpyHtoAAsync_v2_ptsz(to, offset, from, bytes, stream);
}

CUresult cuMemcpyAtoH_v2(void *to, CUarray from, size_t offset, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, 0, bytes, NULL);
    return driver()->cuMemcpyAtoH_v2(to, from, offset, bytes);
}

CUresult cuMemcpyAtoH_v2_ptds(void *to, CUarray from, size_t offset, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, 0, bytes, NULL);
    return driver()->cuMemcpyAtoH_v2_ptds(to, from, offset, bytes);
}

CUresult cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t offset, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, 0, bytes, stream);
    return driver()->cuMemcpyAtoHAsync_v2(to, from, offset, bytes, stream);
}

CUresult cuMemcpyAtoHAsync_v2_ptsz(void *to, CUarray from, size_t offset, size_t bytes,
                                   CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, (uintptr_t)to, 0, bytes, stream);
    return driver()->cuMemcpyAtoHAsync_v2_ptsz(to, from, offset, bytes, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, NULL);
    return driver()->cuMemcpyPeer(to, to_context, from, from_context, bytes);
}

CUresult cuMemcpyPeer_ptds(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, NULL);
    return driver()->cuMemcpyPeer_ptds(to, to_context, from, from_context, bytes);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, stream);
    return driver()->cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, stream);
}

CUresult cuMemcpyPeerAsync_ptsz(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                CUcontext from_context, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_copy(&call, to, from, bytes, stream);
    return driver()->cuMemcpyPeerAsync_ptsz(to, to_context, from, from_context, bytes, stream);
}
