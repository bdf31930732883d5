#include "shim/memory/allocation.h"

#include "shim/driver.h"
#include "shim/memory/fill.h"
#include "shim/memory/places.h"
#include "shim/memory/registrations.h"
#include "shim/output/incidents.h"
#include "shim/output/recorder.h"
#include "shim/output/trace.h"
#include "shim/system/page_watch.h"

#include <stdlib.h>
#include <string.h>

/* Other processes and the driver take memory too. A look costs microseconds, which is little
 * beside the allocation of this share of a device. */
#define SAMPLE_SHARE 100

static uint64_t address_of(const struct allocation *a)
{
    uint64_t address;
    memcpy(&address, a->out, sizeof address);
    return address;
}

static bool is_pooled(const struct allocation *a)
{
    return a->kind == KIND_DEVICE || a->kind == KIND_PINNED;
}

static struct pool_cache *cache_of(const struct allocation *a, struct context *context)
{
    return a->on_host ? &context->pinned_cache : &context->device_cache;
}

static struct place *place_for(const struct allocation *a)
{
    return a->on_host ? &ledger.host : &ledger.devices[a->device];
}

static struct block *take_idle(const struct allocation *a, struct context *context)
{
    if (!context || !context_is_calm(context))
        return NULL;
    if (a->kind == KIND_REGISTERED)
        return registrations_take(context, address_of(a), a->bytes, a->flags);
    if (!is_pooled(a) || a->size_unknown || a->flags >= POOL_VARIANTS ||
        (!a->on_host && !place_admits(&ledger.devices[context->device], a->bytes)))
        return NULL;
    return block_of(pool_take(cache_of(a, context), a->flags, a->bytes));
}

/* Releases the lock. */
static void deliver(const struct allocation *a, struct block *block)
{
    uint64_t address = block->address;
    if (session.options.fill != FILL_NONE && block_has_node(block))
        fill_block(block);
    ledger_unlock();
    memcpy(a->out, &address, sizeof address);
}

static void report_failure(const struct allocation *a)
{
    struct event event = {.stack = a->stack, .bytes = a->bytes, .device = a->device};
    size_t free_bytes = 0, total_bytes = 0;
    bool out_of_memory = a->result == CUDA_ERROR_OUT_OF_MEMORY;
    if (out_of_memory && !a->on_host && driver_current_device() == a->device)
        driver()->cuMemGetInfo_v2(&free_bytes, &total_bytes);
    if (a->kind == KIND_REGISTERED)
        event.address = address_of(a);

    ledger_lock();
    const struct place *place = place_for(a);
    if (session.tracing)
        trace_add(&(struct trace_row){"allocate failure", event.address, a->bytes, a->stream,
                                      a->kind, a->device, 0, a->flags, -1, false,
                                      ledger.total.live_bytes, ledger.total.idle_bytes});
    if (out_of_memory) {
        event.type = EVENT_OUT_OF_MEMORY;
        event.memory.free_bytes = total_bytes ? free_bytes : place->free_bytes;
        event.memory.total_bytes = place->pool.limits.total;
        event.memory.live_bytes = place->account.live_bytes;
        event.memory.idle_bytes = place->account.idle_bytes;
        event.memory.limit_bytes = place->limit_bytes;
    } else if (a->result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
        const struct block *first = registrations_find_live(event.address, a->bytes);
        event.type = EVENT_ALREADY_REGISTERED;
        if (first)
            event.block = block_in_event(first);
    }
    ledger_unlock();
    if (out_of_memory || event.type == EVENT_ALREADY_REGISTERED)
        incident_report(a->call, a->result, event);
}

/* With the lock, which it may let go. */
static void make_room(const struct allocation *a, struct place *place,
                      const struct context *context)
{
    uint64_t total = place->pool.limits.total;
    if (!place->pool.idle_bytes || a->capacity > total)
        return;
    bool in_doubt = pool_is_short(&place->pool, a->capacity) ||
                    place->taken_since_sample + a->capacity > total / SAMPLE_SHARE;
    if (in_doubt && context && context->device == a->device) {
        ledger_unlock();
        place_sample(place);
        ledger_lock();
    }
    /* The program's own call may be about to fail in a capture; if not, a retry can flush. */
    if (place_is_short(place, a->capacity) && !ledger.stream_captures)
        evict_to_make_room(a->device, a->capacity);
}

/* With the lock, which it releases. False if the limit refuses. */
static bool reserve(struct allocation *a, struct context *context)
{
    struct place *place = place_for(a);
    bool counts = !a->on_host && is_resident(a->kind);
    if (counts && !place_admits(place, a->bytes)) {
        ledger_unlock();
        return false;
    }
    if (context) {
        a->context = context;
        context->references++;
        if (is_pooled(a) && context_is_calm(context))
            a->capacity = pool_capacity_for(&place->pool, a->bytes);
    }
    if (counts) {
        a->charged = place;
        a->charged_bytes = a->bytes;
        place->charged_bytes += a->bytes;
        make_room(a, place, context);
    }
    a->returned_before = ledger.returned;
    ledger_unlock();
    return true;
}

