#include "tools/report/views/json_view.h"

#include <stdlib.h>

enum { REPORT_FORMAT = 1 };

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static json_t *index_to_json(int64_t index)
{
    return index < 0 ? json_null() : json_integer(index);
}

json_t *frame_to_json(const struct frame *frame)
{
    return json_pack("{s:s, s:s, s:I, s:s}", "function", frame->function, "file", frame->file,
                     "line", (json_int_t)frame->line, "module", frame->module);
}

static json_t *frames_to_json(const struct call_stack *stack)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->count; i++)
        list_add(frames, frame_to_json(stack->frames[i]));
    return frames;
}

static json_t *stack_to_json(const struct call_stack *stack)
{
    if (!stack->where)
        return json_null();
    return json_pack("{s:o, s:o}", "where", frame_to_json(stack->where), "frames",
                     frames_to_json(stack));
}

static json_t *histogram_to_json(const struct histogram *histogram)
{
    json_t *buckets = json_array();
    for (size_t i = 0; i < histogram->count; i++)
        list_add(buckets, json_pack("{s:o, s:o}", "le", number_to_json(histogram->buckets[i].le),
                                    "count", number_to_json(histogram->buckets[i].count)));
    return buckets;
}

static json_t *shares_to_json(const struct report *report, const struct site *site)
{
    json_t *shares = json_array();
    for (const struct share *share = site->shares; share < site->shares + site->share_count;
         share++)
        list_add(shares,
                 json_pack("{s:i, s:o, s:o}", "process", (int)(share->process - report->processes),
                           "leaked_bytes", number_to_json(share->leaked_bytes), "peak_bytes",
                           number_to_json(share->peak_bytes)));
    return shares;
}

static void add_keepers(json_t *object, const struct keepers *keepers)
{
    json_t *list = json_array();
    for (const struct keeper *each = keepers->items; each < keepers->items + keepers->count; each++)
        if (*each->path)
            list_add(list, json_pack("{s:s, s:o, s:o}", "path", each->path, "bytes",
                                     number_to_json(each->bytes), "blocks",
                                     number_to_json(each->blocks)));
        else
            object_add(object, "unexplained_bytes", number_to_json(each->bytes));
    object_add(object, "kept_by", list);
}

struct site_list {
    const struct report *report;
    const struct site **items;
};

static json_t *site_to_json(const void *source, size_t index)
{
    const struct site_list *list = source;
    const struct report *report = list->report;
    const struct site *site = list->items[index];
    json_t *object =
        json_pack("{s:o, s:s, s:o, s:s, s:o, s:s?, s:b, s:b, s:b}", "id", number_to_json(site->id),
                  "kind", kind_names[site->kind], "device", index_to_json(site->device), "verdict",
                  verdict_names[site->verdict], "where", frame_to_json(site->stack.where), "holder",
                  site->stack.holder, "growing", site->growing, "freed_at_exit",
                  site->freed_at_exit, "reclaimed", site->figures.reclaimed_blocks > 0);
    if (site->pool || site->backs)
        object_add(object, site->pool ? "pool" : "backs",
                   json_string(site->pool ? site->pool : site->backs));
    object_add(object, "library_frame",
               site->stack.library_frame ? frame_to_json(site->stack.library_frame) : json_null());
    object_add(object, "source", site->source ? json_string(site->source) : json_null());
    add_keepers(object, &site->keepers);
    with_fields(object, &site->figures, figure_keys);
    object_add(object, "sizes", histogram_to_json(&site->sizes));
    object_add(object, "lifetimes_us", histogram_to_json(&site->lifetimes_us));
    object_add(object, "frames", frames_to_json(&site->stack));
    object_add(object, "truncated", json_boolean(site->stack.truncated));
    if (report->process_count > 1)
        object_add(object, "processes", shares_to_json(report, site));
    return object;
}

static json_t *object_site_to_json(const void *source, size_t index)
{
    const struct site *line = &((const struct report *)source)->object_lines[index];
    const struct site_figures *figures = &line->figures;
    json_t *object = json_pack(
        "{s:s, s:s, s:s?, s:b, s:o, s:o, s:o, s:o}", "type", object_names[line->object], "verdict",
        verdict_names[line->verdict], "holder", line->stack.holder, "growing", line->growing,
        "created", number_to_json(figures->allocs), "live", number_to_json(figures->live_blocks),
        "reclaimed", number_to_json(figures->reclaimed_blocks), "cost_bytes",
        objects_cost(line) ? number_to_json(objects_cost(line)) : json_null());
    json_object_update_new(object, stack_to_json(&line->stack));
    return object;
}

