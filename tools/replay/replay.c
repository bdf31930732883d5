/* Drives the pool as the library's hooks do, with counters in place of the driver. */
#include "tools/replay/replay.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "shim/pool/pool.h"
#include "tools/base/arena.h"
#include "tools/replay/late_frees.h"

#define uthash_nonfatal_oom(item) must_have(NULL)
#include <uthash.h>

enum { HOST = TRACE_MAX_DEVICES, PROGRESS_ROWS = 1 << 21 };

/* A device, or pinned host memory. */
struct memory {
    struct pool pool;
    uint64_t limit, live_bytes, reserved_bytes;
};

struct context {
    struct context_key {
        uint64_t memory, number;
    } key;
    struct memory *memory;
    struct pool_cache cache;
    UT_hash_handle hh;
};

struct block {
    struct pool_node node;
    struct context *context; /* NULL for an allocation that failed here, so its free is expected */
    uint64_t pointer, size;
    UT_hash_handle hh;
};

struct replay {
    const struct replay_settings *settings;
    struct trace *trace;
    struct replay_result *result;
    struct replay_pass *pass;
    struct memory memories[HOST + 1];
    struct context *contexts;
    struct block *live; /* by pointer */
    struct late_frees late_frees;
    uint64_t block_count, live_bytes, uncached_bytes, reserved_bytes;
    uint64_t now, next_decay;
};

static struct block *block_of(struct pool_node *node)
{
    return (struct block *)((char *)node - offsetof(struct block, node));
}

static void init_memory(struct memory *memory, const struct options *options, bool host,
                        uint64_t total)
{
    struct size_option max_cached = host ? options->max_cached_host : options->max_cached;
    pool_init(&memory->pool, (struct pool_limits){
                                 .host = host,
                                 .total = total,
                                 .max_idle = options_bytes(max_cached, total, POOL_AUTO),
                                 .max_block = options_bytes(options->max_block, total, UINT64_MAX),
                                 .max_slack = options_bytes(options->max_slack, total, 0),
                             });
    memory->limit = host ? UINT64_MAX : options_bytes(options->limit, total, UINT64_MAX);
}

static bool caching(const struct replay *replay)
{
    int mode = replay->settings->options->mode;
    return mode == MODE_FULL || mode == MODE_POOL;
}

static struct context *context_for(struct replay *replay, const struct trace_row *row)
{
    struct context_key key;
    memset(&key, 0, sizeof key); /* it is hashed as bytes */
    key.memory = row->kind == TRACE_PINNED ? HOST : row->device;
    key.number = row->context;
    struct context *context;
    HASH_FIND(hh, replay->contexts, &key, sizeof key, context);
    if (context || HASH_COUNT(replay->contexts) == REPLAY_MAX_CONTEXTS)
        return context;
    context = must_have(calloc(1, sizeof *context));
    context->key = key;
    context->memory = &replay->memories[key.memory];
    pool_cache_init(&context->cache, &context->memory->pool);
    HASH_ADD(hh, replay->contexts, key, sizeof key, context);
    return context;
}

static struct block *new_block(struct replay *replay)
{
    replay->block_count++;
    return must_have(calloc(1, sizeof(struct block)));
}

static void delete_block(struct replay *replay, struct block *block)
{
    replay->block_count--;
    free(block);
}

/* The block's memory is gone, by a free or with its context. */
static void discard(struct replay *replay, struct block *block)
{
    uint64_t reserved = pool_driver_size(block->node.capacity);
    block->context->memory->reserved_bytes -= reserved;
    replay->reserved_bytes -= reserved;
    pool_forget(&block->node);
    delete_block(replay, block);
}

static void discard_idle(struct replay *replay, struct context *context)
{
    for (struct pool_node *node = pool_oldest(&context->cache), *newer; node; node = newer) {
        newer = node->newer;
        discard(replay, block_of(node));
    }
}

/* Returns the next newer idle block of the same cache. */
static struct pool_node *evict(struct replay *replay, struct pool_node *node, uint64_t *reason)
{
    struct pool_node *newer = node->newer;
    discard(replay, block_of(node));
    replay->pass->driver_frees++;
    ++*reason;
    return newer;
}

