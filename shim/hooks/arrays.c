/* Arrays. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/kind_array.h"
#include "shim/cuda/release.h"

CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    ENTER_HOOK();
    CUDA_ARRAY3D_DESCRIPTOR flat = {0};
    if (shape)
        flat = (CUDA_ARRAY3D_DESCRIPTOR){shape->Width,  shape->Height,      0,
                                         shape->Format, shape->NumChannels, 0};
    struct allocation a = allocation_of(&call, KIND_ARRAY, array_bytes(&flat, 1), array);
    return ALLOCATE(a, driver()->cuArrayCreate_v2(array, shape));
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_ARRAY, array_bytes(shape, 1), array);
    return ALLOCATE(a, driver()->cuArray3DCreate_v2(array, shape));
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned levels)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_ARRAY, array_bytes(shape, levels), array);
    return ALLOCATE(a, driver()->cuMipmappedArrayCreate(array, shape, levels));
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_ARRAY), (uintptr_t)array);
    return RELEASE(r, driver()->cuArrayDestroy(array));
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_ARRAY), (uintptr_t)array);
    return RELEASE(r, driver()->cuMipmappedArrayDestroy(array));
}
