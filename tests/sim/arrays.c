/* Arrays and mipmapped arrays, laid out as plain rows in device memory. */
#include "tests/sim/capture.h"
#include "tests/sim/transfer.h"

#include <sys/param.h>

#define MAX_EXTENT 131072
#define MAX_LEVELS 18

struct mipmap {
    struct handle handle;
    unsigned count;
    CUarray levels[MAX_LEVELS];
};

static size_t channel_size(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static void destroy_array(void *object)
{
    struct array *array = object;
    block_free(array->block);
    free(array);
}

/* A level is not among its context's handles: it goes with its mipmapped array. */
static CUresult create(CUarray *created, const CUDA_ARRAY3D_DESCRIPTOR *layout, bool is_level)
{
    if (!created || !layout || !layout->Width || !channel_size(layout->Format) ||
        (layout->NumChannels != 1 && layout->NumChannels != 2 && layout->NumChannels != 4) ||
        MAX(layout->Width, MAX(layout->Height, layout->Depth)) > MAX_EXTENT)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(capture_forbid_unsafe_call());
    struct context *owner = context_root(context_current());
    size_t element_size = channel_size(layout->Format) * layout->NumChannels;
    struct shape shape = {layout->Width * element_size, MAX(layout->Height, 1),
                          MAX(layout->Depth, 1)};
    struct block *block;
    TRY(block_allocate(&owner->arena, owner, KIND_INTERNAL,
                       shape.width * shape.height * shape.depth, &block));
    struct array *array =
        handle_create(HANDLE_ARRAY, sizeof *array, is_level ? NULL : owner, 0, destroy_array);
    array->block = block;
    array->shape = shape;
    array->element_size = element_size;
    *created = (CUarray)array;
    return CUDA_SUCCESS;
}

CUresult cuArrayCreate_v2(CUarray *created, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    ENTER(NEEDS_CONTEXT);
    if (!flat)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_ARRAY3D_DESCRIPTOR layout = {flat->Width,  flat->Height,      0,
                                      flat->Format, flat->NumChannels, 0};
    return create(created, &layout, false);
}

CUresult cuArray3DCreate_v2(CUarray *created, const CUDA_ARRAY3D_DESCRIPTOR *layout)
{
    ENTER(NEEDS_CONTEXT);
    return create(created, layout, false);
}

static CUresult wait_and_destroy(const void *object, enum handle_type type)
{
    const struct handle *handle = handle_find(object, type);
    if (!handle || !handle->owner)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(capture_forbid_unsafe_call());
    queue_wait_for_context(handle->owner);
    return handle_destroy(object, type);
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER(NEEDS_DRIVER);
    return wait_and_destroy(array, HANDLE_ARRAY);
}

static bool fits(size_t start, size_t length, size_t limit)
{
    return start <= limit && length <= limit - start;
}

CUresult array_surface(CUarray handle, struct shape origin, struct shape shape,
                       struct surface *surface)
{
    const struct array *array = handle_find(handle, HANDLE_ARRAY);
    if (!array)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!fits(origin.width, shape.width, array->shape.width) ||
        !fits(origin.height, shape.height, array->shape.height) ||
        !fits(origin.depth, shape.depth, array->shape.depth))
        return CUDA_ERROR_INVALID_VALUE;
    *surface = surface_from((struct surface){array->block->range.start, array->shape.width,
                                             array->shape.width * array->shape.height, false},
                            origin);
    return CUDA_SUCCESS;
}

static void destroy_mipmap(void *object)
{
    struct mipmap *mipmap = object;
    while (mipmap->count)
        handle_destroy(mipmap->levels[--mipmap->count], HANDLE_ARRAY);
    free(mipmap);
}

static size_t halved(size_t extent)
{
    return extent > 1 ? extent / 2 : extent;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *created, const CUDA_ARRAY3D_DESCRIPTOR *layout,
                                unsigned levels)
{
    ENTER(NEEDS_CONTEXT);
    if (!created || !layout)
        return CUDA_ERROR_INVALID_VALUE;
    struct mipmap *mipmap = handle_create(HANDLE_MIPMAP, sizeof *mipmap,
                                          context_root(context_current()), 0, destroy_mipmap);
    CUDA_ARRAY3D_DESCRIPTOR level = *layout;
    for (bool more = true; more;) {
        CUresult result = create(&mipmap->levels[mipmap->count], &level, true);
        if (result != CUDA_SUCCESS) {
            handle_destroy(mipmap, HANDLE_MIPMAP);
            return result;
        }
        bool has_layers = level.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
        more = ++mipmap->count < levels &&
               (level.Width > 1 || level.Height > 1 || (!has_layers && level.Depth > 1));
        level.Width = halved(level.Width);
        level.Height = halved(level.Height);
        level.Depth = has_layers ? level.Depth : halved(level.Depth);
    }
    *created = (CUmipmappedArray)mipmap;
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray handle, unsigned level)
{
    ENTER(NEEDS_DRIVER);
    const struct mipmap *mipmap = handle_find(handle, HANDLE_MIPMAP);
    if (!mipmap)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!array || level >= mipmap->count)
        return CUDA_ERROR_INVALID_VALUE;
    *array = mipmap->levels[level];
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap)
{
    ENTER(NEEDS_DRIVER);
    return wait_and_destroy(mipmap, HANDLE_MIPMAP);
}
