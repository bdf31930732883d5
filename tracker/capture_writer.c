#include "tracker/capture_writer.h"

#include "tracker/json_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Readers hold integers in 64 signed bits, and a failed request can ask for more. */
static void count(struct json_writer *out, const char *key, uint64_t value)
{
    json_number(out, key, value > INT64_MAX ? INT64_MAX : (int64_t)value);
}

static void count_or_null(struct json_writer *out, const char *key, bool present, uint64_t value)
{
    if (present)
        count(out, key, value);
    else
        json_text(out, key, NULL);
}

static void fields(struct json_writer *out, const void *record, const char *const *keys)
{
    for (size_t i = 0; keys[i]; i++)
        count_or_null(out, keys[i], field_get(record, i) != NO_LIMIT, field_get(record, i));
}

static void record(struct json_writer *out, const char *key, const void *record,
                   const char *const *keys)
{
    json_open(out, key, '{');
    fields(out, record, keys);
    json_close(out, '}');
}

static void address(struct json_writer *out, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, value);
    json_text(out, "address", text);
}

static void write_process(struct json_writer *out, const struct process_identity *process,
                          uint64_t now)
{
    json_open(out, "process", '{');
    json_text(out, "program", process->program);
    json_number(out, "pid", process->pid);
    json_text(out, "host", process->host);
    count_or_null(out, "rank", process->rank >= 0, (uint64_t)process->rank);
    json_number(out, "started", process->started);
    count(out, "elapsed_us", now / 1000);
    json_text(out, "python", stacks_python_version());
    json_close(out, '}');
    json_open(out, "options", '{');
    for (const struct setting *setting = process->settings; setting->name; setting++)
        json_text(out, setting->name, setting->value);
    json_close(out, '}');
}

static void write_notices(struct json_writer *out, const char *const *notices)
{
    const char *python = stacks_python_problem();
    json_open(out, "notices", '[');
    for (; *notices; notices++)
        json_text(out, NULL, *notices);
    if (python)
        json_text(out, NULL, python);
    json_close(out, ']');
}

struct totals capture_totals(const struct snapshot *snapshot, const struct capture_figures *figures)
{
    const uint64_t *events = snapshot->event_totals;
    struct site_counts sum = {0};
    for (uint32_t id = 0; id < snapshot->site_count; id++)
        if (snapshot->sites[id]->key.source == DRIVER_SOURCE)
            fields_add(&sum, &snapshot->sites[id]->counts, site_keys);
    return (struct totals){
        .allocs = sum.allocs,
        .frees = sum.frees,
        .hits = sum.hits,
        .misses = sum.misses,
        .invalid_frees = events[EVENT_DOUBLE_FREE] + events[EVENT_INVALID_FREE],
        .failed_frees = events[EVENT_FAILED_FREE],
        .out_of_memory = events[EVENT_OUT_OF_MEMORY],
        .calls = snapshot->calls,
        .peak_live_bytes = snapshot->sources[DRIVER_SOURCE].peak_live_bytes,
        .peak_reserved_bytes = figures->peak_reserved_bytes,
        .leaked_bytes = sum.live_bytes + sum.reclaimed_bytes,
        .leaked_blocks = sum.allocs - sum.frees,
    };
}

static void write_device(struct json_writer *out, const struct device *device)
{
    json_number(out, "device", device->ordinal);
    json_text(out, "name", device->name);
    fields(out, &device->memory, memory_keys);
    fields(out, &device->figures, device_keys);
    json_flag(out, "knows_other_processes", device->knows_other_processes);
    count(out, "stack_limit_set_by", device->stack_limit_set_by);
}

static void write_figures(struct json_writer *out, const struct snapshot *snapshot,
                          const struct capture_figures *figures)
{
    struct totals totals = capture_totals(snapshot, figures);
    json_open(out, "totals", '{');
    fields(out, &totals, totals_keys);
    count(out, "work", snapshot->work);
    count(out, "peak_us", snapshot->sources[DRIVER_SOURCE].peak_ns / 1000);
    json_close(out, '}');
    record(out, "pool", &figures->pool, pool_keys);
    json_open(out, "devices", '[');
    for (const struct device *each = figures->devices;
         each < figures->devices + figures->device_count; each++) {
        json_open(out, NULL, '{');
        write_device(out, each);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "objects", '{');
    for (unsigned type = 0; type < OBJECT_TYPE_COUNT; type++)
        record(out, object_plurals[type], &figures->objects[type], object_keys);
    json_close(out, '}');
}

