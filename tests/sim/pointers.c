/* Questions about an address. */
#include "tests/sim/block.h"

/* Attributes that are numbers of either width, or pointers. */
struct answer {
    uint64_t value;
    size_t size;
};

static struct answer narrow(unsigned value)
{
    return (struct answer){value, sizeof value};
}

static struct answer wide(uint64_t value)
{
    return (struct answer){value, sizeof value};
}

static uintptr_t pool_of(const struct block *block)
{
    if (block->kind != KIND_ASYNC)
        return 0;
    const struct segment *segment = ((struct extent *)block->source)->span;
    return (uintptr_t)pool_of_arena(segment->arena);
}

/* Its size is 0 if the attribute is unknown. */
static struct answer answer_for(const struct block *block, CUpointer_attribute attribute,
                                CUdeviceptr address)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return wide((uintptr_t)block->owner);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return narrow(block_is_host(block) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return wide(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return wide(block->storage ? 0 : address);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return narrow(block->sync_memops);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return wide(block->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return narrow(block->kind == KIND_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return narrow((unsigned)block->device);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        return narrow(block->kind == KIND_DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return wide(block->range.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return wide(block->range.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return narrow(1);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return wide(CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return narrow(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return wide(pool_of(block));
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return wide(block->storage ? block->storage->size : block->range.size);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return wide(block->range.start - block->offset);
    default:
        return (struct answer){0, 0};
    }
}

/* Both supported processors are little-endian. */
static CUresult deliver(struct answer answer, void *result)
{
    if (!answer.size || !result)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(result, &answer.value, answer.size);
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *result, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER(NEEDS_INIT);
    const struct block *block = block_at(address);
    if (!block || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && block->storage))
        return CUDA_ERROR_INVALID_VALUE;
    return deliver(answer_for(block, attribute, address), result);
}

/* Unlike the call for one attribute, this one answers for any address. */
static struct answer answer_for_unknown(CUpointer_attribute attribute, CUdeviceptr address)
{
    struct answer answer =
        answer_for(&(struct block){.device = CU_DEVICE_INVALID}, attribute, address);
    if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL &&
        attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER)
        answer.value = 0;
    return answer;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **results,
                                CUdeviceptr address)
{
    ENTER(NEEDS_INIT);
    if (!count || !attributes || !results)
        return CUDA_ERROR_INVALID_VALUE;
    const struct block *block = block_at(address);
    for (unsigned i = 0; i < count; i++)
        TRY(deliver(block ? answer_for(block, attributes[i], address)
                          : answer_for_unknown(attributes[i], address),
                    results[i]));
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER(NEEDS_DRIVER);
    struct block *block = block_at(address);
    if (!value || !block || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return CUDA_ERROR_INVALID_VALUE;
    block->sync_memops = *(const unsigned char *)value != 0;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_at(address);
    if (!block)
        return CUDA_ERROR_NOT_FOUND;
    if (start)
        *start = block->range.start;
    if (size)
        *size = block->range.size;
    return CUDA_SUCCESS;
}
