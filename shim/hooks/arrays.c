/* Arrays, which are only tracked. Their size is that of their texels: the driver does not tell how
 * it pads them. */
#include "shim/driver.h"
#include "shim/memory/allocation.h"
#include "shim/memory/release.h"

#define UNBACKED (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)

static unsigned bits_per_texel(CUarray_format format, unsigned channels)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 32 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1 ... CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT16X4:
        return 16 * channels;
    case CU_AD_FORMAT_NV12:
        return 12;
    case CU_AD_FORMAT_BC1_UNORM ... CU_AD_FORMAT_BC1_UNORM_SRGB:
    case CU_AD_FORMAT_BC4_UNORM ... CU_AD_FORMAT_BC4_SNORM:
        return 4;
    case CU_AD_FORMAT_BC2_UNORM ... CU_AD_FORMAT_BC3_UNORM_SRGB:
    case CU_AD_FORMAT_BC5_UNORM ... CU_AD_FORMAT_BC7_UNORM_SRGB:
        return 8;
    default:
        return 8 * channels;
    }
}

static uint64_t extent_at(size_t extent, unsigned level)
{
    return extent >> level ? extent >> level : 1;
}

/* 0 for an array with no memory of its own. */
static uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    if (!shape || shape->Flags & UNBACKED)
        return 0;
    bool layered = shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    size_t extents = shape->Width | shape->Height | (layered ? 0 : shape->Depth);
    uint64_t texels = 0;
    for (unsigned level = 0; !level || (level < levels && level < 64 && extents >> level); level++)
        texels += extent_at(shape->Width, level) * extent_at(shape->Height, level) *
                  extent_at(shape->Depth, layered ? 0 : level);
    return (texels * bits_per_texel(shape->Format, shape->NumChannels) + 7) / 8;
}

CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    ENTER_HOOK();
    CUDA_ARRAY3D_DESCRIPTOR flat = {0};
    if (shape)
        flat = (CUDA_ARRAY3D_DESCRIPTOR){shape->Width,  shape->Height,      0,
                                         shape->Format, shape->NumChannels, 0};
    struct allocation a = allocation_of(&call, KIND_ARRAY, array_bytes(&flat, 1), array);
    while (allocation_pending(&a))
        a.result = driver()->cuArrayCreate_v2(array, shape);
    return a.result;
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_ARRAY, array_bytes(shape, 1), array);
    while (allocation_pending(&a))
        a.result = driver()->cuArray3DCreate_v2(array, shape);
    return a.result;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned levels)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_ARRAY, array_bytes(shape, levels), array);
    while (allocation_pending(&a))
        a.result = driver()->cuMipmappedArrayCreate(array, shape, levels);
    return a.result;
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_ARRAY), (uintptr_t)array);
    while (release_pending(&r))
        r.result = driver()->cuArrayDestroy(array);
    return r.result;
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_ARRAY), (uintptr_t)array);
    while (release_pending(&r))
        r.result = driver()->cuMipmappedArrayDestroy(array);
    return r.result;
}