static void write_timeline(struct json_writer *out, const struct timeline *timeline)
{
    json_open(out, "timeline", '{');
    count(out, "step_us", timeline->step_ns / 1000);
    json_open(out, "live_bytes", '[');
    for (unsigned i = 0; i <= timeline->current; i++)
        count(out, NULL, timeline->steps[i].live_bytes);
    json_close(out, ']');
    json_open(out, "idle_bytes", '[');
    for (unsigned i = 0; i <= timeline->current; i++)
        count(out, NULL, timeline->steps[i].idle_bytes);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_in_use(struct json_writer *out, const struct moments *taken)
{
    json_open(out, "in_use", '{');
    count(out, "step_us", taken->step_ns / 1000);
    json_open(out, "bytes", '[');
    for (unsigned i = 0; i <= taken->current; i++)
        count(out, NULL, taken->steps[i].in_use);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_module(struct json_writer *out, const struct stack_module *module)
{
    json_open(out, NULL, '{');
    json_text(out, "path", module->path);
    json_text(out, "build_id", module->build_id);
    count(out, "bias", module->bias);
    json_close(out, '}');
}

static void write_frame(struct json_writer *out, const struct stack_frame *frame)
{
    json_open(out, NULL, '{');
    if (frame->python) {
        json_text(out, "function", frame->function);
        json_text(out, "file", frame->file);
        count(out, "line", frame->line);
        json_flag(out, "entry", frame->entry);
    } else {
        json_number(out, "module", frame->module);
        count(out, "offset", frame->offset);
    }
    json_close(out, '}');
}

static void write_stack(struct json_writer *out, const struct stack *stack)
{
    json_open(out, NULL, '{');
    json_open(out, "native", '[');
    for (unsigned i = 0; i < stack->native_count; i++)
        count(out, NULL, stack->frames[i]);
    json_close(out, ']');
    json_open(out, "python", '[');
    for (unsigned i = 0; i < stack->python_count; i++)
        count(out, NULL, stack->frames[stack->native_count + i]);
    json_close(out, ']');
    json_flag(out, "native_truncated", stack->native_truncated);
    json_flag(out, "python_truncated", stack->python_truncated);
    json_close(out, '}');
}

static void write_stacks(struct json_writer *out, const struct stack_lists *lists)
{
    json_open(out, "modules", '[');
    for (uint32_t id = 0; id < lists->modules.count; id++)
        write_module(out, lists->modules.items[id]);
    json_close(out, ']');
    json_open(out, "frames", '[');
    for (uint32_t id = 0; id < lists->frames.count; id++)
        write_frame(out, lists->frames.items[id]);
    json_close(out, ']');
    json_open(out, "stacks", '[');
    for (uint32_t id = 0; id < lists->stacks.count; id++)
        write_stack(out, lists->stacks.items[id]);
    json_close(out, ']');
}

static void write_histogram(struct json_writer *out, const char *key,
                            const struct histogram *histogram)
{
    json_open(out, key, '[');
    for (unsigned i = 0; i < histogram->length; i++)
        if (histogram->counts[i]) {
            json_open(out, NULL, '[');
            count(out, NULL, (uint64_t)1 << (histogram->first + i));
            count(out, NULL, histogram->counts[i]);
            json_close(out, ']');
        }
    json_close(out, ']');
}

static void write_rise(struct json_writer *out, const struct rise *rise)
{
    const struct rise_history *history = rise->history;
    uint64_t last_window = history->last_call >> history->shift, high = 0;
    json_open(out, "rise", '{');
    count(out, "count", rise->count);
    count(out, "first_call", rise->first_call);
    count(out, "last_call", history->last_call);
    count(out, "first_us", rise->first_ns / 1000);
    count(out, "last_us", history->last_ns / 1000);
    count(out, "driver_us", rise->driver_ns / 1000);
    count_or_null(out, "held_us", history->held_ns != 0, history->held_ns / 1000);
    json_flag(out, "freed_at_exit", history->freed_at_exit);
    count(out, "window_calls", (uint64_t)1 << history->shift);
    json_open(out, "highs", '[');
    for (unsigned i = 0; i <= last_window; i++) {
        high = history->highs[i] > high ? history->highs[i] : high;
        count(out, NULL, high);
    }
    json_close(out, ']');
    json_open(out, "counts", '[');
    for (unsigned i = 0; i <= last_window; i++)
        count(out, NULL, history->counts[i]);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_steps(struct json_writer *out, const char *key, const struct floor_step *steps,
                        unsigned step_count)
{
    json_open(out, key, '[');
    /* A process that was killed may have left a step half made. */
    for (unsigned i = 0; i < step_count && (!i || steps[i].level > steps[i - 1].level); i++)
        for (size_t field = 0; floor_step_keys[field]; field++)
            count(out, NULL, field_get(&steps[i], field));
    json_close(out, ']');
}

/* A floor takes in a level only at the next change, so a copy is brought up to date. */
static void write_floor(struct json_writer *out, const struct site *site, uint64_t work)
{
    struct floor_step steps[2 * MAX_FLOOR_STEPS];
    struct floor floor = floor_copy(&site->floor, steps);
    floor_before_change(&floor, site->counts.live_bytes, work, 0);
    if (!floor.count && !floor.fallen_count && floor.figures.size_records < RISE_MIN_COUNT)
        return;
    json_open(out, "floor", '{');
    fields(out, &floor.figures, floor_keys);
    write_steps(out, "steps", steps, floor.count);
    write_steps(out, "fallen", steps + floor.capacity, floor.fallen_count);
    json_close(out, '}');
}

static void write_levels(struct json_writer *out, const struct site *site,
                         const struct moments *taken)
{
    uint64_t last = 0;
    if (!site_is_in_use(site) || (!site->levels.count && !site->counts.live_bytes))
        return;
    json_open(out, "levels", '[');
    for (unsigned i = 0; i <= taken->current; i++) {
        uint64_t level = levels_at(&site->levels, site->counts.live_bytes, taken->steps[i].number);
        if (level != last) {
            count(out, NULL, i);
            count(out, NULL, last = level);
        }
    }
    json_close(out, ']');
}

static void write_site(struct json_writer *out, const struct site *site,
                       const struct snapshot *snapshot)
{
    const struct source *sources = snapshot->sources;
    json_open(out, NULL, '{');
    count(out, "id", site->id);
    count(out, "stack", site->stack);
    if (site->key.source == OBJECT_SOURCE)
        json_text(out, "type", object_names[site->key.kind]);
    else
        json_text(out, "kind", kind_names[site->key.kind]);
    json_number(out, "device", site->key.device);
    if (site->key.source != DRIVER_SOURCE && site->key.source != OBJECT_SOURCE)
        json_text(out, "pool", sources[site->key.source].name);
    if (site->backs != DRIVER_SOURCE)
        json_text(out, "backs", sources[site->backs].name);
    fields(out, &site->counts, site_keys);
    count(out, "fastest_alloc_ns", site->fastest_alloc_ns);
    write_histogram(out, "sizes", &site->sizes);
    write_histogram(out, "lifetimes_us", &site->lifetimes_us);
    if (rise_is_notable(&site->rise))
        write_rise(out, &site->rise);
    write_floor(out, site, snapshot->work);
    write_levels(out, site, &snapshot->moments);
    json_close(out, '}');
}

static void write_sites(struct json_writer *out, const char *key, const struct snapshot *snapshot,
                        unsigned first_source, unsigned last_source)
{
    json_open(out, key, '[');
    for (uint32_t id = 0; id < snapshot->site_count; id++)
        if (snapshot->sites[id]->key.source >= first_source &&
            snapshot->sites[id]->key.source <= last_source)
            write_site(out, snapshot->sites[id], snapshot);
    json_close(out, ']');
}

static void write_copies(struct json_writer *out, const struct snapshot *snapshot)
{
    json_open(out, "copies", '[');
    for (uint32_t id = 0; id < snapshot->site_count; id++) {
        const struct site *site = snapshot->sites[id];
        const struct site_counts *counts = &site->counts;
        if (site->key.source != COPY_SOURCE)
            continue;
        json_open(out, NULL, '{');
        count(out, "stack", site->stack);
        fields(out,
               &(struct copy_figures){counts->allocs, counts->hits, counts->bytes,
                                      counts->driver_alloc_ns},
               copy_keys);
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* Flat, with an item for each figure, since a reader bounds the size of one item. */
static void write_holdings(struct json_writer *out, struct holdings *const moments[HOLDINGS_COUNT])
{
    json_open(out, "holdings", '[');
    for (unsigned i = 0; i < HOLDINGS_COUNT; i++) {
        const struct holdings *moment = moments[i];
        for (unsigned j = 0; moment && j < moment->device_count + moment->count; j++) {
            json_open(out, NULL, '{');
            json_number(out, "event", moment->event);
            if (j < moment->device_count)
                write_device(out, &moment->devices[j]);
            else
                fields(out, &moment->items[j - moment->device_count], holding_keys);
            json_close(out, '}');
        }
    }
    json_close(out, ']');
}

static void write_event(struct json_writer *out, const struct event *event, bool survived)
{
    const struct stack *freed_by = event->block.freed_by;
    json_open(out, NULL, '{');
    json_text(out, "type", event_names[event->type]);
    json_text(out, "call", event->call);
    json_text(out, "error", event->error);
    count(out, "count", event->count);
    json_flag(out, "survived", survived);
    count(out, "time_us", event->now / 1000);
    count(out, "stack", event->stack->id);
    address(out, event->address);
    count(out, "bytes", event->bytes);
    json_number(out, "device", event->device);
    count_or_null(out, "freed_stack", freed_by != NULL, freed_by ? freed_by->id : 0);
    if (event->block.site) {
        json_open(out, "block", '{');
        count(out, "site", event->block.site->id);
        address(out, event->block.address);
        count(out, "bytes", event->block.bytes);
        json_close(out, '}');
    } else {
        json_text(out, "block", NULL);
    }
    json_open(out, "launches", '[');
    for (unsigned i = 0; i < event->suspect_count; i++) {
        json_open(out, NULL, '{');
        json_text(out, "kernel", event->suspects[i].kernel);
        count(out, "stack", event->suspects[i].stack->id);
        json_close(out, '}');
    }
    json_close(out, ']');
    if (event->type == EVENT_OUT_OF_MEMORY)
        record(out, "memory", &event->memory, memory_keys);
    else
        json_text(out, "memory", NULL);
    json_close(out, '}');
}

int capture_write(int fd, const struct snapshot *snapshot, const struct capture_figures *figures)
{
    struct json_writer *out = calloc(1, sizeof *out); /* too large for a small thread's stack */
    if (!out)
        return ENOMEM;
    out->fd = fd;
    json_open(out, NULL, '{');
    count(out, "cupool_capture", CAPTURE_FORMAT);
    json_text(out, "version", CUPOOL_VERSION);
    json_text(out, "reason", figures->reason);
    json_flag(out, "complete", strcmp(figures->reason, "exit") == 0);
    write_process(out, figures->process, snapshot->now);
    write_notices(out, figures->notices);
    write_figures(out, snapshot, figures);
    write_timeline(out, &snapshot->sources[DRIVER_SOURCE].timeline);
    write_in_use(out, &snapshot->moments);
    write_stacks(out, &snapshot->stacks);
    write_sites(out, "sites", snapshot, DRIVER_SOURCE, DRIVER_SOURCE);
    write_sites(out, "tensors", snapshot, DRIVER_SOURCE + 1, OBJECT_SOURCE - 1);
    write_sites(out, "object_sites", snapshot, OBJECT_SOURCE, OBJECT_SOURCE);
    write_copies(out, snapshot);
    json_open(out, "pools_off", '[');
    for (const char *const *name = figures->pools_off; name && *name; name++)
        json_text(out, NULL, *name);
    json_close(out, ']');
    write_holdings(out, figures->holdings);
    json_verbatim(out, "keepers", figures->keepers ? figures->keepers : "[]");
    json_open(out, "events", '[');
    for (const struct event *event = snapshot->events.events;
         event < snapshot->events.events + snapshot->events.count; event++)
        write_event(out, event,
                    figures->exit_status < 0 ? snapshot->calls > event->calls
                                             : !figures->exit_status);
    json_close(out, ']');
    json_close(out, '}');
    int error = json_finish(out);
    free(out);
    return error;
}
