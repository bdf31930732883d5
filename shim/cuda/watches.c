#include "shim/cuda/watches.h"

#include <stdlib.h>
#include <utlist.h>

#include "shim/cuda/contexts.h"
#include "shim/cuda/incidents.h"
#include "shim/cuda/ledger.h"
#include "shim/cuda/scanner.h"
#include "shim/output/recorder.h"

/* A quick check takes only the latest freed blocks, and of most only the start. */
#define RECENT_BLOCKS 128
#define RECENT_BYTES ((uint64_t)8 << 20)
#define HEAD_BYTES ((uint64_t)16 << 10)

enum side { BEFORE, INSIDE, AFTER, SIDE_COUNT };

/* One stretch of a block's life, live or freed. It outlasts that until its last check is read. */
struct watch {
    UT_hash_handle hh;
    uint64_t address, end; /* of the driver's block */
    struct event_block block;
    int device;
    bool freed, on_host, ended, damaged;
    uint64_t batch;                       /* that paints it */
    uint64_t checked_at, head_checked_at; /* scans that found no damage */
    struct finder ended_by;
    struct extent {
        uint64_t first, end;
    } damage[SIDE_COUNT];
    struct watches *all;
    struct watch *prev, *next, *next_damaged;
};

struct watches {
    struct scanner *scanner;
    struct watch *table, *live, *freed; /* newest first */
    struct watch *ended, *damaged;
    struct suspects suspects;
    uint64_t scans, batch;
    atomic_bool unsent;
};

static void note_damage(void *owner, uint64_t first, uint64_t end)
{
    struct watch *w = owner;
    struct extent *extent = &w->damage[w->freed                   ? INSIDE
                                       : first < w->block.address ? BEFORE
                                                                  : AFTER];
    if (!extent->end || first < extent->first)
        extent->first = first;
    if (end > extent->end)
        extent->end = end;
    if (!w->damaged)
        LL_PREPEND2(w->all->damaged, w, next_damaged);
    w->damaged = true;
}

struct watches *watches_create(void)
{
    struct watches *all = calloc(1, sizeof *all);
    if (all && (all->scanner = scanner_create(note_damage)))
        return all;
    free(all);
    return NULL;
}

