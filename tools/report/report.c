#include "tools/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *const verdict_names[] = {"leaked",     "growing", "library", "held",
                                     "suppressed", "freed",   NULL};
const char *const part_names[] = {
    "tensors",     "unused", "unseen",   "libraries",       "blocks", "cache", "spare_async",
    "spare_graph", "stacks", "contexts", "other_processes", "rest",   NULL};
const char *const figure_keys[] = {SITE_FIELDS(FIELD_KEY) DERIVED_FIELDS(FIELD_KEY) NULL};

#define EVENT_WORDS(id, name, ...) {__VA_ARGS__},
const struct event_words event_words[] = {EVENT_TYPES(EVENT_WORDS)};

void report_free(struct report *report)
{
    if (report)
        arena_free(report->arena);
}

void report_add_notice(struct report *report, const char *notice)
{
    enum { MAX_NOTICES = 100 };
    for (size_t i = 0; i < report->notice_count; i++)
        if (report->notices[i] == notice)
            return;
    if (report->notice_count < MAX_NOTICES)
        *APPEND(report->arena, report->notices, report->notice_count) = notice;
}

bool report_has_finding(const struct report *report)
{
    for (size_t i = 0; i < report->process_count; i++)
        if (report->processes[i].has_finding)
            return true;
    return false;
}

bool report_has_stray_use(const struct report *report)
{
    for (size_t i = 0; i < report->event_count; i++)
        if (report->events[i].type == EVENT_DOUBLE_FREE || event_is_access(&report->events[i]))
            return true;
    return false;
}

bool event_is_access(const struct event *event)
{
    return event->type == EVENT_USE_AFTER_FREE || event->type == EVENT_OVERFLOW ||
           event->type == EVENT_UNDERFLOW;
}

bool event_is_damage(const struct event *event)
{
    return event_is_access(event) && !*event->error;
}

int64_t event_offset(const struct event *event)
{
    return (int64_t)(strtoull(event->address, NULL, 16) - strtoull(event->block_address, NULL, 16));
}

bool site_was_left(const struct site *site)
{
    for (size_t i = 0; i < site->share_count; i++)
        if (site->shares[i].leaked_bytes && site->shares[i].process->complete)
            return true;
    return false;
}

uint64_t objects_cost(const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    uint64_t left = figures->leaked_blocks ? figures->leaked_blocks : figures->growth_bytes;
    return left >= figures->allocs
               ? figures->bytes
               : (uint64_t)((double)figures->bytes * (double)left /
                            (double)(left > figures->peak_bytes ? left
                                                                : figures->peak_bytes + !left));
}

bool site_is_alarm(const struct site *site)
{
    return site->verdict == VERDICT_LEAKED || site->verdict == VERDICT_GROWING;
}

bool site_stands_behind_tensors(const struct site *site)
{
    return site->backs && !site->unseen;
}

bool event_is_on_host(const struct event *event)
{
    return strstr(event->call, "Host");
}

const char *process_setting(const struct process *process, const char *name)
{
    for (size_t i = 0; i < process->setting_count; i++)
        if (strcmp(process->settings[i].name, name) == 0)
            return process->settings[i].value;
    return NULL;
}

bool process_has_on(const struct process *process, const char *name)
{
    static const char *const off[] = {"0", "off", "no", "false", "none"};
    const char *value = process_setting(process, name);
    for (size_t i = 0; value && i < COUNT_OF(off); i++)
        if (strcasecmp(value, off[i]) == 0)
            return false;
    return value != NULL;
}

bool same_process(const struct process *a, const struct process *b)
{
    return a->pid == b->pid && a->started == b->started && strcmp(a->host, b->host) == 0;
}

uint64_t site_weight(const struct site *site, enum sort_order order)
{
    const struct site_figures *figures = &site->figures;
    switch (order) {
    case SORT_LEAKED:
        return figures->leaked_bytes;
    case SORT_GROWTH:
        return figures->growth_bytes;
    case SORT_PEAK:
        return figures->peak_bytes;
    case SORT_CALLS:
        return figures->allocs;
    case SORT_TIME:
        return figures->driver_alloc_ns + figures->driver_free_ns;
    case SORT_WORST:
        break;
    }
    return figures->leaked_bytes > figures->growth_bytes ? figures->leaked_bytes
                                                         : figures->growth_bytes;
}
