#include "shim/cuda/context_life.h"

#include "shim/cuda/contexts.h"
#include "shim/cuda/graph_capture.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/objects.h"
#include "shim/cuda/session.h"
#include "shim/cuda/unknown_calls.h"
#include "shim/cuda/waits.h"

#include <stdlib.h>

static CUevent create_event(bool wanted)
{
    CUevent event;
    return wanted && driver()->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS
               ? event
               : NULL;
}

/* The caller's own reference to the context keeps it from ending meanwhile. */
static void create_helpers(struct context *context)
{
    struct visit visit;
    if (!context_visit(context, &visit))
        return;
    context->idle_event = create_event(settings.caching && driver_has_fence());
    context->fence_event = create_event(waits_use_fences());
    if (settings.options.fill != FILL_NONE) /* while there is memory for it */
        context_fill_stream(context);
    context->guard = settings.guarding ? guard_create() : NULL;
    int concurrent = 0;
    driver()->cuDeviceGetAttribute(&concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                                   context->device);
    context->shares_managed_memory = concurrent;
    device_sample(context->device);
    context_leave(&visit);
}

static void destroy_helpers(const struct context *context)
{
    struct visit visit;
    bool visited = context_visit(context, &visit);
    guard_destroy(context->guard, visited);
    if (!visited)
        return;
    if (context->idle_event)
        driver()->cuEventDestroy_v2(context->idle_event);
    if (context->fence_event)
        driver()->cuEventDestroy_v2(context->fence_event);
    if (context->fill_stream)
        driver()->cuStreamDestroy_v2(context->fill_stream);
    context_leave(&visit);
}

static void close_caches(struct context *context)
{
    for (enum heap_role role = 0; role < HEAP_ROLE_COUNT && context->caches[role]; role++)
        cache_close(context->caches[role]);
}

static bool add_reference(struct context *context)
{
    if (context)
        context->references++;
    return context != NULL;
}

/* False without memory, or if another thread retained the same context first. */
static bool publish(struct context *context)
{
    enum heap_role role = 0;
    ledger_lock();
    while (role < HEAP_ROLE_COUNT &&
           (context->caches[role] = cache_open(device_heap(context->device, role), context)))
        role++;
    bool published = !add_reference(context_by_id(context->id)) && role == HEAP_ROLE_COUNT;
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
    bool known = add_reference(context_by_id(id));
    ledger_unlock();
    struct context *context = known ? NULL : malloc(sizeof *context);
    if (!context)
        return;
    *context = (struct context){
        .id = id, .handle = handle, .device = device, .primary = primary, .references = 1};
    create_helpers(context);
    if (!publish(context)) {
        destroy_helpers(context);
        free(context);
    }
    unknown_calls_check_imports();
}

void context_attached(CUcontext handle)
{
    ledger_lock();
    add_reference(context_by_handle(handle));
    ledger_unlock();
}

static struct context *primary_context(int device)
{
    struct context *context = contexts_first();
    while (context && !(context->primary && context->device == device))
        context = context->next;
    return context;
}

static bool drops_a_reference(enum ending ending)
{
    return ending == ENDING_DETACH || ending == ENDING_RELEASE;
}

/* With the lock, which it lets go of meanwhile, and a hold, which it ends. */
static void check_before_ending(struct context *context)
{
    bool may_wait = context_can_cache(context);
    ledger_unlock();
    if (may_wait)
        wait_for_context(context);
    guard_check_before_ending(context);
    ledger_lock();
    context_unhold(context);
}

/* Only a call that ends the context waits for its work, so only that one may wait for holds. */
struct context *context_before_ending(enum ending ending, CUcontext handle, int device)
{
    ledger_lock();
    bool by_handle = ending == ENDING_DESTROY || ending == ENDING_DETACH;
    struct context *context = by_handle ? context_by_handle(handle) : primary_context(device);
    bool last = context && (!drops_a_reference(ending) || --context->references <= 0);
    if (last && context->guard && context_hold(context))
        check_before_ending(context);
    if (context)
        context->closing++;
    while (last && context->holds)
        ledger_pause();
    ledger_unlock();
    return context;
}

/* Green contexts are unknown ones, and their memory is the primary context's. */
static bool belongs_to(const struct block *block, const struct context *context)
{
    if (block->cache->context || block->cache->closed)
        return block->cache->context == context;
    return context->primary && block->device == context->device &&
           !kind_is(block->kind, OUTLIVES_CONTEXT);
}

/* Its blocks went with it. */
static void forget(struct context *context, uint64_t now)
{
    context->ended = true;
    contexts_remove(context);
    for (struct block *block = ledger_first(), *next; block; block = next) {
        next = block->hh.next;
        if (belongs_to(block, context))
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
    context->references += drops_a_reference(ending) && result != CUDA_SUCCESS;
    if (!context->primary && ending == ENDING_DETACH)
        ended = ended && context->references <= 0;
    while (ended && context->holds) /* a reference was dropped out of the hooks' sight */
        ledger_pause();
    if (ended && !context->ended)
        forget(context, now);
    if (--context->closing == 0 && context->ended) {
        guard_destroy(context->guard, false);
        free(context);
    }
    ledger_unlock();
    if (ended)
        objects_reclaim(id);
    return result;
}

/* It retains the device's primary context, which the program need not have done. */
void green_context_opened(int device)
{
    CUcontext primary;
    if (driver()->cuDevicePrimaryCtxRetain(&primary, device) != CUDA_SUCCESS)
        return;
    context_opened(primary, device, true);
    driver()->cuDevicePrimaryCtxRelease_v2(device);
}

struct green_context green_context_identify(CUgreenCtx green)
{
    struct green_context found = {0, -1};
    CUcontext handle;
    if (driver()->cuCtxFromGreenCtx(&handle, green) == CUDA_SUCCESS &&
        driver()->cuCtxPushCurrent_v2(handle) == CUDA_SUCCESS) {
        found = (struct green_context){driver_context_id(NULL), driver_current_device()};
        driver()->cuCtxPopCurrent_v2(&handle);
    }
    return found;
}

void green_context_ended(struct green_context green)
{
    ledger_lock();
    graph_captures_forget(green.id);
    ledger_unlock();
    objects_reclaim(green.id);
}
