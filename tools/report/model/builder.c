#include "tools/report/model/builder.h"

#include "tools/report/model/accounts.h"
#include "tools/report/model/growth.h"
#include "tools/report/model/merge.h"
#include "tools/report/model/pools.h"
#include "tools/report/model/savings.h"
#include "tools/report/model/summary.h"
#include "tools/report/symbols/demangle.h"
#include "tools/report/symbols/resolver.h"
#include "tools/report/symbols/sources.h"

#include <assert.h>
#include <string.h>

struct builder {
    struct build_options options;
    struct report *report;
    struct arena *arena;
    struct resolver *resolver;
    size_t capture_count;
    struct site_set selected, others, pool_blocks, objects;
    uint64_t objects_in_alarms[OBJECT_TYPE_COUNT];
    struct table *copies; /* by frame: 1 + an index into the report's */
    struct patterns given;
    /* The rules of the latest capture, and for each frame met so far the first that matches it. */
    struct patterns rules;
    size_t *first_rule, judged_frames;
};

struct builder *builder_new(const struct build_options *options, size_t capture_count)
{
    struct arena *arena = arena_new();
    struct report *report = arena_array(arena, 1, sizeof *report);
    report->arena = arena;
    report->complete = true;
    report->processes = arena_array(arena, capture_count, sizeof *report->processes);
    struct site_set sites = {.arena = arena,
                             .by = options->keep_sites_apart ? MERGE_BY_ID
                                   : options->merge_by_line  ? MERGE_BY_SOURCE
                                                             : MERGE_BY_STACK};
    struct builder builder = {.options = *options,
                              .report = report,
                              .arena = arena,
                              .resolver = resolver_new(report, options->debug_folder),
                              .capture_count = capture_count,
                              .selected = sites,
                              .others = sites,
                              .pool_blocks = sites,
                              .objects = {.arena = arena, .by = MERGE_BY_SOURCE}};
    return arena_copy(arena, &builder, 1, sizeof builder);
}

struct arena *builder_arena(const struct builder *builder)
{
    return builder->arena;
}

bool builder_suppress(struct builder *builder, const char *path, struct failure *failure)
{
    return suppressions_read(path, &builder->given, builder->arena, failure);
}

void builder_name_frames(struct builder *builder, struct capture *capture)
{
    resolve_all_frames(builder->resolver, capture);
}

static struct suppression *tally_of(struct report *report, const char *pattern)
{
    for (size_t i = 0; i < report->suppression_count; i++)
        if (report->suppressions[i].pattern == pattern)
            return &report->suppressions[i];
    struct suppression *tally =
        APPEND(report->arena, report->suppressions, report->suppression_count);
    tally->pattern = pattern;
    return tally;
}

static void adopt_rules(struct builder *builder, struct capture *capture)
{
    for (size_t i = 0; i < builder->given.count; i++) {
        size_t at = 0;
        while (at < capture->suppression_count &&
               capture->suppressions[at] != builder->given.items[i])
            at++;
        if (at == capture->suppression_count)
            *APPEND(capture->arena, capture->suppressions, capture->suppression_count) =
                builder->given.items[i];
    }
    size_t count = capture->suppression_count, size = sizeof *capture->suppressions;
    if (count == builder->rules.count &&
        (!count || memcmp(builder->rules.items, capture->suppressions, count * size) == 0))
        return;
    builder->rules =
        (struct patterns){arena_copy(builder->arena, capture->suppressions, count, size), count};
    builder->judged_frames = 0;
    for (size_t i = 0; i < count; i++)
        tally_of(builder->report, builder->rules.items[i]);
}

/* The first rule that matches a frame of the stack, or NULL. */
static const char *suppressing_rule(struct builder *builder, const struct call_stack *stack)
{
    const struct patterns *rules = &builder->rules;
    if (!rules->count)
        return NULL;
    while (builder->judged_frames < builder->report->frame_count) {
        const struct frame *frame = builder->report->frames[builder->judged_frames];
        size_t rule = 0;
        while (rule < rules->count && !pattern_matches_frame(rules->items[rule], frame))
            rule++;
        *APPEND(builder->arena, builder->first_rule, builder->judged_frames) = rule;
    }
    size_t first = rules->count;
    for (size_t i = 0; i < stack->count; i++)
        if (builder->first_rule[stack->frames[i]->id] < first)
            first = builder->first_rule[stack->frames[i]->id];
    return first < rules->count ? rules->items[first] : NULL;
}