static void free_list(struct watch *first)
{
    for (struct watch *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

void watches_destroy(struct watches *all, bool has_context)
{
    HASH_CLEAR(hh, all->table);
    free_list(all->live);
    free_list(all->freed);
    free_list(all->ended);
    scanner_destroy(all->scanner, has_context);
    free(all);
}

struct suspects *watches_suspects(struct watches *all)
{
    return &all->suspects;
}

static struct watch *find(const struct watches *all, uint64_t address)
{
    struct watch *w;
    HASH_FIND(hh, all->table, &address, sizeof address, w);
    return w;
}

static struct watch **list_of(const struct watch *w)
{
    return w->freed ? &w->all->freed : &w->all->live;
}

static void note_unchecked(void)
{
    recorder_add_notice("The guard could not check some blocks: the driver failed, or host memory "
                        "ran out.");
}

/* `like` says which block, and in which state. NULL without memory. */
static struct watch *begin(struct watches *all, const struct watch *like)
{
    struct watch *w = malloc(sizeof *w);
    if (w) {
        *w = *like;
        w->all = all;
        w->batch = all->batch;
        w->checked_at = w->head_checked_at = all->scans;
        HASH_ADD(hh, all->table, address, sizeof w->address, w);
    }
    if (!w || !w->hh.tbl) {
        free(w);
        note_unchecked();
        return NULL;
    }
    DL_PREPEND(*list_of(w), w);
    all->unsent = true;
    return w;
}

static void end(struct watch *w, struct finder finder)
{
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): it supposes a watch that is in neither */
    DL_DELETE(*list_of(w), w);
    HASH_DEL(w->all->table, w);
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
    LL_PREPEND(w->all->ended, w);
    w->ended = true;
    w->ended_by = finder;
}

static uint64_t zone_end(const struct watch *w)
{
    return w->block.address + w->block.bytes + settings.options.guard_after;
}

static uint64_t head_end(const struct watch *w)
{
    return w->end - w->block.address < HEAD_BYTES ? w->end : w->block.address + HEAD_BYTES;
}

static void check(struct watch *w)
{
    scanner_check(w->all->scanner, w->address, w->freed ? w->end : w->block.address, w);
    if (!w->freed)
        scanner_check(w->all->scanner, w->block.address + w->block.bytes, zone_end(w), w);
    w->all->unsent = true;
}

static void begin_scan(struct watches *all)
{
    suspects_begin_scan(&all->suspects, ++all->scans);
}

/* Blocks that missed their paint would look damaged, so they are no longer watched. */
static bool send_batch(struct watches *all)
{
    bool whole = scanner_send(all->scanner);
    while (!whole && all->live && all->live->batch == all->batch)
        end(all->live, NO_FINDER);
    while (!whole && all->freed && all->freed->batch == all->batch)
        end(all->freed, NO_FINDER);
    if (!whole)
        note_unchecked();
    all->batch++;
    all->unsent = false;
    return whole;
}

/* A batch has no order, so a block's paint must be in an earlier one than its check. */
static struct watch *find_painted(struct watches *all, uint64_t address)
{
    struct watch *w = find(all, address);
    return w && w->batch == all->batch && !send_batch(all) ? NULL : w;
}

/* A freed block is painted whole, and so has its new zones already. */
void watches_allocated(struct watches *all, const struct block *block, struct finder finder)
{
    const struct watch live = {.address = block->address,
                               .end = block->address + block_usable_bytes(block),
                               .block = block_in_event(block),
                               .device = block->device,
                               .on_host = block->kind == KIND_PINNED};
    struct watch *old = find_painted(all, live.address);
    bool painted = old && old->freed && old->end == live.end;
    begin_scan(all);
    if (painted)
        check(old);
    if (old)
        end(old, finder);
    if (begin(all, &live) && !painted) {
        scanner_paint(all->scanner, live.address, live.block.address);
        scanner_paint(all->scanner, live.block.address + live.block.bytes, zone_end(&live));
    }
}

void watches_freed(struct watches *all, uint64_t address, bool kept, struct finder finder)
{
    struct watch *old = find_painted(all, address);
    if (!old || (kept && old->freed))
        return;
    struct watch freed = {.address = address,
                          .end = old->end,
                          .block = old->block,
                          .device = old->device,
                          .freed = true,
                          .on_host = old->on_host};
    freed.block.freed_by = finder.stack;
    begin_scan(all);
    check(old);
    end(old, finder);
    if (kept && begin(all, &freed)) {
        scanner_paint(all->scanner, freed.block.address, freed.block.address + freed.block.bytes);
        scanner_paint(all->scanner, zone_end(&freed), freed.end);
    }
}

void watches_abandon(struct watches *all, uint64_t address)
{
    struct watch *w = find(all, address);
    if (all->unsent) /* some of it may be for this block */
        scanner_drop_batch(all->scanner);
    if (w) {
        end(w, NO_FINDER);
        note_unchecked();
    }
}

bool watches_have(const struct watches *all, uint64_t address)
{
    return find(all, address);
}

bool watches_have_unsent(const struct watches *all)
{
    return all->unsent;
}

bool watches_are_crowded(const struct watches *all)
{
    return scanner_is_crowded(all->scanner);
}

static void report(const struct watch *w, enum side side, struct finder finder)
{
    static const enum event_type types[] = {EVENT_UNDERFLOW, EVENT_USE_AFTER_FREE, EVENT_OVERFLOW};
    struct stack *no_stack = (struct stack *)stacks_get(0);
    struct extent extent = w->damage[side];
    struct event event = {.type = types[side],
                          .stack = finder.stack ? finder.stack : no_stack,
                          .address = extent.first,
                          .bytes = extent.end - extent.first,
                          .device = w->device,
                          .block = w->block};
    if (!w->on_host || !contexts_are_several()) /* whose launches are listed elsewhere */
        suspects_since(&w->all->suspects,
                       extent.first < head_end(w) ? w->head_checked_at : w->checked_at, &event);
    if (w->on_host && event.suspect_count == MAX_SUSPECTS)
        event.suspect_count = 0;
    if (w->on_host && event.suspect_count)
        event.suspects[event.suspect_count++] = (struct suspect){"the host", no_stack};
    incident_of_guard(finder.call, event);
}

static void report_damage(struct watches *all, struct finder finder)
{
    for (struct watch *w; (w = all->damaged); all->damaged = w->next_damaged) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            if (w->damage[side].end)
                report(w, side, w->ended ? w->ended_by : finder);
            w->damage[side].end = 0;
        }
        w->damaged = false;
    }
}

/* False if the driver failed, or took too long. */
static bool finish(struct watches *all, struct finder finder, uint64_t patience)
{
    bool whole = send_batch(all);
    if (!scanner_finish(all->scanner, patience))
        return false;
    for (struct watch *w = all->damaged; w; w = w->next_damaged)
        if (w->freed && !w->ended) /* for the whole extent, if only its start was checked */
            check(w);
    if (all->unsent && send_batch(all) && !scanner_finish(all->scanner, patience))
        return false;
    report_damage(all, finder);
    free_list(all->ended);
    all->ended = NULL;
    return whole;
}

void watches_finish(struct watches *all)
{
    finish(all, NO_FINDER, UNTIL_DONE);
}

bool watches_send(struct watches *all, CUcontext context)
{
    send_batch(all);
    return scanner_go_first(all->scanner, context);
}

void watches_check_all(struct watches *all, bool whole, struct finder finder, uint64_t patience)
{
    struct watch *w, *first_head = NULL;
    uint64_t bytes = 0, count = 0;
    send_batch(all);
    begin_scan(all);
    for (w = all->live; w; w = w->next)
        check(w);
    for (w = all->freed; w && (whole || count++ < RECENT_BLOCKS); w = w->next) {
        bytes += w->end - w->address;
        first_head = whole || first_head || bytes <= RECENT_BYTES ? first_head : w;
        if (first_head)
            scanner_check(all->scanner, w->address, head_end(w), w);
        else
            check(w);
    }
    const struct watch *first_unchecked = w;
    if (!finish(all, finder, patience))
        return;
    for (w = all->live; w; w = w->next)
        w->checked_at = w->head_checked_at = all->scans;
    for (w = all->freed; w && w != first_unchecked; w = w->next)
        w->head_checked_at = all->scans;
    for (w = all->freed; w && w != (first_head ? first_head : first_unchecked); w = w->next)
        w->checked_at = all->scans;
}
