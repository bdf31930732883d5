#include "tools/report/model/merge.h"

#include <stdlib.h>
#include <string.h>

static int severity(const struct site *site)
{
    return site_is_alarm(site) ? VERDICT_LEAKED : (int)site->verdict;
}

static int compare_sites(const void *left, const void *right, void *order_pointer)
{
    const struct site *a = left, *b = right;
    enum sort_order order = *(enum sort_order *)order_pointer;
    int result = 0;
    if (order != SORT_WORST)
        result = compare_numbers(site_weight(b, order), site_weight(a, order));
    if (!result)
        result = severity(a) - severity(b);
    if (!result)
        result = compare_numbers(site_weight(b, SORT_WORST), site_weight(a, SORT_WORST));
    if (!result)
        result = compare_numbers(b->figures.allocs, a->figures.allocs);
    return result ? result : compare_numbers(a->id, b->id);
}

struct site *site_set_sorted(const struct site_set *set, enum sort_order order)
{
    struct site *sites = arena_array(set->arena, set->count, sizeof *sites);
    for (size_t i = 0; i < set->count; i++)
        sites[i] = *set->sites[i];
    qsort_r(sites, set->count, sizeof *sites, compare_sites, &order);
    return sites;
}

static void add_histogram(struct arena *arena, struct histogram *sum, const struct histogram *more)
{
    size_t at = 0;
    for (size_t i = 0; i < more->count; i++) {
        struct bucket bucket = more->buckets[i];
        while (at < sum->count && sum->buckets[at].le < bucket.le)
            at++;
        if (at < sum->count && sum->buckets[at].le == bucket.le) {
            sum->buckets[at].count += bucket.count;
            continue;
        }
        sum->buckets = arena_grow(arena, sum->buckets, sum->count, sizeof bucket);
        memmove(&sum->buckets[at + 1], &sum->buckets[at], (sum->count++ - at) * sizeof bucket);
        sum->buckets[at] = bucket;
    }
}

static struct share *share_of(struct arena *arena, struct site *site, const struct process *process)
{
    /* Shares are kept in the processes' order, and nearly always arrive in it. */
    size_t at = site->share_count;
    while (at && site->shares[at - 1].process > process)
        at--;
    if (at && site->shares[at - 1].process == process)
        return &site->shares[at - 1];
    site->shares = arena_grow(arena, site->shares, site->share_count, sizeof *site->shares);
    memmove(&site->shares[at + 1], &site->shares[at],
            (site->share_count++ - at) * sizeof *site->shares);
    site->shares[at] = (struct share){.process = process};
    return &site->shares[at];
}

static void add_share(struct arena *arena, struct site *sum, const struct share *more)
{
    struct share *share = share_of(arena, sum, more->process);
    /* Peaks need not have coincided, so their sum is held to the process's own. */
    uint64_t ceiling = more->process->totals.peak_live_bytes;
    if (share->peak_bytes && ceiling >= share->peak_bytes && ceiling >= more->peak_bytes &&
        ceiling - share->peak_bytes < more->peak_bytes) {
        sum->figures.peak_bytes -= share->peak_bytes + more->peak_bytes - ceiling;
        share->peak_bytes = ceiling;
    } else {
        share->peak_bytes += more->peak_bytes;
    }
    share->leaked_bytes += more->leaked_bytes;
}

void keepers_add(struct arena *arena, struct keepers *keepers, struct keeper more)
{
    enum { MAX_KEEPERS = 256 };
    size_t at = 0;
    while (at < keepers->count && keepers->items[at].path != more.path)
        at++;
    if (at == MAX_KEEPERS)
        return;
    if (at == keepers->count)
        *APPEND(arena, keepers->items, keepers->count) = more;
    else
        more = (struct keeper){more.path, more.bytes + keepers->items[at].bytes,
                               more.blocks + keepers->items[at].blocks};
    for (; at && keepers->items[at - 1].bytes < more.bytes; at--)
        keepers->items[at] = keepers->items[at - 1];
    keepers->items[at] = more;
}

static void merge(struct arena *arena, struct site *sum, const struct site *site)
{
    if (site->stack.frames != sum->stack.frames) {
        sum->stack_count += site->stack_count;
        if (site_weight(site, SORT_WORST) > site_weight(sum, SORT_WORST))
            sum->stack = site->stack;
    }
    if (site->device != sum->device)
        sum->device = -1;
    if (site->verdict < sum->verdict)
        sum->verdict = site->verdict;
    if (site->growing)
        sum->freed_at_exit = site->freed_at_exit && (sum->freed_at_exit || !sum->growing);
    sum->growing |= site->growing;
    fields_add(&sum->figures, &site->figures, figure_keys);
    add_histogram(arena, &sum->sizes, &site->sizes);
    add_histogram(arena, &sum->lifetimes_us, &site->lifetimes_us);
    for (size_t i = 0; i < site->keepers.count; i++)
        keepers_add(arena, &sum->keepers, site->keepers.items[i]);
    for (size_t i = 0; i < site->level_count; i++)
        *APPEND(arena, sum->levels, sum->level_count) = site->levels[i];
    for (size_t i = 0; i < site->share_count; i++)
        add_share(arena, sum, &site->shares[i]);
}

struct site *site_set_add(struct site_set *set, const struct site *site)
{
    struct {
        const void *frames, *function, *file, *holder, *pool, *backs;
        int64_t line, kind, object, device, verdict, id;
    } key = {.pool = site->pool,
             .backs = site->backs,
             .kind = site->kind,
             .object = site->object,
             .verdict = site->verdict};
    const struct frame *where = site->stack.where;
    /* In a stripped binary `where` may lie inside cudart, and be the same for every site. */
    if (set->by == MERGE_BY_STACK || !where->named)
        key.frames = site->stack.frames;
    if (set->by == MERGE_BY_STACK)
        key.device = site->device;
    if (set->by == MERGE_BY_ID)
        key.id = (int64_t)site->id;
    if (set->by != MERGE_BY_VERDICT)
        key.verdict = site->verdict == VERDICT_SUPPRESSED;
    else if (site->verdict == VERDICT_FREED && site->pool)
        key.verdict = VERDICT_HELD;
    else if (site->verdict == VERDICT_FREED && site->stack.holder)
        key.verdict = VERDICT_LIBRARY; /* a library's inner paths are no concern of the reader's */
    key.function = where->function;
    key.file = *where->file ? where->file : where->module;
    key.line = where->line;
    key.holder = site->stack.holder;

    void **slot = table_slot(set->arena, &set->index, &key, sizeof key);
    if (!*slot) {
        struct site empty = {.id = site->id,
                             .kind = site->kind,
                             .device = site->device,
                             .pool = site->pool,
                             .backs = site->backs,
                             .unseen = site->unseen,
                             .object = site->object,
                             .source = site->source,
                             .verdict = site->verdict,
                             .stack = site->stack,
                             .stack_count = site->stack_count};
        *slot = arena_copy(set->arena, &empty, 1, sizeof empty);
        *APPEND(set->arena, set->sites, set->count) = *slot;
    }
    merge(set->arena, *slot, site);
    return *slot;
}