static void flush(struct replay *replay, const struct memory *memory)
{
    for (struct context *context = replay->contexts; context; context = context->hh.next)
        for (struct pool_node *node = pool_oldest(&context->cache);
             node && context->memory == memory;)
            node = evict(replay, node, &replay->pass->flushed);
}

static void plan_decay(struct replay *replay, uint64_t idle_since)
{
    uint64_t due;
    if (!__builtin_add_overflow(idle_since, replay->settings->options->decay_ns, &due) &&
        due < replay->next_decay)
        replay->next_decay = due;
}

static void decay(struct replay *replay)
{
    replay->next_decay = OPTION_NEVER;
    for (struct context *context = replay->contexts; context; context = context->hh.next) {
        struct pool_node *node = pool_oldest(&context->cache);
        while (node && replay->now - node->idle_since >= replay->settings->options->decay_ns)
            node = evict(replay, node, &replay->pass->decayed);
        if (node)
            plan_decay(replay, node->idle_since);
    }
}

static bool fits(const struct memory *memory, uint64_t capacity)
{
    return memory->reserved_bytes + pool_driver_size(capacity) <= memory->pool.limits.total;
}

/* What the driver grants on a miss, once room has been made; 0 for out-of-memory. */
static uint64_t capacity_granted(struct replay *replay, struct context *context, uint64_t size)
{
    struct memory *memory = context->memory;
    uint64_t capacity = caching(replay) ? pool_capacity_for(&memory->pool, size) : size;
    struct pool_node *node = pool_oldest(&context->cache);
    while (node && pool_is_short(&memory->pool, capacity))
        node = evict(replay, node, &replay->pass->evicted);
    if (!fits(memory, capacity) && memory->pool.idle_blocks)
        flush(replay, memory);
    return fits(memory, capacity) ? capacity : fits(memory, size) ? size : 0;
}

static struct block *obtain(struct replay *replay, struct context *context,
                            const struct trace_row *row)
{
    if (context->memory->live_bytes + row->size > context->memory->limit)
        return NULL;
    unsigned variant = row->kind == TRACE_PINNED ? row->flags % POOL_VARIANTS : 0;
    struct pool_node *node = pool_take(&context->cache, variant, row->size);
    if (node) {
        replay->pass->hits++;
        return block_of(node);
    }
    uint64_t capacity = capacity_granted(replay, context, row->size);
    if (!capacity)
        return NULL;
    struct block *block = new_block(replay);
    block->context = context;
    pool_adopt(&context->cache, &block->node, variant, row->size, capacity);
    context->memory->reserved_bytes += pool_driver_size(capacity);
    replay->reserved_bytes += pool_driver_size(capacity);
    replay->pass->driver_allocs++;
    return block;
}

static void raise_to(uint64_t *peak, uint64_t value)
{
    if (value > *peak)
        *peak = value;
}

static bool allocate(struct replay *replay, const struct trace_row *row)
{
    struct context *context = context_for(replay, row);
    if (!context)
        return trace_refuse(replay->trace, "past the limit of %d contexts", REPLAY_MAX_CONTEXTS);
    if (replay->block_count == REPLAY_MAX_BLOCKS)
        return trace_refuse(replay->trace, "past the limit of %d blocks at once",
                            REPLAY_MAX_BLOCKS);
    struct block *block = obtain(replay, context, row);
    if (block) {
        replay->pass->allocs++;
        context->memory->live_bytes += row->size;
        replay->live_bytes += row->size;
        replay->uncached_bytes += pool_driver_size(row->size);
        raise_to(&replay->result->peak_live_bytes, replay->live_bytes);
        raise_to(&replay->result->peak_uncached_bytes, replay->uncached_bytes);
        raise_to(&replay->result->peak_reserved_bytes, replay->reserved_bytes);
    } else {
        replay->pass->out_of_memory++;
        block = new_block(replay);
    }
    block->pointer = row->pointer;
    block->size = row->size;
    HASH_ADD(hh, replay->live, pointer, sizeof block->pointer, block);
    return true;
}