/* For a site that no rule suppresses. One of objects has leaked only if judge_growth said so. */
static enum verdict verdict_of(const struct site *site)
{
    bool unfreed = site->figures.leaked_blocks || site->figures.leaked_bytes;
    if (site->object != NO_OBJECT ? unfreed && site->verdict == VERDICT_LEAKED
                                  : unfreed && !site->stack.holder)
        return VERDICT_LEAKED;
    if (site->growing)
        return VERDICT_GROWING;
    if (!unfreed)
        return VERDICT_FREED;
    return site->pool || site->object != NO_OBJECT ? VERDICT_HELD : VERDICT_LIBRARY;
}

static void judge(struct builder *builder, struct site *site, struct process *process)
{
    const struct site_figures *figures = &site->figures;
    site->verdict = verdict_of(site);

    const char *rule =
        site->verdict == VERDICT_FREED ? NULL : suppressing_rule(builder, &site->stack);
    if (rule) {
        struct suppression *tally = tally_of(builder->report, rule);
        tally->sites++;
        tally->bytes += site->object == NO_OBJECT ? site_weight(site, SORT_WORST) : 0;
        tally->blocks += site->object == NO_OBJECT ? figures->leaked_blocks : 0;
        site->verdict = VERDICT_SUPPRESSED;
        return;
    }
    process->has_finding |= site->growing || (site->verdict == VERDICT_LEAKED && process->complete);
    if (site->object != NO_OBJECT)
        return;
    process->growth_bytes += figures->growth_bytes;
    if (site->verdict == VERDICT_LEAKED)
        process->user_leaked_bytes += figures->leaked_bytes;
}

static bool is_selected(const struct selection *selection, const struct site *site)
{
    if ((selection->kinds &&
         (site->object != NO_OBJECT || !(selection->kinds & 1U << site->kind))) ||
        (selection->device >= 0 && selection->device != site->device))
        return false;
    for (size_t i = 0; selection->match && i < site->stack.count; i++)
        if (pattern_matches_frame(selection->match, site->stack.frames[i]))
            return true;
    return !selection->match;
}

static bool explains_event(const struct captured_site *site, const struct event *event)
{
    return event->type == EVENT_OUT_OF_MEMORY && site->figures.live_bytes;
}

static struct keepers *keepers_of(struct capture *capture, struct table **by_site, uint64_t site)
{
    void **slot = table_slot(capture->arena, by_site, &site, sizeof site);
    return *slot ? *slot : (*slot = arena_array(capture->arena, 1, sizeof(struct keepers)));
}

static struct table *index_keepers(struct capture *capture)
{
    struct table *by_site = NULL;
    for (size_t i = 0; i < capture->keeper_count; i++)
        keepers_add(capture->arena, keepers_of(capture, &by_site, capture->keepers[i].site),
                    capture->keepers[i].keeper);
    return by_site;
}

/* A pool's block that the user's own code leaked stays among the lines. */
static void file_site(struct builder *builder, const struct site *site)
{
    bool selected = is_selected(&builder->options.selection, site);
    if (site->object != NO_OBJECT) {
        builder->objects_in_alarms[site->object] +=
            site_is_alarm(site) ? site_weight(site, SORT_WORST) : 0;
        if (selected)
            site_set_add(&builder->objects, site);
        return;
    }
    if (site->pool && site->verdict != VERDICT_SUPPRESSED)
        fields_add(&builder->report->of_tensors, &site->figures, figure_keys);
    if (!site_stands_behind_tensors(site) || site->verdict == VERDICT_LEAKED) {
        site_set_add(selected ? &builder->selected : &builder->others, site);
        return;
    }
    builder->report->pool_bytes +=
        site->verdict == VERDICT_LIBRARY ? site->figures.leaked_bytes : 0;
    if (selected)
        site_set_add(&builder->pool_blocks, site);
}

