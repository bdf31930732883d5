#include "shim/cuda/objects.h"

#include "shim/cuda/contexts.h"

#include <stdlib.h>

struct object {
    struct object_key {
        uint64_t handle, type;
        unsigned long long numbered_by; /* the context, for a handle that is a small number */
    } key;
    unsigned long long context_id; /* that it goes with; or 0 */
    struct tracker_entry entry;
    UT_hash_handle hh;
};

/* Guarded by the ledger's lock. */
static struct {
    struct object *table;
    struct object_counts counts[OBJECT_TYPE_COUNT];
    uint64_t most_live[OBJECT_TYPE_COUNT];
} objects;

static bool is_numbered(enum object_type type)
{
    return type == OBJECT_TEXTURE || type == OBJECT_SURFACE;
}

static void end(struct object *object, uint64_t now, bool reclaimed)
{
    objects.counts[object->key.type].live--;
    objects.counts[object->key.type].reclaimed += reclaimed;
    tracker_object_ended(&object->entry, now, reclaimed);
    HASH_DEL(objects.table, object); /* NOLINT(clang-analyzer-unix.Malloc): it misreads uthash */
    free(object);
}

static struct object *find(const struct object_key *key)
{
    struct object *object;
    HASH_FIND(hh, objects.table, key, sizeof *key, object);
    return object;
}

/* What the device holds outside blocks, asked through any context on it; -1 if there is none. */
static int64_t measure(int device)
{
    int64_t used = -1;
    for (struct context *context = NULL; (context = contexts_hold_next(context));) {
        struct visit visit;
        if (used >= 0 || context->device != device || !context_visit(context, &visit))
            continue;
        device_sample(device);
        context_leave(&visit);
        ledger_lock();
        used = (int64_t)device_heap(device, HEAP_DEVICE)->outside_bytes;
        ledger_unlock();
    }
    return used;
}

/* Only objects that are slow to make are measured, and only while their number sets records: a
 * loop that makes and destroys them pays nothing. */
struct creation objects_before_creating(const struct call *call, enum object_type type, int device)
{
    struct creation creation = {call, type, false, device, -1};
    if (!call_has_blocks(call) || !settings.tracking ||
        (type != OBJECT_CONTEXT && type != OBJECT_MODULE && type != OBJECT_GRAPH_EXEC))
        return creation;
    ledger_lock();
    bool wanted = !contexts_are_paused() &&
                  (type == OBJECT_CONTEXT || objects.counts[type].live >= objects.most_live[type]);
    ledger_unlock();
    if (wanted)
        creation.used_before = measure(device < 0 ? driver_current_device() : device);
    return creation;
}

static void add(struct object *object, const struct tracker_call *call, int device)
{
    enum object_type type = (enum object_type)object->key.type;
    struct object *stale = find(&object->key);
    if (stale)
        end(stale, call->now, false);
    HASH_ADD(hh, objects.table, key, sizeof object->key, object);
    if (!object->hh.tbl) {
        free(object);
        return;
    }
    objects.counts[type].created++;
    if (++objects.counts[type].live > objects.most_live[type])
        objects.most_live[type] = objects.counts[type].live;
    tracker_object_made(&object->entry, call,
                        (struct site_key){OBJECT_SOURCE, (uint8_t)type, (int16_t)device});
}

static void track(const struct creation *creation, uint64_t handle)
{
    enum object_type type = creation->type;
    bool unowned = creation->is_library || type == OBJECT_GRAPH || type == OBJECT_MEMORY_POOL;
    unsigned long long id = driver_context_id(type == OBJECT_CONTEXT ? (CUcontext)handle : NULL);
    struct object *object = malloc(sizeof *object);
    if (!object)
        return;
    *object = (struct object){.key = {handle, type, is_numbered(type) ? id : 0},
                              .context_id = unowned ? 0 : id};
    struct tracker_call call = {.stack = call_stack(creation->call), .now = clock_now()};
    if (creation->used_before >= 0) {
        int64_t used = measure(creation->device < 0 ? driver_current_device() : creation->device);
        call.bytes = used > creation->used_before ? (uint64_t)(used - creation->used_before) : 0;
    }
    ledger_lock();
    struct context *context = context_by_id(id);
    bool retained_again = type == OBJECT_CONTEXT && find(&object->key);
    if (context && type == OBJECT_CONTEXT && !retained_again)
        context->cost_bytes = call.bytes;
    if (retained_again)
        free(object);
    else
        add(object, &call, context ? context->device : -1);
    ledger_unlock();
}

CUresult objects_created(const struct creation *creation, const void *handle, CUresult result)
{
    uint64_t value;
    if (result == CUDA_SUCCESS && handle && call_has_blocks(creation->call) && settings.tracking) {
        memcpy(&value, handle, sizeof value);
        track(creation, value);
    }
    return result;
}

void objects_destroyed(const struct call *call, enum object_type type, uint64_t handle)
{
    if (!call_has_blocks(call) || !settings.tracking)
        return;
    struct object_key key = {handle, type, is_numbered(type) ? driver_context_id(NULL) : 0};
    uint64_t now = clock_now();
    ledger_lock();
    struct object *object = find(&key);
    if (object)
        end(object, now, false);
    ledger_unlock();
}

void objects_reclaim(unsigned long long context_id)
{
    struct object *object, *next;
    uint64_t now = now_if_tracking();
    ledger_lock();
    HASH_ITER (hh, objects.table, object, next)
        if (object->context_id == context_id)
            end(object, now, object->key.type != OBJECT_CONTEXT);
    ledger_unlock();
}

void objects_count(struct object_counts counts[OBJECT_TYPE_COUNT])
{
    ledger_lock();
    memcpy(counts, objects.counts, sizeof objects.counts);
    ledger_unlock();
}
