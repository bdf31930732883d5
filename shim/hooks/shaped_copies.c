/* Pitched copies, for the same reasons as copies.c. */
#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/pointers.h"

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

static struct span span_of(struct box box, struct extent extent)
{
    if (box.type == CU_MEMORYTYPE_ARRAY || !extent.width || !extent.height || !extent.depth)
        return (struct span){0};
    uint64_t base = box.type == CU_MEMORYTYPE_HOST ? (uintptr_t)box.host : box.device;
    uint64_t first_row = box.z * box.rows_per_layer + box.y;
    uint64_t more_rows = (extent.depth - 1) * box.rows_per_layer + extent.height - 1;
    size_t pitch = box.pitch ? box.pitch : extent.width;
    return (struct span){base + first_row * pitch + box.x, more_rows * pitch + extent.width};
}

static CUresult before_2d(const struct call *call, const CUDA_MEMCPY2D *c, CUstream stream)
{
    if (!c)
        return CUDA_SUCCESS;
    struct box from = {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcXInBytes,
                       c->srcY,          0,          c->srcPitch,  0};
    struct box to = {c->dstMemoryType, c->dstHost, c->dstDevice, c->dstXInBytes,
                     c->dstY,          0,          c->dstPitch,  0};
    struct extent extent = {c->WidthInBytes, c->Height, 1};
    return pointers_before_copy(call, span_of(to, extent), span_of(from, extent), stream);
}

/* A peer copy's description differs only in using two fields that are otherwise reserved. */
static CUresult before_3d(const struct call *call, const void *description, CUstream stream)
{
    CUDA_MEMCPY3D c;
    _Static_assert(sizeof c == sizeof(CUDA_MEMCPY3D_PEER), "the two have one layout");
    if (!description)
        return CUDA_SUCCESS;
    memcpy(&c, description, sizeof c);
    struct box from = {c.srcMemoryType, c.srcHost, c.srcDevice, c.srcXInBytes,
                       c.srcY,          c.srcZ,    c.srcPitch,  c.srcHeight};
    struct box to = {c.dstMemoryType, c.dstHost, c.dstDevice, c.dstXInBytes,
                     c.dstY,          c.dstZ,    c.dstPitch,  c.dstHeight};
    struct extent extent = {c.WidthInBytes, c.Height, c.Depth};
    return pointers_before_copy(call, span_of(to, extent), span_of(from, extent), stream);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    return before_2d(&call, copy, NULL) ?: driver()->cuMemcpy2D_v2(copy);
}

CUresult cuMemcpy2D_v2_ptds(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    return before_2d(&call, copy, NULL) ?: driver()->cuMemcpy2D_v2_ptds(copy);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_2d(&call, copy, stream) ?: driver()->cuMemcpy2DAsync_v2(copy, stream);
}

CUresult cuMemcpy2DAsync_v2_ptsz(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_2d(&call, copy, stream) ?: driver()->cuMemcpy2DAsync_v2_ptsz(copy, stream);
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    return before_2d(&call, copy, NULL) ?: driver()->cuMemcpy2DUnaligned_v2(copy);
}

CUresult cuMemcpy2DUnaligned_v2_ptds(const CUDA_MEMCPY2D *copy)
{
    ENTER_GATED_HOOK();
    return before_2d(&call, copy, NULL) ?: driver()->cuMemcpy2DUnaligned_v2_ptds(copy);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, NULL) ?: driver()->cuMemcpy3D_v2(copy);
}

CUresult cuMemcpy3D_v2_ptds(const CUDA_MEMCPY3D *copy)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, NULL) ?: driver()->cuMemcpy3D_v2_ptds(copy);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, stream) ?: driver()->cuMemcpy3DAsync_v2(copy, stream);
}

CUresult cuMemcpy3DAsync_v2_ptsz(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, stream) ?: driver()->cuMemcpy3DAsync_v2_ptsz(copy, stream);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, NULL) ?: driver()->cuMemcpy3DPeer(copy);
}

CUresult cuMemcpy3DPeer_ptds(const CUDA_MEMCPY3D_PEER *copy)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, NULL) ?: driver()->cuMemcpy3DPeer_ptds(copy);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, stream) ?: driver()->cuMemcpy3DPeerAsync(copy, stream);
}

CUresult cuMemcpy3DPeerAsync_ptsz(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, stream) ?: driver()->cuMemcpy3DPeerAsync_ptsz(copy, stream);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    ENTER_GATED_HOOK();
    return before_3d(&call, copy, NULL)
               ?: driver()->cuGraphAddMemcpyNode(node, graph, dependencies, count, copy, context);
}