/* Returns the sites by their ids, for the accounts. */
static struct table *add_sites(struct builder *builder, struct capture *capture,
                               struct process *process)
{
    struct pool_finder pools = pool_finder_for(capture, builder->resolver, builder->arena);
    struct table *keepers = index_keepers(capture), *by_id = NULL;
    struct source_finder sources = source_finder_for(capture, builder->arena);
    const struct prices *prices = prices_of(capture);
    int event = builder->options.event;
    struct site *sites = arena_array(capture->arena, capture->site_count, sizeof *sites);
    for (size_t i = 0; i < capture->site_count; i++) {
        const struct captured_site *captured = &capture->sites[i];
        if (event >= 0 && !explains_event(captured, &capture->events[event].details))
            continue;
        struct site site = {.id = captured->id,
                            .kind = captured->kind,
                            .verdict = VERDICT_FREED,
                            .device = captured->device,
                            .object = captured->object,
                            .stack = resolve_stack(builder->resolver, capture, captured->stack),
                            .stack_count = 1,
                            .figures = captured->figures,
                            .sizes = captured->sizes,
                            .lifetimes_us = captured->lifetimes_us};
        site.figures.saved_ns = time_saved(prices, captured);
        const struct number_list *levels = &captured->levels;
        if (builder->options.with_levels && levels->count)
            *APPEND(capture->arena, site.levels, site.level_count) = (struct site_levels){
                process, arena_copy(builder->arena, levels->items, levels->count, sizeof(uint64_t)),
                levels->count / 2};
        if (keepers)
            site.keepers = *keepers_of(capture, &keepers, site.id);
        if (site.object == NO_OBJECT)
            find_pool(&pools, captured, &site);
        else /* a count stands for bytes, and a reclaimed object has none of those */
            site.figures.leaked_bytes = site.figures.leaked_blocks;
        site.source = source_of(&sources, site.stack.where);
        sites[i] = site;
    }
    judge_growth(capture, sites);
    for (struct site *site = sites; site < sites + capture->site_count; site++) {
        if (!site->stack.where)
            continue;
        site->shares =
            &(struct share){process, site->figures.leaked_bytes, site->figures.peak_bytes};
        site->share_count = 1;
        judge(builder, site, process);
        file_site(builder, site);
        site->share_count = 0;
        if (capture->holding_count && site->object == NO_OBJECT)
            *table_slot(capture->arena, &by_id, &site->id, sizeof site->id) = site;
    }
    return by_id;
}

static const char *unqualified(const char *name)
{
    return strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
}

/* nvcc launches through stubs. The outermost has the kernel's own name, and its definition's line.
 */
static struct launch launch_of(const char *kernel, struct call_stack stack)
{
    size_t at = stack.where_index;
    while (at < stack.count &&
           (strstr(stack.frames[at]->function, "__device_stub_") ||
            strcmp(unqualified(stack.frames[at]->function), unqualified(kernel)) == 0) &&
           !stack.frames[at]->python)
        at++;
    while (at > stack.where_index && at < stack.count && stack.frames[at]->owner != CODE_USER)
        at++;
    if (at < stack.count)
        stack.where = stack.frames[stack.where_index = at];
    return (struct launch){kernel, stack};
}

static void add_event(struct builder *builder, struct capture *capture,
                      const struct captured_event *captured, const struct process *process)
{
    struct resolver *resolver = builder->resolver;
    struct event event = captured->details;
    event.process = process;
    event.stack = resolve_stack(resolver, capture, captured->stack);
    for (size_t i = 0; i < event.launch_count; i++)
        event.launches[i] = launch_of(short_function_name(builder->arena, event.launches[i].kernel),
                                      resolve_stack(resolver, capture, captured->launch_stacks[i]));
    if (captured->freed_stack >= 0)
        event.freed_stack = resolve_stack(resolver, capture, (size_t)captured->freed_stack);
    for (size_t i = 0; i < capture->site_count && !event.allocated_stack.where; i++)
        if (captured->block_site >= 0 && capture->sites[i].id == (uint64_t)captured->block_site)
            event.allocated_stack = resolve_stack(resolver, capture, capture->sites[i].stack);
    *APPEND(builder->arena, builder->report->events, builder->report->event_count) = event;
}

