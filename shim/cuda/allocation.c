#include "shim/cuda/allocation.h"

#include "shim/cuda/default_pools.h"
#include "shim/cuda/fill.h"
#include "shim/cuda/frameworks.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/incidents.h"
#include "shim/cuda/kind_registered.h"
#include "shim/cuda/session.h"
#include "shim/cuda/tensors.h"
#include "shim/output/recorder.h"
#include "shim/system/page_watch.h"

#include <stdlib.h>

static uint64_t bytes_asked_for(const struct allocation *a)
{
    return a->request.bytes - (a->guarded ? zones_bytes(a->request.kind) : 0);
}

/* The program has yet to learn of the block, so nothing else can free it meanwhile. */
static void hand_out(const struct allocation *a, const struct block *block)
{
    if (a->guarded) {
        uint64_t start = block_start(block);
        guard_allocated(a->call, a->stack, a->context_id, block);
        memcpy(a->request.out, &start, sizeof start);
    }
    if (settings.options.fill != FILL_NONE && kind_is(a->request.kind, POOLED) &&
        a->request.kind != KIND_MANAGED)
        fill_block(a->context_id, a->role != HEAP_DEVICE, request_address(&a->request),
                   bytes_asked_for(a));
}

static struct block *take_idle(const struct allocation *a, struct cache *cache)
{
    const struct request *request = &a->request;
    if (kind_is(request->kind, POOLED))
        return a->must_miss || !heap_pools(request->kind, request->bytes)
                   ? NULL
                   : heap_take(cache, request->flags, request->bytes);
    const struct kind *kind = kind_of(request->kind);
    struct block *block = kind->find_idle ? kind->find_idle(cache, request) : NULL;
    if (block)
        heap_reuse(block, request->bytes);
    return block;
}

static bool is_for_framework(struct stack *stack)
{
    return stack_framework(stack) != NO_FRAMEWORK && !settings.options.see_through;
}

static void note_taker(struct block *block, bool for_framework)
{
    block->for_framework = false;
    if (for_framework && block->pooled)
        heap_framework_takes(block, eviction_clock());
}

/* With the lock, which it lets go of meanwhile. NULL if the block is idle again. */
__attribute__((noinline)) static struct block *renew(struct block *block, struct context *context)
{
    context_hold(context);
    ledger_unlock();
    bool renewed = kind_of(block->kind)->renew(block);
    ledger_lock();
    context_unhold(context);
    if (!renewed)
        heap_untake(block, eviction_clock());
    return renewed ? block : NULL;
}

static bool serve_from_cache(struct allocation *a)
{
    /* The clock is started by the thread that opens the first context. */
    struct call_record record = {a->stack, session_state == SESSION_RUNNING ? now_if_tracking() : 0,
                                 0, NULL};
    if (!kind_is(a->request.kind, POOLED) && kind_of(a->request.kind)->before_reuse)
        kind_of(a->request.kind)->before_reuse(&a->request);
    ledger_lock();
    struct context *context = context_by_id(a->context_id);
    struct block *block =
        context_can_cache(context) ? take_idle(a, context->caches[a->role]) : NULL;
    if (block && kind_of(a->request.kind)->renew)
        block = renew(block, context);
    uint64_t address = block ? block->address : 0;
    if (block) {
        note_taker(block, a->stack ? a->for_framework : block->for_framework);
        ledger_reused(block, &record);
    } else if (!a->device_chosen) {
        a->device = context ? context->device : -1;
    }
    ledger_unlock();
    if (!block)
        return false;
    memcpy(a->request.out, &address, sizeof address);
    hand_out(a, block);
    return true;
}

static struct block wanted_block(const struct allocation *a, uint64_t address)
{
    return (struct block){.address = address,
                          .kind = (uint8_t)a->request.kind,
                          .device = (uint8_t)a->device,
                          .guarded = a->guarded,
                          .flags =
                              a->request.flags < UINT8_MAX ? (uint8_t)a->request.flags : UINT8_MAX,
                          .bytes = a->request.bytes};
}

