/* Steps that copy, by every function, between blocks and host ranges. A range may be registered,
 * or have been, so these also show whether a cached registration can be seen. */
#include "tests/stress/model/model.h"

#define BUSY_MS 0.05

struct copy {
    CUdeviceptr to, from;
    size_t bytes;
    bool to_host;
    CUstream stream;
};

static CUresult copy_unified(struct copy c)
{
    if (one_in(2))
        return EITHER(cuMemcpy, cuMemcpy_ptds)(c.to, c.from, c.bytes);
    return EITHER(cuMemcpyAsync, cuMemcpyAsync_ptsz)(c.to, c.from, c.bytes, c.stream);
}

static CUresult copy_directed(struct copy c)
{
    void *host = (void *)(c.to_host ? c.to : c.from);
    bool waits = one_in(2);
    if (c.to_host && waits)
        return EITHER(cuMemcpyDtoH_v2, cuMemcpyDtoH_v2_ptds)(host, c.from, c.bytes);
    if (c.to_host)
        return EITHER(cuMemcpyDtoHAsync_v2, cuMemcpyDtoHAsync_v2_ptsz)(host, c.from, c.bytes,
                                                                       c.stream);
    if (waits)
        return EITHER(cuMemcpyHtoD_v2, cuMemcpyHtoD_v2_ptds)(c.to, host, c.bytes);
    return EITHER(cuMemcpyHtoDAsync_v2, cuMemcpyHtoDAsync_v2_ptsz)(c.to, host, c.bytes, c.stream);
}

/* The fields that the three kinds of descriptor share. */
#define ONE_ROW(c)                                                                                 \
    .srcMemoryType = (c).to_host ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,                      \
    .dstMemoryType = (c).to_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,                      \
    .srcHost = (void *)(c).from, .srcDevice = (c).from, .dstHost = (void *)(c).to,                 \
    .dstDevice = (c).to, .srcPitch = (c).bytes, .dstPitch = (c).bytes, .WidthInBytes = (c).bytes,  \
    .Height = 1

static CUresult copy_2d(struct copy c)
{
    CUDA_MEMCPY2D rows = {ONE_ROW(c)};
    if (one_in(3))
        return EITHER(cuMemcpy2DUnaligned_v2, cuMemcpy2DUnaligned_v2_ptds)(&rows);
    if (one_in(2))
        return EITHER(cuMemcpy2D_v2, cuMemcpy2D_v2_ptds)(&rows);
    return EITHER(cuMemcpy2DAsync_v2, cuMemcpy2DAsync_v2_ptsz)(&rows, c.stream);
}

static CUresult copy_3d(struct copy c)
{
    CUDA_MEMCPY3D box = {ONE_ROW(c), .Depth = 1};
    if (one_in(2))
        return EITHER(cuMemcpy3D_v2, cuMemcpy3D_v2_ptds)(&box);
    return EITHER(cuMemcpy3DAsync_v2, cuMemcpy3DAsync_v2_ptsz)(&box, c.stream);
}

static CUresult copy_3d_peer(struct copy c)
{
    CUDA_MEMCPY3D_PEER box = {ONE_ROW(c), .Depth = 1};
    if (one_in(2))
        return EITHER(cuMemcpy3DPeer, cuMemcpy3DPeer_ptds)(&box);
    return EITHER(cuMemcpy3DPeerAsync, cuMemcpy3DPeerAsync_ptsz)(&box, c.stream);
}

static CUresult copy_by_graph(struct copy c)
{
    CUDA_MEMCPY3D box = {ONE_ROW(c), .Depth = 1};
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    MUST(cuGraphCreate(&graph, 0));
    CUresult result = cuGraphAddMemcpyNode(&node, graph, NULL, 0, &box, NULL);
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cuGraphLaunch(executable, c.stream));
    MUST(cuStreamSynchronize(c.stream));
    MUST(cuGraphExecDestroy(executable));
    MUST(cuGraphDestroy(graph));
    return result;
}