/* With the lock, which it releases. False if the driver is not to be asked. */
static __attribute__((noinline)) bool prepare_miss(struct allocation *a, struct context *context)
{
    a->context = NULL;
    a->charged = NULL;
    if (!context || a->device_chosen) {
        unsigned long long id = context ? context->id : 0;
        ledger_unlock();
        if (!a->device_chosen)
            a->device = driver_current_device();
        if (a->device < 0 && a->kind == KIND_VIRTUAL && a->on_host)
            a->device = 0; /* it needs no context */
        if (!places_open_device(a->device))
            return true;
        ledger_lock();
        context = context_by_id(id);
    } else {
        a->device = context->device;
    }
    if (!reserve(a, context)) {
        a->result = CUDA_ERROR_OUT_OF_MEMORY;
        if (session.tracking)
            report_failure(a);
        return false;
    }
    a->record = malloc(sizeof *a->record);
    if (!a->record)
        a->capacity = a->bytes; /* nothing could hide the rounding */
    bool registering = a->kind == KIND_REGISTERED;
    registrations_make_way(registering ? address_of(a) : 0, registering ? a->bytes : 0);
    a->watch = registering && context ? registrations_watch(address_of(a), a->bytes, a->flags)
                                      : NOT_WATCHED;
    a->stage = ALLOCATION_ASKED;
    a->asked_at = now_if_tracking();
    return true;
}

static bool begin(struct allocation *a)
{
    a->capacity = a->bytes;
    a->stage = ALLOCATION_FORWARDED;
    if (!a->call->active || a->unseen || !a->out || !a->bytes)
        return true;
    a->on_host |= a->kind == KIND_PINNED || a->kind == KIND_REGISTERED;
    /* This fails wherever the driver's call would for the context's sake: with none, after a sticky
     * error, in a host callback. */
    unsigned long long id = driver_context_id(NULL);
    a->stack = call_stack(a->call);
    /* The clock is started by the thread that opens the first context. */
    bool running = session.state == SESSION_RUNNING;
    struct occasion occasion = {.stack = a->stack, .now = running ? now_if_tracking() : 0};

    ledger_lock();
    struct context *context = context_by_id(id);
    struct block *block = take_idle(a, context);
    if (!block)
        return prepare_miss(a, context);
    ledger_leave_idle(block);
    block->bytes = a->bytes;
    ledger_hand_out(block, SOURCE_HIT, &occasion);
    deliver(a, block);
    a->result = CUDA_SUCCESS;
    return false;
}

static bool outlives_contexts(enum memory_kind kind)
{
    return kind == KIND_ASYNC || kind == KIND_VIRTUAL;
}

/* With the lock. NULL if the block cannot be tracked; its free is then simply forwarded. */
static struct block *record(struct allocation *a, struct block *block,
                            const struct occasion *occasion)
{
    *block = (struct block){.address = address_of(a),
                            .space = (uint8_t)space_of(a->kind),
                            .kind = (uint8_t)a->kind,
                            .on_host = a->on_host,
                            .device = (uint8_t)a->device,
                            .flags = (uint8_t)a->flags,
                            .bytes = a->bytes,
                            .context = outlives_contexts(a->kind) ? NULL : a->context};
    bool cacheable = false;
    if (block_has_node(block)) {
        block->exposed = a->flags >= POOL_VARIANTS;
        pool_adopt(cache_of(a, a->context), &block->node, a->flags % POOL_VARIANTS, a->bytes,
                   a->capacity);
        pool_locate(&block->node, block->address);
        cacheable = session.caching;
    } else if (a->kind == KIND_REGISTERED) {
        block->registration.watch = a->watch;
        a->watch = NOT_WATCHED;
        cacheable = session.caching_registrations;
    } else if (a->kind == KIND_VIRTUAL) {
        block->references = 1;
    }
    if (!ledger_add(block)) {
        ledger_discard(block);
        return NULL;
    }
    ledger_hand_out(block, cacheable ? SOURCE_MISS : SOURCE_UNCACHEABLE, occasion);
    if (!block->context || !block->context->dead)
        return block;
    ledger_lost(block); /* another thread ended the context meanwhile */
    return NULL;
}

static void finish(struct allocation *a)
{
    uint64_t now = now_if_tracking();
    struct occasion occasion = {a->stack, now, now > a->asked_at ? now - a->asked_at : 1,
                                a->stream};
    bool succeeded = a->result == CUDA_SUCCESS;
    struct block *block = succeeded ? a->record : NULL;
    if (!succeeded)
        free(a->record);
    ledger_lock();
    if (a->charged)
        a->charged->charged_bytes -= a->charged_bytes;
    if (block)
        block = record(a, block, &occasion);
    if (a->context)
        context_unreference(a->context);
    if (block)
        deliver(a, block);
    else
        ledger_unlock();
    page_watch_remove(a->watch);
    if (succeeded && !block)
        recorder_note_lost_record();
    if (session.tracking && succeeded)
        recorder_note_allocation();
    else if (session.tracking)
        report_failure(a);
}

/* True if a second try, with the caches empty and at the exact size, may fare better. */
static bool prepare_retry(struct allocation *a)
{
    bool device_known = !a->on_host && a->kind != KIND_MANAGED && a->kind != KIND_ASYNC;
    if (a->result != CUDA_ERROR_OUT_OF_MEMORY || !session.caching ||
        (device_known && a->bytes > place_for(a)->pool.limits.total))
        return false;
    bool rounded_up = a->capacity > pool_driver_size(a->bytes);
    flush_begin(device_known ? a->device : CUPOOL_ALL);
    if (!rounded_up && ledger.returned == a->returned_before) {
        flush_end();
        return false;
    }
    a->capacity = a->bytes;
    a->stage = ALLOCATION_RETRIED;
    return true;
}

static __attribute__((noinline)) bool after_driver(struct allocation *a)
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