static void report_failure(const struct allocation *a)
{
    bool out_of_memory = a->result == CUDA_ERROR_OUT_OF_MEMORY;
    bool registered = a->result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    struct block wanted =
        wanted_block(a, a->role == HEAP_REGISTERED ? request_address(&a->request) : 0);
    struct event event = {.type = registered ? EVENT_ALREADY_REGISTERED : EVENT_OUT_OF_MEMORY,
                          .stack = a->stack,
                          .address = wanted.address,
                          .bytes = bytes_asked_for(a),
                          .device = a->device};
    if (!settings.tracking)
        return;
    if (out_of_memory && a->role == HEAP_DEVICE && driver_current_device() == a->device)
        device_sample(a->device);
    ledger_lock();
    ledger_trace_failure(&wanted, a->stream);
    event.memory = device_memory(a->device, a->role);
    const struct block *first = registered ? registrations_find(event.address, event.bytes) : NULL;
    if (first)
        event.block = block_in_event(first);
    ledger_unlock();
    /* Such a pool gives back what it holds unused and tries again, and says if that fails too. */
    if (registered || (out_of_memory && !tensors_are_seen(stack_framework(a->stack))))
        incident_report(a->call, a->result, event);
}

/* Charges the limit and makes room. False if the limit refuses. */
static bool reserve(struct allocation *a)
{
    const struct request *request = &a->request;
    bool resident = a->role == HEAP_DEVICE && !kind_is(request->kind, UNCOUNTED);
    ledger_lock();
    const struct context *context = context_by_id(a->context_id);
    struct heap *heap = a->charged = device_heap(a->device, a->role);
    bool admitted = heap_charge(heap, request->kind, a->charged_bytes = request->bytes);
    if (a->record && context_can_cache(context)) /* without a record, nothing could hide rounding */
        a->capacity = heap_capacity_for(heap, request->kind, request->bytes);
    bool sample = admitted && resident && device_wants_sample(a->device, a->capacity) && context &&
                  context->device == a->device;
    bool evict = admitted && resident && heap->account.pool.idle_blocks;
    a->context_id = context ? context->id : 0;
    ledger_unlock();
    if (sample)
        device_sample(a->device);
    if (evict)
        evict_if_idle(heap, (struct demand){.room = a->capacity});
    return admitted;
}

/* False if the driver is not to be asked. */
__attribute__((noinline)) static bool prepare_miss(struct allocation *a)
{
    const struct kind *kind = kind_of(a->request.kind);
    if (a->device < 0 && !a->device_chosen)
        a->device = driver_current_device();
    if (a->device < 0 && a->role != heap_role_of(a->request.kind))
        a->device = 0; /* memory on the host needs no context */
    if (!session_open_device(a->device))
        return true;
    if (!settings.tracking) /* beside a miss, a stack costs nothing */
        a->for_framework = is_for_framework(stack_walk(a->call->origin));
    a->record = malloc(sizeof *a->record);
    if (!reserve(a)) {
        free(a->record);
        a->result = CUDA_ERROR_OUT_OF_MEMORY;
        report_failure(a);
        return false;
    }
    registrations_end_stale();
    a->request.watch = NOT_WATCHED;
    a->cacheable = kind->acquire ? kind->acquire(&a->request, a->context_id)
                                 : settings.caching && a->context_id &&
                                       heap_pools(a->request.kind, a->request.bytes);
    a->stage = ALLOCATION_ASKED;
    a->returns_before = ledger_returns();
    a->asked_at = now_if_tracking();
    return true;
}

static bool begin(struct allocation *a)
{
    a->capacity = a->request.bytes;
    a->stage = ALLOCATION_FORWARDED;
    if (!a->call->active || a->unseen || !a->request.out || !a->request.bytes)
        return true;
    /* This fails wherever the driver's call would for the context's sake: with none, after a sticky
     * error, in a host callback. */
    a->context_id = driver_context_id(NULL);
    a->guarded = settings.guarding && a->request.bytes <= INT64_MAX &&
                 guard_covers(a->context_id, a->request.kind);
    if (a->guarded)
        a->capacity = a->request.bytes += zones_bytes(a->request.kind);
    a->stack = call_stack(a->call);
    a->for_framework = a->stack && is_for_framework(a->stack);
    return !serve_from_cache(a) && prepare_miss(a);
}

