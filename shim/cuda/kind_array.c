#include "shim/cuda/kind_array.h"

#include "shim/cuda/kind.h"

#define UNBACKED (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)

const struct kind array_kind = {0};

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

uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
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
