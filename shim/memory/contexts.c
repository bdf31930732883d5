#include "shim/memory/contexts.h"

#include "shim/driver.h"
#include "shim/memory/objects.h"
#include "shim/memory/places.h"
#include "shim/memory/stream_captures.h"
#include "shim/session.h"
#include "shim/system/clock.h"

#include <stdlib.h>
#include <utlist.h>

struct context *all_contexts;
static struct object_counts counts;

struct object_counts contexts_count(void)
{
    return counts;
}

struct context *context_by_handle(CUcontext handle)
{
    struct context *context;
    LL_SEARCH_SCALAR(all_contexts, context, handle, handle);
    return context;
}

void context_unreference(struct context *context)
{
    if (--context->references)
        return;
    pool_cache_destroy(&context->device_cache);
    pool_cache_destroy(&context->pinned_cache);
    free(context);
}

bool context_visit(const struct context *context, struct visit *visit)
{
    visit->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (driver()->cuThreadExchangeStreamCaptureMode(&visit->mode) != CUDA_SUCCESS)
        return false;
    if (driver()->cuCtxPushCurrent_v2(context->handle) == CUDA_SUCCESS)
        return true;
    driver()->cuThreadExchangeStreamCaptureMode(&visit->mode);
    return false;
}

void context_leave(struct visit *visit)
{
    CUcontext popped;
    driver()->cuCtxPopCurrent_v2(&popped);
    driver()->cuThreadExchangeStreamCaptureMode(&visit->mode);
}

/* The caller's own reference to the context keeps it from ending meanwhile. */
static void equip(struct context *context)
{
    struct visit visit;
    if (!context_visit(context, &visit))
        return;
    if (session.caching && driver_has_fence() &&
        driver()->cuEventCreate(&context->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        context->event = NULL;
    if (session.options.fill != FILL_NONE &&
        driver()->cuStreamCreate(&context->fill_stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        context->fill_stream = NULL;
    place_sample(&ledger.devices[context->device]);
    context_leave(&visit);
}

static void enlist(struct context *context)
{
    struct place *place = &ledger.devices[context->device];
    place->first_unexplained_bytes = place->unexplained_bytes;
    pool_cache_init(&context->device_cache, &place->pool);
    pool_cache_init(&context->pinned_cache, &ledger.host.pool);
    if (all_contexts && all_contexts->device != context->device)
        ledger.several_devices = true;
    context->number = (unsigned)++counts.created;
    counts.live++;
    LL_PREPEND(all_contexts, context);
}

void contexts_opened(CUcontext handle, int device, bool primary)
{
    unsigned long long id = driver_context_id(handle);
    if (!id || !places_open_device(device))
        return;
    ledger_lock();
    bool known = context_by_id(id) != NULL;
    ledger_unlock();
    struct context *context = known ? NULL : malloc(sizeof *context);
    if (!context)
        return;
    *context = (struct context){.id = id,
                                .handle = handle,
                                .device = device,
                                .primary = primary,
                                .attachments = 1,
                                .references = 1};
    equip(context);
    ledger_lock();
    if (context_by_id(id))
        free(context); /* two threads retained it at once */
    else
        enlist(context);
    ledger_unlock();
}

void contexts_attached(CUcontext handle)
{
    ledger_lock();
    struct context *context = context_by_handle(handle);
    if (context)
        context->attachments++;
    ledger_unlock();
}

/* Releases the lock. */
static struct context *begin_closing(struct context *context)
{
    if (context) {
        context->closing++;
        context->references++;
        while (context->holds)
            lock_pause(&ledger.lock);
    }
    ledger_unlock();
    return context;
}

struct context *contexts_before_ending(CUcontext handle)
{
    ledger_lock();
    return begin_closing(context_by_handle(handle));
}

struct context *contexts_before_ending_primary(int device)
{
    ledger_lock();
    struct context *context = all_contexts;
    while (context && !(context->primary && context->device == device))
        context = context->next;
    return begin_closing(context);
}

static void bury(struct context *context)
{
    context->dead = true;
    counts.live--;
    LL_DELETE(all_contexts, context);
    for (struct block *block = blocks_first(), *next; block; block = next) {
        next = blocks_next(block);
        if (block->context == context)
            ledger_lost(block);
    }
    stream_captures_forget(context->id);
    if (session.tracking)
        tracker_idle_changed(clock_now(), ledger.total.idle_bytes);
    context->references--; /* the list's; the closing call still has its own */
}

/* Another thread may have retained it anew already, which gives the same handle a new id. When in
 * doubt it has ended: the worst of that is some idle memory lost. */
static bool primary_has_ended(const struct context *context)
{
    unsigned flags;
    int active = 1;
    bool answered =
        driver()->cuDevicePrimaryCtxGetState(context->device, &flags, &active) == CUDA_SUCCESS;
    if (!active)
        return true;
    unsigned long long id = driver_context_id(context->handle);
    return id ? id != context->id : !answered;
}

static bool has_ended(const struct context *context, enum ending ending, CUresult result)
{
    if (!context->primary || (result == CUDA_SUCCESS && ending == ENDING_RESET))
        return result == CUDA_SUCCESS;
    /* At exit the driver may have shut down while some of the program's frees are still to come. */
    return result != CUDA_ERROR_DEINITIALIZED && primary_has_ended(context);
}

CUresult contexts_after_ending(struct context *context, enum ending ending, CUresult result)
{
    if (!context)
        return result;
    unsigned long long id = context->id;
    bool ended = has_ended(context, ending, result);
    ledger_lock();
    if (ended && !context->primary && ending == ENDING_DETACH)
        ended = --context->attachments == 0;
    if (ended && !context->dead)
        bury(context);
    context->closing--;
    context_unreference(context);
    ledger_unlock();
    if (ended)
        objects_reclaim(id);
    return result;
}