static json_t *event_to_json(const void *source, size_t index)
{
    const struct report *report = source;
    const struct event *event = &report->events[index];
    json_t *object =
        json_pack("{s:s, s:i, s:s, s:s, s:o, s:o, s:s, s:o, s:o}", "type", event_names[event->type],
                  "process", (int)(event->process - report->processes), "call", event->call,
                  "error", event->error, "count", number_to_json(event->count), "time_us",
                  number_to_json(event->time_us), "address", event->address, "bytes",
                  number_to_json(event->bytes), "device", index_to_json(event->device));
    json_object_update_new(object, stack_to_json(&event->stack));
    json_t *block = stack_to_json(&event->allocated_stack);
    if (event->allocated_stack.where) {
        object_add(block, "address", json_string(event->block_address));
        object_add(block, "bytes", number_to_json(event->block_bytes));
    }
    json_t *launches = json_array();
    for (size_t i = 0; i < event->launch_count; i++) {
        json_t *launch = stack_to_json(&event->launches[i].stack);
        object_add(launch, "kernel", json_string(event->launches[i].kernel));
        list_add(launches, launch);
    }
    object_add(object, "launches", launches);
    object_add(object, "offset",
               *event->block_address ? json_integer(event_offset(event)) : json_null());
    object_add(object, "survived", json_boolean(event->survived));
    object_add(object, "block", block);
    object_add(object, "first_free", stack_to_json(&event->freed_stack));
    object_add(object, "memory",
               event->type == EVENT_OUT_OF_MEMORY
                   ? with_fields(json_object(), &event->memory, memory_keys)
                   : json_null());
    return object;
}

static json_t *process_to_json(const void *source, size_t index)
{
    const struct report *report = source;
    const struct process *process = &report->processes[index];
    json_t *options = json_object();
    for (size_t i = 0; i < process->setting_count; i++)
        object_add(options, process->settings[i].name, json_string(process->settings[i].value));
    return json_pack(
        "{s:s?, s:s, s:o, s:s, s:o, s:s?, s:b, s:s, s:o, s:o, s:o, s:b, s:b, s:o, s:o, s:o, s:o}",
        "capture", or_null(process->path), "program", process->program, "pid",
        number_to_json(process->pid), "host", process->host, "rank", index_to_json(process->rank),
        "python", process->python, "complete", process->complete, "reason", process->reason,
        "started", number_to_json(process->started), "elapsed_us",
        number_to_json(process->elapsed_us), "peak_us", number_to_json(process->peak_us),
        "stands_out", process->stands_out, "has_finding", process->has_finding, "user_leaked_bytes",
        number_to_json(process->user_leaked_bytes), "growth_bytes",
        number_to_json(process->growth_bytes), "totals",
        with_fields(json_object(), &process->totals, totals_keys), "options", options);
}

static json_t *devices_to_json(const struct report *report)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < report->process_count; i++) {
        for (size_t j = 0; j < report->processes[i].device_count; j++) {
            const struct device *device = &report->processes[i].devices[j];
            json_t *object = json_pack("{s:i, s:i, s:s}", "process", (int)i, "device",
                                       device->ordinal, "name", device->name);
            with_fields(object, &device->memory, memory_keys);
            list_add(devices, with_fields(object, &device->figures, device_keys));
        }
    }
    return devices;
}

json_t *totals_to_json(const struct report *report)
{
    const struct verdict_totals *verdicts = report->verdicts;
    json_t *totals = with_fields(json_object(), &report->totals, totals_keys);
    json_object_update_new(
        totals,
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "user_leaked_bytes",
                  number_to_json(verdicts[VERDICT_LEAKED].leaked_bytes), "user_leaked_blocks",
                  number_to_json(verdicts[VERDICT_LEAKED].leaked_blocks), "library_bytes",
                  number_to_json(verdicts[VERDICT_LIBRARY].leaked_bytes + report->pool_bytes),
                  "suppressed_bytes", number_to_json(verdicts[VERDICT_SUPPRESSED].leaked_bytes),
                  "growth_bytes",
                  number_to_json(report->growth_bytes - report->of_tensors.growth_bytes),
                  "saved_ns", number_to_json(report->saved_ns)));
    return totals;
}

static json_t *objects_to_json(const struct report *report)
{
    json_t *objects = json_object();
    for (size_t i = 0; i < OBJECT_TYPE_COUNT; i++)
        object_add(objects, object_plurals[i],
                   with_fields(json_object(), &report->objects[i], object_keys));
    return objects;
}

