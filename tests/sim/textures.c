/* Texture and surface objects. They are numbers, counted from 1 in each context, and do nothing. */
#include "tests/sim/context.h"

static CUresult create(unsigned long long *created, const CUDA_RESOURCE_DESC *resource, int kind)
{
    if (!created || !resource)
        return CUDA_ERROR_INVALID_VALUE;
    *created = ++context_root(context_current())->numbered_objects[kind];
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER(NEEDS_CONTEXT);
    (void)view;
    return create(sampling ? texture : NULL, resource, 0);
}

CUresult cuTexObjectDestroy(CUtexObject texture)
{
    ENTER(NEEDS_CONTEXT);
    (void)texture;
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    ENTER(NEEDS_CONTEXT);
    return create(surface, resource, 1);
}

CUresult cuSurfObjectDestroy(CUsurfObject surface)
{
    ENTER(NEEDS_CONTEXT);
    (void)surface;
    return CUDA_SUCCESS;
}
