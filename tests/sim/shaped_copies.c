/* Copies in two and three dimensions. */
#include "tests/sim/capture.h"
#include "tests/sim/transfer.h"

/* One side of a copy, as the three kinds of descriptor all give it. */
struct side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    struct shape origin;
    size_t pitch, height;
};

#define SIDE(descriptor, end, z, height)                                                           \
    ((struct side){(descriptor)->end##MemoryType,                                                  \
                   (descriptor)->end##Host,                                                        \
                   (descriptor)->end##Device,                                                      \
                   (descriptor)->end##Array,                                                       \
                   {(descriptor)->end##XInBytes, (descriptor)->end##Y, z},                         \
                   (descriptor)->end##Pitch,                                                       \
                   height})

static CUresult locate(struct side side, struct shape shape, struct surface *surface)
{
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return array_surface(side.array, side.origin, shape, surface);
    if (side.type < CU_MEMORYTYPE_HOST || side.type > CU_MEMORYTYPE_UNIFIED)
        return CUDA_ERROR_INVALID_VALUE;
    struct surface whole = {side.type == CU_MEMORYTYPE_HOST ? (uintptr_t)side.host : side.device,
                            side.pitch, side.pitch * side.height,
                            side.type != CU_MEMORYTYPE_DEVICE};
    *surface = surface_from(whole, side.origin);
    return CUDA_SUCCESS;
}

static CUresult describe(struct side to, struct side from, struct shape shape, struct copy *copy)
{
    copy->shape = shape;
    TRY(locate(to, shape, &copy->to));
    return locate(from, shape, &copy->from);
}

static CUresult describe_3d(const CUDA_MEMCPY3D *box, struct copy *copy)
{
    if (!box)
        return CUDA_ERROR_INVALID_VALUE;
    return describe(SIDE(box, dst, box->dstZ, box->dstHeight),
                    SIDE(box, src, box->srcZ, box->srcHeight),
                    (struct shape){box->WidthInBytes, box->Height, box->Depth}, copy);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *rows, CUstream stream, enum timing timing)
{
    struct copy copy;
    if (!rows)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(describe(SIDE(rows, dst, 0, 0), SIDE(rows, src, 0, 0),
                 (struct shape){rows->WidthInBytes, rows->Height, 1}, &copy));
    return transfer_copy(copy, stream, timing);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *box, CUstream stream, enum timing timing)
{
    struct copy copy;
    TRY(describe_3d(box, &copy));
    return transfer_copy(copy, stream, timing);
}

/* The peer descriptor is the plain one with contexts in its reserved fields. */
static CUresult copy_3d_peer(const CUDA_MEMCPY3D_PEER *peer_box, CUstream stream,
                             enum timing timing)
{
    CUDA_MEMCPY3D box;
    _Static_assert(sizeof box == sizeof *peer_box, "the descriptors must share a layout");
    if (!peer_box)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(&box, peer_box, sizeof box);
    return copy_3d(&box, stream, timing);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *rows)
{
    ENTER(NEEDS_CONTEXT);
    return copy_2d(rows, NULL, SYNCHRONOUS);
}

CUresult cuMemcpy2D_v2_ptds(const CUDA_MEMCPY2D *rows)
{
    ENTER(NEEDS_CONTEXT);
    return copy_2d(rows, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_2d(rows, stream, ASYNCHRONOUS);
}

CUresult cuMemcpy2DAsync_v2_ptsz(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_2d(rows, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *rows)
{
    ENTER(NEEDS_CONTEXT);
    return copy_2d(rows, NULL, SYNCHRONOUS);
}

CUresult cuMemcpy2DUnaligned_v2_ptds(const CUDA_MEMCPY2D *rows)
{
    ENTER(NEEDS_CONTEXT);
    return copy_2d(rows, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *box)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d(box, NULL, SYNCHRONOUS);
}

CUresult cuMemcpy3D_v2_ptds(const CUDA_MEMCPY3D *box)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d(box, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *box, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d(box, stream, ASYNCHRONOUS);
}

CUresult cuMemcpy3DAsync_v2_ptsz(const CUDA_MEMCPY3D *box, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d(box, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *box)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d_peer(box, NULL, SYNCHRONOUS);
}

CUresult cuMemcpy3DPeer_ptds(const CUDA_MEMCPY3D_PEER *box)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d_peer(box, CU_STREAM_PER_THREAD, SYNCHRONOUS);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *box, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d_peer(box, stream, ASYNCHRONOUS);
}

CUresult cuMemcpy3DPeerAsync_ptsz(const CUDA_MEMCPY3D_PEER *box, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_3d_peer(box, per_thread(stream), ASYNCHRONOUS);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after,
                              size_t count, const CUDA_MEMCPY3D *box, CUcontext context)
{
    ENTER(NEEDS_DRIVER);
    struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    struct copy copy;
    struct work work;
    if (!node || !graph || (count && !after))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(context_status(context_named(context)));
    TRY(describe_3d(box, &copy));
    TRY(copy_work(copy, &work));
    *node = (CUgraphNode)graph_add(graph, work);
    return CUDA_SUCCESS;
}
