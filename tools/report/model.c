/* The model's names and field tables, and its figures as people read them. */
#include "tools/report/model.h"

#include "tools/report/arena.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const kind_names[KIND_COUNT] = {"device", "pinned",  "registered", "managed",
                                            "async",  "virtual", "array"};
const char *const verdict_names[VERDICT_COUNT] = {"leaked", "growing", "library", "suppressed",
                                                  "freed"};
const char *const event_names[EVENT_TYPE_COUNT] = {"out_of_memory", "double_free", "invalid_free",
                                                   "failed_free", "already_registered"};
const char *const object_names[OBJECT_COUNT] = {"contexts", "streams", "events", "modules"};

#define FIELD(type, member) #member, offsetof(struct type, member)

const struct field totals_fields[] = {
    {FIELD(totals, allocs)},
    {FIELD(totals, frees)},
    {FIELD(totals, hits)},
    {FIELD(totals, misses)},
    {FIELD(totals, invalid_frees)},
    {FIELD(totals, failed_frees)},
    {FIELD(totals, out_of_memory)},
    {FIELD(totals, calls)},
    {FIELD(totals, peak_live_bytes)},
    {FIELD(totals, peak_reserved_bytes)},
    {FIELD(totals, leaked_bytes)},
    {FIELD(totals, leaked_blocks)},
    {NULL, 0},
};

const struct field pool_fields[] = {
    {FIELD(pool_totals, idle_bytes)},
    {FIELD(pool_totals, idle_blocks)},
    {FIELD(pool_totals, evicted)},
    {FIELD(pool_totals, decayed)},
    {FIELD(pool_totals, flushed)},
    {FIELD(pool_totals, uncached)},
    {NULL, 0},
};

const struct field object_fields[] = {
    {FIELD(object_counts, created)},
    {FIELD(object_counts, live)},
    {FIELD(object_counts, reclaimed)},
    {NULL, 0},
};

const struct field device_fields[] = {
    {FIELD(device, total_bytes)},
    {FIELD(device, free_bytes)},
    {FIELD(device, live_bytes)},
    {FIELD(device, idle_bytes)},
    {FIELD(device, limit_bytes)},
    {FIELD(device, unexplained_bytes)},
    {FIELD(device, unexplained_growth_bytes)},
    {NULL, 0},
};

const struct field figure_fields[] = {
    {FIELD(site_figures, allocs)},
    {FIELD(site_figures, frees)},
    {FIELD(site_figures, bytes)},
    {FIELD(site_figures, hits)},
    {FIELD(site_figures, misses)},
    {FIELD(site_figures, leaked_bytes)},
    {FIELD(site_figures, leaked_blocks)},
    {FIELD(site_figures, reclaimed_bytes)},
    {FIELD(site_figures, reclaimed_blocks)},
    {FIELD(site_figures, peak_bytes)},
    {FIELD(site_figures, at_peak_bytes)},
    {FIELD(site_figures, driver_allocs)},
    {FIELD(site_figures, driver_alloc_ns)},
    {FIELD(site_figures, driver_frees)},
    {FIELD(site_figures, driver_free_ns)},
    {FIELD(site_figures, repeats)},
    {FIELD(site_figures, saved_ns)},
    {FIELD(site_figures, growth_bytes)},
    {FIELD(site_figures, growth_steps)},
    {NULL, 0},
};

const struct field memory_fields[] = {
    {FIELD(event, free_bytes)}, {FIELD(event, total_bytes)}, {FIELD(event, live_bytes)},
    {FIELD(event, idle_bytes)}, {FIELD(event, limit_bytes)}, {NULL, 0},
};

uint64_t field_get(const void *record, const struct field *field)
{
    return *(const uint64_t *)((const char *)record + field->offset);
}

void field_set(void *record, const struct field *field, uint64_t value)
{
    *(uint64_t *)((char *)record + field->offset) = value;
}

void fields_add(void *sum, const void *record, const struct field *fields)
{
    for (; fields->key; fields++)
        field_set(sum, fields, field_get(sum, fields) + field_get(record, fields));
}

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

int name_index(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return (int)i;
    return -1;
}

bool kind_is_host(enum memory_kind kind)
{
    return kind == KIND_PINNED || kind == KIND_REGISTERED;
}

bool site_is_alarm(const struct site *site)
{
    return site->verdict == VERDICT_LEAKED || site->verdict == VERDICT_GROWING;
}

const char *process_setting(const struct process *process, const char *name)
{
    for (size_t i = 0; i < process->setting_count; i++)
        if (strcmp(process->settings[i].name, name) == 0)
            return process->settings[i].value;
    return NULL;
}

bool same_process(const struct process *a, const struct process *b)
{
    return a->pid == b->pid && a->started == b->started && strcmp(a->host, b->host) == 0;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static struct short_text scaled(uint64_t amount, double step, const char *const *units)
{
    double value = (double)amount;
    for (; value >= step && units[1]; units++)
        value /= step;
    bool whole = value >= 100 || value == (double)(uint64_t)value;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", whole ? 0 : 1, value, *units);
    return result;
}

struct short_text human_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return scaled(bytes, 1024, units);
}

struct short_text human_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    static const char *const long_units[] = {"s", "min", "h", NULL};
    uint64_t seconds = nanoseconds / 1000000000;
    return seconds >= 600 ? scaled(seconds, 60, long_units) : scaled(nanoseconds, 1000, units);
}

struct short_text human_microseconds(uint64_t microseconds)
{
    return human_time(microseconds > UINT64_MAX / 1000 ? UINT64_MAX : microseconds * 1000);
}

struct short_text human_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {{0}};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct short_text human_share(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100 * (double)part / (double)whole : 0;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.1f%%",
             part < whole && percent > 99.9 ? 99.9 : percent);
    return result;
}
