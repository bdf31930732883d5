/* The table of live handles, so that a stale or foreign one is an error and not a crash. */
#include "tests/sim/context.h"

#include <utlist.h>

static struct handle *handles;

void *handle_create(enum handle_type type, size_t size, struct context *owner, size_t cost,
                    void (*destroy)(void *object))
{
    if (owner && device_charge(owner->device, cost) != CUDA_SUCCESS)
        return NULL;
    struct handle *handle = must_allocate(size);
    *handle = (struct handle){
        .self = handle, .type = type, .owner = owner, .cost = cost, .destroy = destroy};
    HASH_ADD_PTR(handles, self, handle);
    if (owner)
        DL_APPEND(owner->handles, handle);
    return handle;
}

void *handle_find(const void *handle, enum handle_type type)
{
    struct handle *found;
    HASH_FIND_PTR(handles, &handle, found);
    return found && found->type == type ? found : NULL;
}

CUresult handle_destroy(const void *handle, enum handle_type type)
{
    struct handle *found = handle_find(handle, type);
    if (!found)
        return CUDA_ERROR_INVALID_HANDLE;
    HASH_DEL(handles, found);
    if (found->owner) {
        DL_DELETE(found->owner->handles, found);
        device_refund(found->owner->device, found->cost);
    }
    found->destroy(found);
    return CUDA_SUCCESS;
}