static void add_copies(struct builder *builder, struct capture *capture,
                       const struct captured_copies *copies)
{
    struct report *report = builder->report;
    const struct frame *where = resolve_stack(builder->resolver, capture, copies->stack).where;
    void **slot = table_slot(builder->arena, &builder->copies, &where->id, sizeof where->id);
    if (!*slot) {
        APPEND(builder->arena, report->copies, report->copies_count)->where = where;
        *slot = (void *)report->copies_count;
    }
    fields_add(&report->copies[(size_t)*slot - 1].figures, &copies->figures, copy_keys);
}

void builder_add(struct builder *builder, struct capture *capture, const char *path)
{
    struct report *report = builder->report;
    assert(report->process_count < builder->capture_count);
    struct process *process = &report->processes[report->process_count++];
    *process = capture->process;
    process->path = arena_intern(builder->arena, path);

    report->complete &= process->complete;
    fields_add(&report->totals, &process->totals, totals_keys);
    fields_add(&report->pool, &capture->pool, pool_keys);
    for (size_t i = 0; i < OBJECT_TYPE_COUNT; i++)
        fields_add(&report->objects[i], &capture->objects[i], object_keys);
    for (size_t i = 0; i < capture->notice_count; i++)
        report_add_notice(report, capture->notices[i]);

    adopt_rules(builder, capture);
    struct table *sites = add_sites(builder, capture, process);
    for (size_t i = 0; i < capture->copies_count && builder->options.event < 0; i++)
        add_copies(builder, capture, &capture->copies[i]);
    add_accounts(report, capture, builder->resolver, process, &sites, builder->options.event);
    for (size_t i = 0; i < capture->event_count; i++)
        if (builder->options.event < 0 || (size_t)builder->options.event == i)
            add_event(builder, capture, &capture->events[i], process);
}

static void gather_lines(struct report *report, enum sort_order order)
{
    struct site_set lines = {.arena = report->arena, .by = MERGE_BY_VERDICT};
    struct site **line_of = arena_array(report->arena, report->site_count, sizeof(struct site *));
    for (size_t i = 0; i < report->site_count; i++)
        line_of[i] = site_set_add(&lines, &report->sites[i]);
    for (size_t i = report->site_count; i-- > 0;) {
        report->sites[i].next_in_line = line_of[i]->next_in_line;
        line_of[i]->next_in_line = &report->sites[i];
    }
    report->lines = site_set_sorted(&lines, order);
    report->line_count = lines.count;
}

static void keep_sites(struct builder *builder)
{
    struct report *report = builder->report;
    report->sites = site_set_sorted(&builder->selected, builder->options.sort);
    report->site_count = builder->selected.count;
    gather_lines(report, builder->options.sort);
    report->pool_blocks = site_set_sorted(&builder->pool_blocks, builder->options.sort);
    report->pool_block_count = builder->pool_blocks.count;
    report->object_lines = site_set_sorted(&builder->objects, SORT_WORST);
    report->object_line_count = builder->objects.count;
    report->object_findings = list_objects(report->arena, builder->objects_in_alarms);
}

struct report *builder_finish(struct builder *builder)
{
    struct report *report = builder->report;
    resolver_close(builder->resolver);
    keep_sites(builder);
    if (!builder->others.count) {
        summarise(report, report->lines, report->line_count);
        return report;
    }
    struct site_set all = {.arena = report->arena, .by = MERGE_BY_VERDICT};
    for (size_t i = 0; i < builder->selected.count; i++)
        site_set_add(&all, builder->selected.sites[i]);
    for (size_t i = 0; i < builder->others.count; i++)
        site_set_add(&all, builder->others.sites[i]);
    summarise(report, site_set_sorted(&all, SORT_WORST), all.count);
    return report;
}