/* Takes the record over. False if the block cannot be tracked; its free is then just forwarded. */
static bool add_block(struct allocation *a, const struct call_record *record)
{
    struct block *block = a->record;
    bool owned = a->context_id && !kind_is(a->request.kind, OUTLIVES_CONTEXT);
    const struct context *context = owned ? context_by_id(a->context_id) : NULL;
    struct cache *cache =
        context ? context->caches[a->role] : device_unowned_cache(a->device, a->role);
    if (!block || !cache) {
        free(block);
        return false;
    }
    *block = wanted_block(a, request_address(&a->request));
    block->context_number = context ? (uint16_t)context->number : 0;
    if (kind_of(block->kind)->adopt)
        kind_of(block->kind)->adopt(block, &a->request);
    heap_add(cache, block, a->capacity, a->cacheable);
    note_taker(block, a->for_framework);
    if (!ledger_add(block, a->cacheable ? CACHE_MISS : CACHE_BYPASSED, record))
        return false;
    if (owned && !context) /* another thread ended it meanwhile */
        ledger_lost(block, record->now);
    return !owned || context;
}

static void finish(struct allocation *a)
{
    uint64_t now = now_if_tracking();
    struct call_record record = {a->stack, now, now > a->asked_at ? now - a->asked_at : 1,
                                 a->stream};
    bool succeeded = a->result == CUDA_SUCCESS;
    ledger_lock();
    heap_uncharge(a->charged, a->request.kind, a->charged_bytes);
    bool added = succeeded && add_block(a, &record);
    ledger_unlock();
    if (a->request.watch != NOT_WATCHED) {
        page_watch_retire(a->request.watch);
        page_watch_sweep();
    }
    if (!succeeded) {
        free(a->record);
        report_failure(a);
        return;
    }
    if (added)
        hand_out(a, a->record);
    else
        recorder_note_lost_record();
    recorder_note_allocation();
}

static bool flush_may_help(const struct allocation *a, int device)
{
    if (device == CUPOOL_ALL)
        return true;
    bool measurable = driver_current_device() == device;
    if (measurable)
        device_sample(device);
    ledger_lock();
    bool helps = measurable ? heap_flush_may_help(a->charged, a->request.kind, a->request.bytes)
                            : a->request.bytes <= a->charged->limits.total;
    ledger_unlock();
    return helps;
}

/* True if another try may fare better: at the exact size, and then with the caches empty. A flush
 * waits for the GPU, which the bare call would not, so it comes last and only if it can help. */
static bool prepare_retry(struct allocation *a)
{
    enum memory_kind kind = a->request.kind;
    if (a->result != CUDA_ERROR_OUT_OF_MEMORY || !settings.caching)
        return false;
    bool rounded_up = a->capacity > driver_size(a->request.bytes);
    bool device_known = a->role == HEAP_DEVICE && !kind_is(kind, UNCOUNTED) &&
                        !(kind == KIND_ASYNC && contexts_span_devices());
    int device = device_known ? a->device : CUPOOL_ALL;
    a->capacity = a->request.bytes;
    if (rounded_up || default_pools_trim(device))
        return true;
    if (!flush_may_help(a, device))
        return false;
    flush_begin(device);
    if (ledger_returns() == a->returns_before) {
        flush_end();
        return false;
    }
    a->stage = ALLOCATION_RETRIED;
    return true;
}

__attribute__((noinline)) static bool after_driver(struct allocation *a)
{
    if (a->stage == ALLOCATION_RETRIED)
        flush_end();
    else if (prepare_retry(a))
        return true;
    finish(a);
    return false;
}

bool allocation_pending(struct allocation *allocation)
{
    if (allocation->stage == ALLOCATION_NEW)
        return begin(allocation);
    return allocation->stage != ALLOCATION_FORWARDED && after_driver(allocation);
}

void allocation_adopt(enum memory_kind kind, uint64_t address, uint64_t bytes, struct stack *stack)
{
    struct allocation a = {.request = {.kind = kind, .bytes = bytes, .out = &address},
                           .device = driver_current_device(),
                           .capacity = bytes,
                           .context_id = driver_context_id(NULL)};
    if (kind == KIND_GRAPH && (a.device < 0 || contexts_span_devices()))
        driver()->cuPointerGetAttribute(&a.device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    if (!session_open_device(a.device))
        return;
    struct call_record record = {stack, now_if_tracking(), 0, NULL};
    a.record = malloc(sizeof *a.record);
    ledger_lock();
    bool added = add_block(&a, &record);
    ledger_unlock();
    if (!added)
        recorder_note_lost_record();
    recorder_note_allocation();
}
