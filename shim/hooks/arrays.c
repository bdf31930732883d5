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
