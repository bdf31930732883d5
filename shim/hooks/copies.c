/* Linear copies. A copy can touch a freed block, a cached registration, or another device's block.
 */
#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/pointers.h"
#include "shim/cuda/staging.h"
#include "shim/hooks/streams.h"
#include "tracker/progress.h"

static CUresult before_copy(const struct call *call, uint64_t to, uint64_t from, size_t bytes,
                            CUstream stream)
{
    return pointers_before_copy(call, (struct span){to, bytes}, (struct span){from, bytes}, stream);
}

static CUresult check(const struct call *call, const struct copy *copy)
{
    if (progress_read(&progress->unfilled) &&
        (copy->direction == FROM_DEVICE ||
         (copy->direction == EITHER_WAY && pointers_lead_to_host(call, copy->to, copy->from))))
        progress_note_result();
    return before_copy(call, copy->to, copy->from, copy->bytes, copy->stream);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, from, bytes, EITHER_WAY, NULL, false);
    return check(&call, &copy) ?: STAGE(copy, driver()->cuMemcpy(to, from, bytes));
}

CUresult cuMemcpy_ptds(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, from, bytes, EITHER_WAY, CU_STREAM_PER_THREAD, false);
    return check(&call, &copy) ?: STAGE(copy, driver()->cuMemcpy_ptds(to, from, bytes));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, from, bytes, EITHER_WAY, stream, true);
    return check(&call, &copy) ?: STAGE(copy, driver()->cuMemcpyAsync(to, from, bytes, stream));
}

CUresult cuMemcpyAsync_ptsz(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, from, bytes, EITHER_WAY, per_thread(stream), true);
    return check(&call, &copy)
               ?: STAGE(copy, driver()->cuMemcpyAsync_ptsz(to, from, bytes, stream));
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, (uintptr_t)from, bytes, TO_DEVICE, NULL, false);
    return check(&call, &copy) ?: STAGE(copy, driver()->cuMemcpyHtoD_v2(to, from, bytes));
}

CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr to, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, (uintptr_t)from, bytes, TO_DEVICE, CU_STREAM_PER_THREAD, false);
    return check(&call, &copy) ?: STAGE(copy, driver()->cuMemcpyHtoD_v2_ptds(to, from, bytes));
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, (uintptr_t)from, bytes, TO_DEVICE, stream, true);
    return check(&call, &copy)
               ?: STAGE(copy, driver()->cuMemcpyHtoDAsync_v2(to, from, bytes, stream));
}

CUresult cuMemcpyHtoDAsync_v2_ptsz(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of(to, (uintptr_t)from, bytes, TO_DEVICE, per_thread(stream), true);
    return check(&call, &copy)
               ?: STAGE(copy, driver()->cuMemcpyHtoDAsync_v2_ptsz(to, from, bytes, stream));
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of((uintptr_t)to, from, bytes, FROM_DEVICE, NULL, false);
    return check(&call, &copy)
               ?: guard_after_wait(&call, STAGE(copy, driver()->cuMemcpyDtoH_v2(to, from, bytes)));
}

CUresult cuMemcpyDtoH_v2_ptds(void *to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    struct copy copy =
        copy_of((uintptr_t)to, from, bytes, FROM_DEVICE, CU_STREAM_PER_THREAD, false);
    return check(&call, &copy)
               ?: guard_after_wait(&call,
                                   STAGE(copy, driver()->cuMemcpyDtoH_v2_ptds(to, from, bytes)));
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of((uintptr_t)to, from, bytes, FROM_DEVICE, stream, true);
    return check(&call, &copy)
               ?: STAGE(copy, driver()->cuMemcpyDtoHAsync_v2(to, from, bytes, stream));
}

CUresult cuMemcpyDtoHAsync_v2_ptsz(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    struct copy copy = copy_of((uintptr_t)to, from, bytes, FROM_DEVICE, per_thread(stream), true);
    return check(&call, &copy)
               ?: STAGE(copy, driver()->cuMemcpyDtoHAsync_v2_ptsz(to, from, bytes, stream));
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, NULL) ?: driver()->cuMemcpyDtoD_v2(to, from, bytes);
}