static void release(struct replay *replay, struct block *block)
{
    struct pool_cache *cache = &block->context->cache;
    replay->pass->frees++;
    if (caching(replay) && pool_may_keep(&block->node)) {
        pool_release(&block->node, replay->now);
        plan_decay(replay, replay->now);
    } else {
        discard(replay, block);
        replay->pass->driver_frees++;
    }
    for (struct pool_node *node; (node = pool_victim(cache));)
        evict(replay, node, &replay->pass->evicted);
}

/* The block has left the table of live ones. */
static void end_life(struct replay *replay, struct block *block, enum trace_action action)
{
    struct context *context = block->context;
    if (!context) {
        delete_block(replay, block);
        return;
    }
    context->memory->live_bytes -= block->size;
    replay->live_bytes -= block->size;
    replay->uncached_bytes -= pool_driver_size(block->size);
    if (action == TRACE_RECLAIM) {
        discard(replay, block);
        discard_idle(replay, context);
    } else {
        release(replay, block);
    }
}

static bool replay_row(struct replay *replay, const struct trace_row *row)
{
    bool first = replay->pass == replay->result->passes;
    if (row->kind == TRACE_UNPOOLED) {
        replay->result->unpooled_rows += first;
        return true;
    }
    /* RMM logs requests for no bytes, and their frees, at a null pointer. */
    bool empty = row->size == 0 && (row->action == TRACE_ALLOCATE || row->pointer == 0);
    if (row->action == TRACE_FAILURE || empty)
        return true;

    if (row->action == TRACE_FREE && late_frees_settle(&replay->late_frees, row)) {
        replay->result->missing_frees -= first;
        return true;
    }

    struct block *block;
    HASH_FIND(hh, replay->live, &row->pointer, sizeof row->pointer, block);
    if (row->action != TRACE_ALLOCATE) {
        replay->result->unmatched_frees += first && !block;
    } else if (block) {
        replay->result->missing_frees += first;
        late_frees_expect(&replay->late_frees, row, block->size);
    }
    if (block) {
        HASH_DEL(replay->live, block);
        end_life(replay, block, row->action);
    }
    return row->action != TRACE_ALLOCATE || allocate(replay, row);
}

static void replay_pass(struct replay *replay, unsigned number)
{
    replay->pass = &replay->result->passes[number];
    replay->late_frees.count = 0;
    uint64_t start = replay->now, rows = 0;
    for (struct trace_row row; trace_next(replay->trace, &row);) {
        replay->now = start + row.time_ns;
        if (replay->now >= replay->next_decay && trace_has_times(replay->trace))
            decay(replay);
        if (!replay_row(replay, &row))
            break;
        if (++rows % PROGRESS_ROWS == 0 && replay->settings->progress)
            replay->settings->progress(number + 1, rows);
    }
    struct block *block = replay->live;
    HASH_CLEAR(hh, replay->live);
    for (struct block *next; block; block = next) {
        next = block->hh.next;
        end_life(replay, block, TRACE_FREE);
    }
}

bool replay_trace(struct trace *trace, const struct replay_settings *settings,
                  struct replay_result *result)
{
    *result = (struct replay_result){0};
    struct replay replay = {
        .settings = settings, .trace = trace, .result = result, .next_decay = OPTION_NEVER};
    for (unsigned i = 0; i <= HOST; i++)
        init_memory(&replay.memories[i], settings->options, i == HOST,
                    i == HOST ? settings->host_bytes : settings->device_bytes);

    for (unsigned pass = 0; pass < settings->passes && !trace_problem(trace); pass++)
        if (settings->passes == 1 || trace_rewind(trace))
            replay_pass(&replay, pass);

    struct context *context = replay.contexts;
    HASH_CLEAR(hh, replay.contexts);
    for (struct context *next; context; context = next) {
        next = context->hh.next;
        discard_idle(&replay, context);
        pool_cache_destroy(&context->cache);
        free(context);
    }
    return !trace_problem(trace);
}
