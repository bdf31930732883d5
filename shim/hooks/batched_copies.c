/* Batches of copies, for the same reasons as copies.c. */
#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/pointers.h"

#include <string.h>

#define OPERAND_POINTER 1

/* CUDA_MEMCPY3D_BATCH_OP, which older headers lack. Sizes count elements: bytes, unless the other
 * operand is an array. */
struct box_copy {
    struct operand {
        int type;
        uint64_t address, row_length, layer_height, hint;
    } from, to;
    uint64_t width, height, depth, options;
};

#if CUDA_VERSION >= 12080
_Static_assert(sizeof(struct box_copy) == sizeof(CUDA_MEMCPY3D_BATCH_OP),
               "the two have one layout");
#endif

static CUresult blame(CUresult result, size_t index, size_t *failed)
{
    if (failed)
        *failed = index;
    return result;
}

static CUresult before_batch(const struct call *call, const CUdeviceptr *to,
                             const CUdeviceptr *from, const size_t *sizes, size_t count,
                             size_t *failed, CUstream stream)
{
    for (size_t i = 0; to && from && sizes && i < count; i++) {
        CUresult result = pointers_before_copy(call, (struct span){to[i], sizes[i]},
                                               (struct span){from[i], sizes[i]}, stream);
        if (result != CUDA_SUCCESS)
            return blame(result, i, failed);
    }
    return CUDA_SUCCESS;
}

/* Too short if the elements are an array's. */
static struct span span_of(struct operand side, const struct box_copy *copy)
{
    if (side.type != OPERAND_POINTER || !copy->width || !copy->height || !copy->depth)
        return (struct span){0};
    uint64_t more_rows = (copy->depth - 1) * (side.layer_height ?: copy->height) + copy->height - 1;
    return (struct span){side.address, more_rows * (side.row_length ?: copy->width) + copy->width};
}

static CUresult before_3d_batch(const struct call *call, const void *copies, size_t count,
                                size_t *failed, CUstream stream)
{
    for (size_t i = 0; copies && i < count; i++) {
        struct box_copy copy;
        memcpy(&copy, (const char *)copies + i * sizeof copy, sizeof copy);
        if (copy.from.type != copy.to.type)
            pointers_all_copied(call);
        CUresult result =
            pointers_before_copy(call, span_of(copy.to, &copy), span_of(copy.from, &copy), stream);
        if (result != CUDA_SUCCESS)
            return blame(result, i, failed);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *indices, size_t attribute_count,
                            size_t *failed, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_batch(&call, to, from, sizes, count, failed, stream)
               ?: driver()->cuMemcpyBatchAsync(to, from, sizes, count, attributes, indices,
                                               attribute_count, failed, stream);
}

CUresult cuMemcpyBatchAsync_ptsz(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                 CUmemcpyAttributes *attributes, size_t *indices,
                                 size_t attribute_count, size_t *failed, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_batch(&call, to, from, sizes, count, failed, stream)
               ?: driver()->cuMemcpyBatchAsync_ptsz(to, from, sizes, count, attributes, indices,
                                                    attribute_count, failed, stream);
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *indices,
                               size_t attribute_count, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_batch(&call, to, from, sizes, count, NULL, stream)
               ?: driver()->cuMemcpyBatchAsync_v2(to, from, sizes, count, attributes, indices,
                                                  attribute_count, stream);
}

CUresult cuMemcpyBatchAsync_v2_ptsz(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                    CUmemcpyAttributes *attributes, size_t *indices,
                                    size_t attribute_count, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_batch(&call, to, from, sizes, count, NULL, stream)
               ?: driver()->cuMemcpyBatchAsync_v2_ptsz(to, from, sizes, count, attributes, indices,
                                                       attribute_count, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
                              unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d_batch(&call, copies, count, failed, stream)
               ?: driver()->cuMemcpy3DBatchAsync(count, copies, failed, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
                                   unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d_batch(&call, copies, count, failed, stream)
               ?: driver()->cuMemcpy3DBatchAsync_ptsz(count, copies, failed, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies,
                                 unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d_batch(&call, copies, count, NULL, stream)
               ?: driver()->cuMemcpy3DBatchAsync_v2(count, copies, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_v2_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies,
                                      unsigned long long flags, CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d_batch(&call, copies, count, NULL, stream)
               ?: driver()->cuMemcpy3DBatchAsync_v2_ptsz(count, copies, flags, stream);
}

CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags,
                                       CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d_batch(&call, copy, 1, NULL, stream)
               ?: driver()->cuMemcpy3DWithAttributesAsync(copy, flags, stream);
}

CUresult cuMemcpy3DWithAttributesAsync_ptsz(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags,
                                            CUstream stream)
{
    ENTER_GATED_HOOK();
    return before_3d_batch(&call, copy, 1, NULL, stream)
               ?: driver()->cuMemcpy3DWithAttributesAsync_ptsz(copy, flags, stream);
}
