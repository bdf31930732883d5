#include "shim/cuda/objects.h"

#include "shim/cuda/devices.h"
#include "shim/system/lock.h"

#include <stdlib.h>
#include <string.h>

/* A short run can end before the upkeep thread has looked at the device again. */
#define OBJECTS_PER_SAMPLE 64

struct object {
    const void *handle;
    unsigned long long context_id;
    enum object_type type;
    UT_hash_handle hh;
};

static struct {
    struct lock lock;
    struct object *table;
    struct object_counts counts[OBJECT_TYPE_COUNT];
    uint64_t sampled_at[OBJECT_TYPE_COUNT];
} objects = {.lock.rank = LOCK_OBJECTS};

static void forget(struct object *object)
{
    objects.counts[object->type].live--;
    HASH_DEL(objects.table, object); /* NOLINT(clang-analyzer-unix.Malloc): it misreads uthash */
    free(object);
}

static void forget_handle(const void *handle)
{
    struct object *object;
    HASH_FIND_PTR(objects.table, &handle, object);
    if (object)
        forget(object);
}

static void add(enum object_type type, const void *handle, unsigned long long context_id)
{
    struct object *object = malloc(sizeof *object);
    if (!object)
        return;
    *object = (struct object){.context_id = context_id, .type = type};
    memcpy(&object->handle, handle, sizeof object->handle);
    struct object_counts *counts = &objects.counts[type];
    lock_acquire(&objects.lock);
    forget_handle(object->handle);
    HASH_ADD_PTR(objects.table, handle, object);
    counts->created++;
    if (object->hh.tbl)
        counts->live++;
    else
        free(object);
    bool sample = counts->live >= objects.sampled_at[type] + OBJECTS_PER_SAMPLE;
    if (sample)
        objects.sampled_at[type] = counts->live;
    lock_release(&objects.lock);
    if (sample)
        device_sample(driver_current_device());
}

CUresult objects_created(const struct call *call, enum object_type type, const void *handle,
                         CUresult result)
{
    if (call->active && settings.tracking && result == CUDA_SUCCESS)
        add(type, handle, driver_context_id(NULL));
    return result;
}

CUresult objects_library_loaded(const struct call *call, const CUlibrary *library, CUresult result)
{
    if (call->active && settings.tracking && result == CUDA_SUCCESS)
        add(OBJECT_MODULE, library, 0);
    return result;
}

void objects_destroyed(const struct call *call, const void *handle)
{
    if (!call->active || !settings.tracking)
        return;
    lock_acquire(&objects.lock);
    forget_handle(handle);
    lock_release(&objects.lock);
}

void objects_reclaim(unsigned long long context_id)
{
    struct object *object, *next;
    lock_acquire(&objects.lock);
    HASH_ITER (hh, objects.table, object, next)
        if (object->context_id == context_id) {
            objects.counts[object->type].reclaimed++;
            forget(object);
        }
    lock_release(&objects.lock);
}

void objects_count(struct object_counts counts[OBJECT_TYPE_COUNT])
{
    lock_acquire(&objects.lock);
    memcpy(counts, objects.counts, sizeof objects.counts);
    lock_release(&objects.lock);
}
