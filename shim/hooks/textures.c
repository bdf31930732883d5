/* Texture and surface objects, which are only counted. */
#include "shim/cuda/eviction.h"
#include "shim/cuda/objects.h"

CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER_HOOK();
    return CREATE(OBJECT_TEXTURE, texture,
                  WITH_RETRY(driver()->cuTexObjectCreate(texture, resource, sampling, view)));
}

CUresult cuTexObjectDestroy(CUtexObject texture)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_TEXTURE, texture);
    return driver()->cuTexObjectDestroy(texture);
}

CUresult cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    ENTER_HOOK();
    return CREATE(OBJECT_SURFACE, surface,
                  WITH_RETRY(driver()->cuSurfObjectCreate(surface, resource)));
}

CUresult cuSurfObjectDestroy(CUsurfObject surface)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_SURFACE, surface);
    return driver()->cuSurfObjectDestroy(surface);
}
