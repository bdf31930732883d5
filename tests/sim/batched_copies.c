/* Batches of copies, queued one by one. */
#include "tests/sim/transfer.h"

#include <sys/param.h>

struct runs {
    const CUdeviceptr *to, *from;
    const size_t *sizes;
    size_t count;
    bool has_attributes;
};

static CUresult check_batch(bool is_valid, CUstream stream, size_t *failed)
{
    if (failed)
        *failed = SIZE_MAX;
    return is_valid && stream && stream != CU_STREAM_LEGACY ? CUDA_SUCCESS
                                                            : CUDA_ERROR_INVALID_VALUE;
}

static CUresult blame(CUresult result, size_t index, size_t *failed)
{
    if (result != CUDA_SUCCESS && failed)
        *failed = index;
    return result;
}

static CUresult copy_runs(struct runs runs, size_t *failed, CUstream stream)
{
    TRY(check_batch(runs.to && runs.from && runs.sizes && runs.count && runs.has_attributes, stream,
                    failed));
    for (size_t i = 0; i < runs.count; i++) {
        struct copy copy = {{.start = runs.to[i], .is_pageable = true},
                            {.start = runs.from[i], .is_pageable = true},
                            {runs.sizes[i], 1, 1}};
        TRY(blame(transfer_copy(copy, stream, ASYNCHRONOUS), i, failed));
    }
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12080

/* Widths count elements of the array, if either side is one, and otherwise bytes. */
static size_t element_size(const CUmemcpy3DOperand *side)
{
    const struct array *array = side->type == CU_MEMCPY_OPERAND_TYPE_ARRAY
                                    ? handle_find(side->op.array.array, HANDLE_ARRAY)
                                    : NULL;
    return array ? array->element_size : 1;
}

static CUresult locate(const CUmemcpy3DOperand *side, size_t element, struct shape shape,
                       struct surface *surface)
{
    if (side->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        CUoffset3D at = side->op.array.offset;
        return array_surface(side->op.array.array, (struct shape){at.x * element, at.y, at.z},
                             shape, surface);
    }
    size_t pitch = side->op.ptr.rowLength ? side->op.ptr.rowLength * element : shape.width;
    size_t height = side->op.ptr.layerHeight ? side->op.ptr.layerHeight : shape.height;
    *surface = (struct surface){side->op.ptr.ptr, pitch, pitch * height, true};
    return side->type == CU_MEMCPY_OPERAND_TYPE_POINTER ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult copy_box(const CUDA_MEMCPY3D_BATCH_OP *boxes, size_t index, CUstream stream)
{
    const CUDA_MEMCPY3D_BATCH_OP *box = &boxes[index];
    size_t element = MAX(element_size(&box->src), element_size(&box->dst));
    struct copy copy = {
        .shape = {box->extent.width * element, box->extent.height, box->extent.depth}};
    TRY(locate(&box->dst, element, copy.shape, &copy.to));
    TRY(locate(&box->src, element, copy.shape, &copy.from));
    return transfer_copy(copy, stream, ASYNCHRONOUS);
}

#else /* The header does not say what a box is, so no test built with it can pass one. */

static CUresult copy_box(const CUDA_MEMCPY3D_BATCH_OP *boxes, size_t index, CUstream stream)
{
    (void)boxes, (void)index, (void)stream;
    return CUDA_ERROR_NOT_SUPPORTED;
}

#endif

static CUresult copy_boxes(size_t count, const CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed,
                           unsigned long long flags, CUstream stream)
{
    TRY(check_batch(count && boxes && !flags, stream, failed));
    for (size_t i = 0; i < count; i++)
        TRY(blame(copy_box(boxes, i, stream), i, failed));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
                            size_t *failed, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_runs((struct runs){to, from, sizes, count, attributes && starts && attribute_count},
                     failed, stream);
}

CUresult cuMemcpyBatchAsync_ptsz(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                 CUmemcpyAttributes *attributes, size_t *starts,
                                 size_t attribute_count, size_t *failed, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_runs((struct runs){to, from, sizes, count, attributes && starts && attribute_count},
                     failed, per_thread(stream));
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *starts,
                               size_t attribute_count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_runs((struct runs){to, from, sizes, count, attributes && starts && attribute_count},
                     NULL, stream);
}

CUresult cuMemcpyBatchAsync_v2_ptsz(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                    CUmemcpyAttributes *attributes, size_t *starts,
                                    size_t attribute_count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_runs((struct runs){to, from, sizes, count, attributes && starts && attribute_count},
                     NULL, per_thread(stream));
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed,
                              unsigned long long flags, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_boxes(count, boxes, failed, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed,
                                   unsigned long long flags, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_boxes(count, boxes, failed, flags, per_thread(stream));
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes,
                                 unsigned long long flags, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_boxes(count, boxes, NULL, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_v2_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes,
                                      unsigned long long flags, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_boxes(count, boxes, NULL, flags, per_thread(stream));
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                     CUmemcpyAttributes *attributes, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_runs((struct runs){&to, &from, &size, 1, attributes != NULL}, NULL, stream);
}

CUresult cuMemcpyWithAttributesAsync_ptsz(CUdeviceptr to, CUdeviceptr from, size_t size,
                                          CUmemcpyAttributes *attributes, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_runs((struct runs){&to, &from, &size, 1, attributes != NULL}, NULL,
                     per_thread(stream));
}

CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags,
                                       CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_boxes(1, box, NULL, flags, stream);
}

CUresult cuMemcpy3DWithAttributesAsync_ptsz(CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags,
                                            CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_boxes(1, box, NULL, flags, per_thread(stream));
}