static CUresult copy_in_batch(struct copy c)
{
#if CUDA_VERSION >= 12080
    CUmemcpyAttributes *how =
        &(CUmemcpyAttributes){.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUDA_MEMCPY3D_BATCH_OP *box = &(CUDA_MEMCPY3D_BATCH_OP){
        .src = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = c.from},
        .dst = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = c.to},
        .extent = {c.bytes, 1, 1},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
#else /* the header lacks these types, so only refusals can be compared */
    CUmemcpyAttributes *how = NULL;
    CUDA_MEMCPY3D_BATCH_OP *box = NULL;
#endif
    size_t first = 0, failed;
    switch (random_below(6)) {
    case 4:
        return EITHER(cuMemcpyWithAttributesAsync,
                      cuMemcpyWithAttributesAsync_ptsz)(c.to, c.from, c.bytes, how, c.stream);
    case 5:
        return EITHER(cuMemcpy3DWithAttributesAsync, cuMemcpy3DWithAttributesAsync_ptsz)(box, 0,
                                                                                         c.stream);
    case 0:
        return EITHER(cuMemcpyBatchAsync, cuMemcpyBatchAsync_ptsz)(&c.to, &c.from, &c.bytes, 1, how,
                                                                   &first, 1, &failed, c.stream);
    case 1:
        return EITHER(cuMemcpyBatchAsync_v2, cuMemcpyBatchAsync_v2_ptsz)(
            &c.to, &c.from, &c.bytes, 1, how, &first, 1, c.stream);
    case 2:
        return EITHER(cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_ptsz)(1, box, &failed, 0,
                                                                       c.stream);
    default:
        return EITHER(cuMemcpy3DBatchAsync_v2, cuMemcpy3DBatchAsync_v2_ptsz)(1, box, 0, c.stream);
    }
}

static CUresult copy_any_way(struct copy c)
{
    static CUresult (*const ways[])(struct copy) = {
        copy_unified, copy_directed, copy_2d, copy_3d, copy_3d_peer, copy_by_graph, copy_in_batch};
    return ONE_OF(ways)(c);
}

static CUresult copy_with_array(struct copy c)
{
    CUarray array = (CUarray)(c.to_host ? c.from : c.to);
    void *host = (void *)(c.to_host ? c.to : c.from);
    bool waits = one_in(2);
    if (one_in(4)) /* the simulator takes any address for these */
        return c.to_host ? EITHER(cuMemcpyAtoD_v2, cuMemcpyAtoD_v2_ptds)(c.to, array, 0, c.bytes)
                         : EITHER(cuMemcpyDtoA_v2, cuMemcpyDtoA_v2_ptds)(array, 0, c.from, c.bytes);
    if (c.to_host && waits)
        return EITHER(cuMemcpyAtoH_v2, cuMemcpyAtoH_v2_ptds)(host, array, 0, c.bytes);
    if (c.to_host)
        return EITHER(cuMemcpyAtoHAsync_v2, cuMemcpyAtoHAsync_v2_ptsz)(host, array, 0, c.bytes,
                                                                       c.stream);
    if (waits)
        return EITHER(cuMemcpyHtoA_v2, cuMemcpyHtoA_v2_ptds)(array, 0, host, c.bytes);
    return EITHER(cuMemcpyHtoAAsync_v2, cuMemcpyHtoAAsync_v2_ptsz)(array, 0, host, c.bytes,
                                                                   c.stream);
}

/* Ends the work on a block, and forgets its pattern. */
static void claim(struct block *block)
{
    enter(block->context);
    MUST(cuCtxSynchronize());
    block->written = false;
}

static char *claim_range(void)
{
    char *range = ONE_OF(ranges);
    struct block *registered = block_registered_at(range);
    if (registered)
        claim(registered);
    return range;
}

static void round_trip(struct block *block, CUresult (*copy)(struct copy))
{
    char *source = claim_range(), *target = claim_range(), byte = (char)(1 + random_below(100));
    size_t bytes = 1 + random_below(block->bytes < 8 * KiB ? block->bytes : 8 * KiB), same = 0;
    CUstream stream = block->context->stream;
    claim(block);
    memset(source, byte, bytes);
    MUST(spin(stream, BUSY_MS));
    bool sent =
        OBSERVE(copy((struct copy){block->address, (uintptr_t)source, bytes, false, stream}));
    if (!block_registered_at(source)) /* pageable memory has been read by now */
        memset(source, 0, bytes);
    MUST(cuCtxSynchronize());
    memset(target, 0, bytes);
    if (!sent ||
        !OBSERVE(copy((struct copy){(uintptr_t)target, block->address, bytes, true, stream})))
        return;
    MUST(cuCtxSynchronize());
    while (same < bytes && target[same] == byte)
        same++;
    CHECK_EQUAL(same, bytes);
}

