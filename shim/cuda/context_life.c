#include "shim/cuda/context_life.h"

#include "shim/cuda/contexts.h"
#include "shim/cuda/graph_capture.h"
#include "shim/cuda/objects.h"
#include "shim/cuda/session.h"

#include <stdlib.h>

/* The caller's own reference to the context keeps it from ending meanwhile. */
static void create_helpers(struct context *context)
{
    struct visit visit;
    if (!context_visit(context, &visit))
        return;
    if (settings.caching && driver_has_fence() &&
        driver()->cuEventCreate(&context->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        context->event = NULL;
    if (settings.options.fill != FILL_NONE &&
        driver()->cuStreamCreate(&context->fill_stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        context->fill_stream = NULL;
    device_sample(context->device);
    context_leave(&visit);
}

static void destroy_helpers(const struct context *context)
{
    if (context->event)
        driver()->cuEventDestroy_v2(context->event);
    if (context->fill_stream)
        driver()->cuStreamDestroy_v2(context->fill_stream);
}

static void close_caches(struct context *context)
{
    for (enum heap_role role = 0; role < HEAP_ROLE_COUNT && context->caches[role]; role++)
        cache_close(context->caches[role]);
}

/* False without memory, or if another thread retained the same context first. */
static bool publish(struct context *context)
{
    enum heap_role role = 0;
    ledger_lock();
    while (role < HEAP_ROLE_COUNT &&
           (context->caches[role] = cache_open(device_heap(context->device, role), context)))
        role++;
    bool published = role == HEAP_ROLE_COUNT && !context_by_id(context->id);
    if (published) {
        device_reset_growth(context->device);
        contexts_add(context);
    } else {
        close_caches(context);
    }
    ledger_unlock();
    return published;
}

void context_opened(CUcontext handle, int device, bool primary)
{
    unsigned long long id = driver_context_id(handle);
    if (!id || !session_open_device(device))
        return;
    ledger_lock();
    bool known = context_by_id(id) != NULL;
    ledger_unlock();
    struct context *context = known ? NULL : malloc(sizeof *context);
    if (!context)
        return;
    *context = (struct context){
        .id = id, .handle = handle, .device = device, .primary = primary, .attachments = 1};
    create_helpers(context);
    if (!publish(context)) {
        destroy_helpers(context);
        free(context);
    }
}

void context_attached(CUcontext handle)
{
    ledger_lock();
    struct context *context = context_by_handle(handle);
    if (context)
        context->attachments++;
    ledger_unlock();
}

static struct context *primary_context(int device)
{
    struct context *context = contexts_first();
    while (context && !(context->primary && context->device == device))
        context = context->next;
    return context;
}

struct context *context_before_ending(enum ending ending, CUcontext handle, int device)
{
    ledger_lock();
    bool by_handle = ending == ENDING_DESTROY || ending == ENDING_DETACH;
    struct context *context = by_handle ? context_by_handle(handle) : primary_context(device);
    if (context)
        context->closing++;
    while (context && context->holds)
        ledger_pause();
    ledger_unlock();
    return context;
}

/* Its blocks went with it. */
static void forget(struct context *context, uint64_t now)
{
    context->ended = true;
    contexts_remove(context);
    for (struct block *block = ledger_first(), *next; block; block = next) {
        next = block->hh.next;
        if (block->cache->context == context)
            ledger_lost(block, now);
    }
    close_caches(context);
    graph_captures_forget(context->id);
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

CUresult context_after_ending(struct context *context, enum ending ending, CUresult result)
{
    if (!context)
        return result;
    unsigned long long id = context->id;
    bool ended = has_ended(context, ending, result);
    uint64_t now = clock_now();
    ledger_lock();
    if (ended && !context->primary && ending == ENDING_DETACH)
        ended = --context->attachments == 0;
    if (ended && !context->ended)
        forget(context, now);
    if (--context->closing == 0 && context->ended)
        free(context);
    ledger_unlock();
    if (ended)
        objects_reclaim(id);
    return result;
}