CUresult cuMemcpyDtoD_v2_ptds(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, NULL)
               ?: driver()->cuMemcpyDtoD_v2_ptds(to, from, bytes);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, stream)
               ?: driver()->cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

CUresult cuMemcpyDtoDAsync_v2_ptsz(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, stream)
               ?: driver()->cuMemcpyDtoDAsync_v2_ptsz(to, from, bytes, stream);
}

CUresult cuMemcpyHtoA_v2(CUarray to, size_t offset, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, 0, (uintptr_t)from, bytes, NULL)
               ?: driver()->cuMemcpyHtoA_v2(to, offset, from, bytes);
}

CUresult cuMemcpyHtoA_v2_ptds(CUarray to, size_t offset, const void *from, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, 0, (uintptr_t)from, bytes, NULL)
               ?: driver()->cuMemcpyHtoA_v2_ptds(to, offset, from, bytes);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void *from, size_t bytes,
                              CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, 0, (uintptr_t)from, bytes, stream)
               ?: driver()->cuMemcpyHtoAAsync_v2(to, offset, from, bytes, stream);
}

CUresult cuMemcpyHtoAAsync_v2_ptsz(CUarray to, size_t offset, const void *from, size_t bytes,
                                   CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, 0, (uintptr_t)from, bytes, stream)
               ?: driver()->cuMemcpyHtoAAsync_v2_ptsz(to, offset, from, bytes, stream);
}

CUresult cuMemcpyAtoH_v2(void *to, CUarray from, size_t offset, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, (uintptr_t)to, 0, bytes, NULL)
               ?: driver()->cuMemcpyAtoH_v2(to, from, offset, bytes);
}

CUresult cuMemcpyAtoH_v2_ptds(void *to, CUarray from, size_t offset, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, (uintptr_t)to, 0, bytes, NULL)
               ?: driver()->cuMemcpyAtoH_v2_ptds(to, from, offset, bytes);
}

CUresult cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t offset, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, (uintptr_t)to, 0, bytes, stream)
               ?: driver()->cuMemcpyAtoHAsync_v2(to, from, offset, bytes, stream);
}

CUresult cuMemcpyAtoHAsync_v2_ptsz(void *to, CUarray from, size_t offset, size_t bytes,
                                   CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, (uintptr_t)to, 0, bytes, stream)
               ?: driver()->cuMemcpyAtoHAsync_v2_ptsz(to, from, offset, bytes, stream);
}

CUresult cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, 0, from, bytes, NULL)
               ?: driver()->cuMemcpyDtoA_v2(to, offset, from, bytes);
}

CUresult cuMemcpyDtoA_v2_ptds(CUarray to, size_t offset, CUdeviceptr from, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, 0, from, bytes, NULL)
               ?: driver()->cuMemcpyDtoA_v2_ptds(to, offset, from, bytes);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, 0, bytes, NULL)
               ?: driver()->cuMemcpyAtoD_v2(to, from, offset, bytes);
}

CUresult cuMemcpyAtoD_v2_ptds(CUdeviceptr to, CUarray from, size_t offset, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, 0, bytes, NULL)
               ?: driver()->cuMemcpyAtoD_v2_ptds(to, from, offset, bytes);
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                     CUmemcpyAttributes *attributes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, stream)
               ?: driver()->cuMemcpyWithAttributesAsync(to, from, bytes, attributes, stream);
}

CUresult cuMemcpyWithAttributesAsync_ptsz(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                          CUmemcpyAttributes *attributes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, stream)
               ?: driver()->cuMemcpyWithAttributesAsync_ptsz(to, from, bytes, attributes, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, NULL)
               ?: driver()->cuMemcpyPeer(to, to_context, from, from_context, bytes);
}

CUresult cuMemcpyPeer_ptds(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, NULL)
               ?: driver()->cuMemcpyPeer_ptds(to, to_context, from, from_context, bytes);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, stream)
               ?: driver()->cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, stream);
}

CUresult cuMemcpyPeerAsync_ptsz(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                CUcontext from_context, size_t bytes, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_copy(&call, to, from, bytes, stream)
               ?: driver()->cuMemcpyPeerAsync_ptsz(to, to_context, from, from_context, bytes,
                                                   stream);
}