static json_t *timeline_to_json(const struct timeline *timeline)
{
    return json_pack("{s:o, s:o, s:o}", "step_us", number_to_json(timeline->step_us), "live_bytes",
                     numbers_to_json(timeline->live_bytes, timeline->count), "idle_bytes",
                     numbers_to_json(timeline->idle_bytes, timeline->count));
}

static json_t *suppression_to_json(const void *source, size_t index)
{
    const struct report *report = source;
    const struct suppression *rule = &report->suppressions[index];
    return json_pack("{s:s, s:o, s:o, s:o}", "pattern", rule->pattern, "sites",
                     number_to_json(rule->sites), "bytes", number_to_json(rule->bytes), "blocks",
                     number_to_json(rule->blocks));
}

static json_t *part_to_json(const struct part *part)
{
    json_t *lines = json_array();
    for (const struct site *line = part->lines; line < part->lines + part->line_count; line++)
        list_add(lines, json_pack("{s:o, s:o}", "where", frame_to_json(line->stack.where), "bytes",
                                  number_to_json(line->figures.leaked_bytes)));
    return json_pack("{s:s, s:s?, s:o, s:o}", "type", part_names[part->type], "pool", part->pool,
                     "bytes", number_to_json(part->bytes), "lines", lines);
}

static json_t *account_to_json(const void *source, size_t index)
{
    const struct report *report = source;
    const struct device_account *account = report->accounts[index];
    json_t *parts = json_array();
    for (size_t i = 0; i < account->part_count; i++)
        list_add(parts, part_to_json(&account->parts[i]));
    json_t *object =
        json_pack("{s:i, s:i, s:s, s:o}", "process", (int)(account->process - report->processes),
                  "device", account->device.ordinal, "at",
                  account->at_out_of_memory ? "out_of_memory" : "end", "parts", parts);
    return with_fields(object, &account->device.memory, memory_keys);
}

static json_t *copies_to_json(const void *source, size_t index)
{
    const struct copies *copies = (const struct copies *)source + index;
    return with_fields(json_pack("{s:o}", "where", frame_to_json(copies->where)), &copies->figures,
                       copy_keys);
}

static void write_member(FILE *out, const char *key, json_t *value)
{
    fprintf(out, ",\n \"%s\": ", key);
    write_json_value(out, value);
}

static void write_list(FILE *out, const char *key, const void *source, size_t count,
                       json_item *item)
{
    fprintf(out, ",\n \"%s\": ", key);
    write_json_list(out, item, source, count);
}

static void write_sites(FILE *out, const char *key, const struct report *report, bool tensors)
{
    size_t count = 0;
    struct site_list list = {report,
                             must_have(calloc(report->site_count + report->pool_block_count + 1,
                                              sizeof(const struct site *)))};
    for (size_t i = 0; i < report->site_count; i++)
        if ((report->sites[i].pool != NULL) == tensors)
            list.items[count++] = &report->sites[i];
    for (size_t i = 0; i < report->pool_block_count && !tensors; i++)
        list.items[count++] = &report->pool_blocks[i];
    write_list(out, key, &list, count, site_to_json);
    free(list.items);
}

bool write_json(const struct report *report, FILE *out)
{
    fprintf(out, "{\"format\": %d", REPORT_FORMAT);
    write_member(out, "complete", json_boolean(report->complete));
    write_member(out, "headline", json_string(report->headline));
    write_member(out, "totals", totals_to_json(report));
    write_sites(out, "sites", report, false);
    write_sites(out, "tensors", report, true);
    write_list(out, "object_sites", report, report->object_line_count, object_site_to_json);
    write_list(out, "copies", report->copies, report->copies_count, copies_to_json);
    write_list(out, "accounts", report, report->account_count, account_to_json);
    write_list(out, "events", report, report->event_count, event_to_json);
    write_list(out, "suppressions", report, report->suppression_count, suppression_to_json);
    write_member(out, "pool", with_fields(json_object(), &report->pool, pool_keys));
    write_member(out, "objects", objects_to_json(report));
    write_member(out, "devices", devices_to_json(report));
    write_list(out, "processes", report, report->process_count, process_to_json);
    write_member(out, "timeline", timeline_to_json(&report->timeline));
    write_member(out, "notices", texts_to_json(report->notices, report->notice_count));
    write_member(out, "advice", texts_to_json(report->advice, report->advice_count));
    fputs("}\n", out);
    return !ferror(out);
}
