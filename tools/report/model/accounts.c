#include "tools/report/model/accounts.h"

#include "tools/report/model/merge.h"

#include <stdlib.h>

enum { MAX_ACCOUNTS = 2 * 128, MAX_PARTS = 64 };

struct draft {
    struct arena *arena;
    struct {
        struct part part;
        struct site_set lines;
    } parts[MAX_PARTS];
    size_t count;
};

/* Past the limit, which no capture of the library's reaches, parts run together. */
static size_t part_index(struct draft *draft, enum part_type type, const char *pool)
{
    size_t i = 0;
    while (i < draft->count &&
           (draft->parts[i].part.type != type || draft->parts[i].part.pool != pool))
        i++;
    if (i == MAX_PARTS)
        return i - 1;
    if (i == draft->count) {
        draft->parts[draft->count++].part = (struct part){.type = type, .pool = pool};
        draft->parts[i].lines = (struct site_set){.arena = draft->arena, .by = MERGE_BY_SOURCE};
    }
    return i;
}

static struct part *part_of(struct draft *draft, enum part_type type, const char *pool)
{
    return &draft->parts[part_index(draft, type, pool)].part;
}

static void add_line(struct draft *draft, enum part_type type, const char *pool, struct site site,
                     uint64_t bytes)
{
    site.figures = (struct site_figures){.leaked_bytes = bytes};
    site.verdict = VERDICT_HELD;
    if (bytes)
        site_set_add(&draft->parts[part_index(draft, type, pool)].lines, &site);
}

/* A pool's own blocks start out as unused, and its tensors are taken from that later. */
static void add_holding(struct draft *draft, const struct site *site, struct holding held)
{
    enum part_type type = site->pool           ? PART_TENSORS
                          : site->backs        ? (site->unseen ? PART_UNSEEN : PART_UNUSED)
                          : site->stack.holder ? PART_LIBRARIES
                                               : PART_BLOCKS;
    part_of(draft, type, site->pool ? site->pool : site->backs)->bytes += held.bytes;
    if (!site->backs)
        add_line(draft, type, site->pool, *site, held.bytes);
    if (site->pool)
        add_line(draft, PART_UNUSED, site->pool, *site, held.pinned_bytes);
}

static void take_from(struct part *part, uint64_t *bytes)
{
    uint64_t taken = *bytes < part->bytes ? *bytes : part->bytes;
    part->bytes -= taken;
    *bytes -= taken;
}

/* Two pools may share a block. Tensors in memory that no hook saw are part of the rest. */
static void subtract_tensors(struct draft *draft)
{
    for (size_t i = 0; i < draft->count; i++) {
        const struct part *tensors = &draft->parts[i].part;
        uint64_t bytes = tensors->bytes;
        if (tensors->type == PART_TENSORS) {
            take_from(part_of(draft, PART_UNUSED, tensors->pool), &bytes);
            for (size_t j = 0; j < draft->count; j++)
                if (draft->parts[j].part.type == PART_UNUSED)
                    take_from(&draft->parts[j].part, &bytes);
            take_from(part_of(draft, PART_REST, NULL), &bytes);
        }
    }
}

static void finish(struct draft *draft, struct device_account *account)
{
    for (enum part_type type = PART_TENSORS; type <= PART_REST; type++) {
        for (size_t i = 0; i < draft->count; i++) {
            struct part part = draft->parts[i].part;
            if (part.type != type || !part.bytes)
                continue;
            part.lines = site_set_sorted(&draft->parts[i].lines, SORT_LEAKED);
            part.line_count = draft->parts[i].lines.count;
            account->has_pools |= part.pool != NULL;
            *APPEND(draft->arena, account->parts, account->part_count) = part;
        }
    }
}

static void add_what_is_no_block(struct draft *draft, const struct device *device,
                                 struct capture *capture, struct resolver *resolver)
{
    const struct device_figures *figures = &device->figures;
    part_of(draft, PART_SPARE_ASYNC, NULL)->bytes = figures->spare_async_bytes;
    part_of(draft, PART_SPARE_GRAPH, NULL)->bytes = figures->spare_graph_bytes;
    part_of(draft, PART_STACKS, NULL)->bytes = figures->stack_bytes;
    part_of(draft, PART_CONTEXTS, NULL)->bytes = figures->context_bytes;
    part_of(draft, PART_OTHER_PROCESSES, NULL)->bytes = figures->other_process_bytes;
    part_of(draft, PART_REST, NULL)->bytes = figures->unexplained_bytes;
    if (device->stack_limit_set_by && device->stack_limit_set_by < capture->stack_count)
        add_line(
            draft, PART_STACKS, NULL,
            (struct site){.object = NO_OBJECT,
                          .stack_count = 1,
                          .stack = resolve_stack(resolver, capture, device->stack_limit_set_by)},
            figures->stack_bytes);
}

static void fill(struct device_account *account, struct arena *arena, struct capture *capture,
                 struct resolver *resolver, struct table **sites, int event)
{
    struct draft *draft = must_have(calloc(1, sizeof *draft));
    draft->arena = arena;
    part_of(draft, PART_CACHE, NULL)->bytes = account->device.memory.idle_bytes;
    add_what_is_no_block(draft, &account->device, capture, resolver);
    for (const struct captured_holding *each = capture->holdings;
         each < capture->holdings + capture->holding_count; each++) {
        const struct site *site =
            each->is_device || each->event != event
                ? NULL
                : *table_slot(capture->arena, sites, &each->held.site, sizeof each->held.site);
        if (site && site->device == account->device.ordinal &&
            !kind_is(site->kind, ON_HOST | UNCOUNTED))
            add_holding(draft, site, each->held);
    }
    subtract_tensors(draft);
    finish(draft, account);
    free(draft);
}

void add_accounts(struct report *report, struct capture *capture, struct resolver *resolver,
                  const struct process *process, struct table **sites, int event)
{
    size_t added = 0;
    for (const struct captured_holding *each = capture->holdings;
         each < capture->holdings + capture->holding_count; each++) {
        if (!each->is_device || (event >= 0 && each->event != event) ||
            each->event >= (int)capture->event_count || added++ >= MAX_ACCOUNTS)
            continue;
        struct event *failure = each->event < 0 ? NULL : &capture->events[each->event].details;
        if (failure && (failure->device != each->device.ordinal || event_is_on_host(failure)))
            continue;
        struct device_account *account = arena_array(report->arena, 1, sizeof *account);
        *account = (struct device_account){
            .process = process, .device = each->device, .at_out_of_memory = failure};
        fill(account, report->arena, capture, resolver, sites, each->event);
        *APPEND(report->arena, report->accounts, report->account_count) = account;
        if (failure)
            failure->account = account;
    }
}
