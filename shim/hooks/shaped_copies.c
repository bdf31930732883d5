/* Pitched and batched copies, for the same reasons as copies.c. */
#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/pointers.h"
#include "tracker/progress.h"

#include <string.h>

/* One end of a copy: a box in pitched memory. */
struct box {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, rows_per_layer;
};

struct extent {
    size_t width, height, depth;
};

static void box_copied(const struct call *call, struct box box, struct extent extent,
                       CUstream stream)
{
    if (box.type == CU_MEMORYTYPE_ARRAY || !extent.height || !extent.depth)
        return;
    uint64_t base = box.type == CU_MEMORYTYPE_HOST ? (uintptr_t)box.host : box.device;
    uint64_t first_row = box.z * box.rows_per_layer + box.y;
    uint64_t more_rows = (extent.depth - 1) * box.rows_per_layer + extent.height - 1;
    size_t pitch = box.pitch ? box.pitch : extent.width;
    pointer_copied(call, base + first_row * pitch + box.x, more_rows * pitch + extent.width,
                   stream);
}

static void before_2d(const struct call *call, const CUDA_MEMCPY2D *c, CUstream stream)
{
    progress_count_call();
    if (!c)
        return;
    struct box from = {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcXInBytes,
                       c->srcY,          0,          c->srcPitch,  0};
    struct box to = {c->dstMemoryType, c->dstHost, c->dstDevice, c->dstXInBytes,
                     c->dstY,          0,          c->dstPitch,  0};
    struct extent extent = {c->WidthInBytes, c->Height, 1};
    box_copied(call, from, extent, stream);
    box_copied(call, to, extent, stream);
}

/* A peer copy's description differs only in using two fields that are otherwise reserved. */
static void before_3d(const struct call *call, const void *description, CUstream stream)
{
    CUDA_MEMCPY3D c;
    _Static_assert(sizeof c == sizeof(CUDA_MEMCPY3D_PEER), "the two have one layout");
    progress_count_call();
    if (!description)
        return;
    memcpy(&c, description, sizeof c);
    struct box from = {c.srcMemoryType, c.srcHost, c.srcDevice, c.srcXInBytes,
                       c.srcY,          c.srcZ,    c.srcPitch,  c.srcHeight};
    struct box to = {c.dstMemoryType, c.dstHost, c.dstDevice, c.dstXInBytes,
                     c.dstY,          c.dstZ,    c.dstPitch,  c.dstHeight};
    struct extent extent = {c.WidthInBytes, c.Height, c.Depth};
    box_copied(call, from, extent, stream);
    box_copied(call, to, extent, stream);
}

static void before_batch(const struct call *call, const CUdeviceptr *to, const CUdeviceptr *from,
                         const size_t *sizes, size_t count, CUstream stream)
{
    progress_count_call();
    for (size_t i = 0; to && from && sizes && i < count; i++) {
        pointer_copied(call, to[i], sizes[i], stream);
        pointer_copied(call, from[i], sizes[i], stream);
    }
}

/* Older headers do not describe these copies, so nothing is assumed of what they touch. */
static void before_3d_batch(const struct call *call)
{
    progress_count_call();
    pointers_all_copied(call);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    before_2d(&call, copy, NULL);
    return driver()->cuMemcpy2D_v2(copy);
}

CUresult cuMemcpy2D_v2_ptds(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    before_2d(&call, copy, NULL);
    return driver()->cuMemcpy2D_v2_ptds(copy);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_2d(&call, copy, stream);
    return driver()->cuMemcpy2DAsync_v2(copy, stream);
}

CUresult cuMemcpy2DAsync_v2_ptsz(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_2d(&call, copy, stream);
    return driver()->cuMemcpy2DAsync_v2_ptsz(copy, stream);
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    before_2d(&call, copy, NULL);
    return driver()->cuMemcpy2DUnaligned_v2(copy);
}

CUresult cuMemcpy2DUnaligned_v2_ptds(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    before_2d(&call, copy, NULL);
    return driver()->cuMemcpy2DUnaligned_v2_ptds(copy);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, NULL);
    return driver()->cuMemcpy3D_v2(copy);
}

CUresult cuMemcpy3D_v2_ptds(const CUDA_MEMCPY3D *copy)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, NULL);
    return driver()->cuMemcpy3D_v2_ptds(copy);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, stream);
    return driver()->cuMemcpy3DAsync_v2(copy, stream);
}

CUresult cuMemcpy3DAsync_v2_ptsz(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, stream);
    return driver()->cuMemcpy3DAsync_v2_ptsz(copy, stream);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, NULL);
    return driver()->cuMemcpy3DPeer(copy);
}

CUresult cuMemcpy3DPeer_ptds(const CUDA_MEMCPY3D_PEER *copy)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, NULL);
    return driver()->cuMemcpy3DPeer_ptds(copy);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, stream);
    return driver()->cuMemcpy3DPeerAsync(copy, stream);
}

CUresult cuMemcpy3DPeerAsync_ptsz(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, stream);
    return driver()->cuMemcpy3DPeerAsync_ptsz(copy, stream);
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *indices, size_t attribute_count,
                            size_t *failed, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_batch(&call, to, from, sizes, count, stream);
    return driver()->cuMemcpyBatchAsync(to, from, sizes, count, attributes, indices,
                                        attribute_count, failed, stream);
}

CUresult cuMemcpyBatchAsync_ptsz(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                 CUmemcpyAttributes *attributes, size_t *indices,
                                 size_t attribute_count, size_t *failed, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_batch(&call, to, from, sizes, count, stream);
    return driver()->cuMemcpyBatchAsync_ptsz(to, from, sizes, count, attributes, indices,
                                             attribute_count, failed, stream);
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *indices,
                               size_t attribute_count, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_batch(&call, to, from, sizes, count, stream);
    return driver()->cuMemcpyBatchAsync_v2(to, from, sizes, count, attributes, indices,
                                           attribute_count, stream);
}

CUresult cuMemcpyBatchAsync_v2_ptsz(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                    CUmemcpyAttributes *attributes, size_t *indices,
                                    size_t attribute_count, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_batch(&call, to, from, sizes, count, stream);
    return driver()->cuMemcpyBatchAsync_v2_ptsz(to, from, sizes, count, attributes, indices,
                                                attribute_count, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
                              unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d_batch(&call);
    return driver()->cuMemcpy3DBatchAsync(count, copies, failed, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
                                   unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d_batch(&call);
    return driver()->cuMemcpy3DBatchAsync_ptsz(count, copies, failed, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies,
                                 unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d_batch(&call);
    return driver()->cuMemcpy3DBatchAsync_v2(count, copies, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_v2_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies,
                                      unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    before_3d_batch(&call);
    return driver()->cuMemcpy3DBatchAsync_v2_ptsz(count, copies, flags, stream);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    ENTER_GATED_HOOK();
    before_3d(&call, copy, NULL);
    return driver()->cuGraphAddMemcpyNode(node, graph, dependencies, count, copy, context);
}