void step_round_trip(void)
{
    struct block *block = random_block(MANAGED);
    if (block)
        round_trip(block, copy_any_way);
}

void step_array_round_trip(void)
{
    for (struct block *block = blocks; block < blocks + BLOCKS; block++)
        if (block->live && block->kind == ARRAY)
            round_trip(block, copy_with_array);
}

static CUresult copy_between(const struct block *to, const struct block *from, CUstream stream)
{
    CUdeviceptr a = to->address, b = from->address;
    CUcontext own = to->context->handle, peer = from->context->handle;
    switch (random_below(4)) {
    case 0:
        return EITHER(cuMemcpyDtoD_v2, cuMemcpyDtoD_v2_ptds)(a, b, 4);
    case 1:
        return EITHER(cuMemcpyDtoDAsync_v2, cuMemcpyDtoDAsync_v2_ptsz)(a, b, 4, stream);
    case 2:
        return EITHER(cuMemcpyPeer, cuMemcpyPeer_ptds)(a, own, b, peer, 4);
    default:
        return EITHER(cuMemcpyPeerAsync, cuMemcpyPeerAsync_ptsz)(a, own, b, peer, 4, stream);
    }
}

void step_device_copy(void)
{
    struct block *to = random_block(PITCHED), *from = random_block(PITCHED);
    uint32_t value = (uint32_t)random_below(UINT32_MAX);
    if (!to || !from)
        return;
    claim(from);
    MUST(cuMemsetD32_v2(from->address, value, 1));
    MUST(cuCtxSynchronize());
    claim(to);
    if (OBSERVE(copy_between(to, from, to->context->stream)))
        CHECK(holds_words(to->address, 4, value));
}

#define MEMSET(bits, c)                                                                            \
    (one_in(2) ? EITHER(cuMemsetD##bits##_v2, cuMemsetD##bits##_v2_ptds)((c).to, 1,                \
                                                                         (c).bytes * 8 / (bits))   \
               : EITHER(cuMemsetD##bits##Async, cuMemsetD##bits##Async_ptsz)(                      \
                     (c).to, 1, (c).bytes * 8 / (bits), (c).stream))
#define MEMSET_2D(bits, c)                                                                         \
    (one_in(2) ? EITHER(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##_v2_ptds)(                      \
                     (c).to, (c).bytes / 2, 1, (c).bytes * 4 / (bits), 2)                          \
               : EITHER(cuMemsetD2D##bits##Async, cuMemsetD2D##bits##Async_ptsz)(                  \
                     (c).to, (c).bytes / 2, 1, (c).bytes * 4 / (bits), 2, (c).stream))

static CUresult set_run(struct copy c)
{
    return one_in(3) ? MEMSET(8, c) : one_in(2) ? MEMSET(16, c) : MEMSET(32, c);
}

static CUresult set_rows(struct copy c)
{
    return one_in(3) ? MEMSET_2D(8, c) : one_in(2) ? MEMSET_2D(16, c) : MEMSET_2D(32, c);
}

/* Up to a block's last byte, or a word further where the driver's rounding leaves a gap. Copies go
 * the same way. */
void step_memset(void)
{
    struct block *block = random_block(PITCHED);
    if (!block || block->bytes < 16)
        return;
    char *source = claim_range();
    claim(block);
    CUdeviceptr end = block->address + block->bytes + (block->bytes % 512 && one_in(2) ? 4 : 0);
    struct copy last = {end - 16, (uintptr_t)source, 16, false, block->context->stream};
    int version;
    MUST(cuDriverGetVersion(&version));
    bool batched = one_in(2) && version >= 13020;
    OBSERVE(one_in(3) ? (batched ? copy_in_batch : copy_3d)(last)
                      : EITHER(set_run, set_rows)(last));
    MUST(cuCtxSynchronize());
}
