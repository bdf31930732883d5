/* Reads a capture's text into struct capture. Every index is checked here, so that the rest of the
 * command can trust it. */
#include "tools/report/read/capture.h"

#include "tools/report/read/json_reader.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_MEMBERS = 256, MAX_TIMELINE_STEPS = 512, MAX_WINDOWS = 4096, MAX_BUCKETS = 65 };

static const char format_key[] = "\"cupool_capture\"";

struct parser {
    struct json_reader *in;
    struct capture *capture;
    struct arena *arena, *lasting;
};

static const char *lasting_text(struct parser *p, const struct value *object, const char *key)
{
    return arena_intern(p->lasting, member_text(p->in, object, key));
}

static const char *optional_text(struct parser *p, const struct value *object, const char *key)
{
    return member(p->in, object, key, VALUE_TEXT) ? lasting_text(p, object, key) : NULL;
}

/* An empty one if it is absent. */
static const struct value *collection(struct parser *p, const struct value *object, const char *key,
                                      enum value_type type, size_t limit)
{
    static const struct value empty;
    const struct value *found = member(p->in, object, key, type);
    if (found && found->count > limit)
        reader_fail(p->in, "\"%s\" has more than the limit of %zu items", key, limit);
    return found && !p->in->failed ? found : &empty;
}

static struct number_list read_numbers(struct parser *p, const struct value *object,
                                       const char *key, size_t limit)
{
    const struct value *list = collection(p, object, key, VALUE_LIST, limit);
    struct number_list numbers = {arena_array(p->arena, list->count, sizeof(uint64_t)), 0};
    for (const struct value *item = list->first; item; item = item->next)
        numbers.items[numbers.count++] = number_value(p->in, item, key);
    return numbers;
}

static struct index_list read_indices(struct parser *p, const struct value *object, const char *key)
{
    const struct value *list = collection(p, object, key, VALUE_LIST, CAPTURE_MAX_DEPTH);
    struct index_list indices = {arena_array(p->arena, list->count, sizeof(uint32_t)), 0};
    for (const struct value *item = list->first; item; item = item->next) {
        uint64_t index = number_value(p->in, item, key);
        indices.items[indices.count++] = index < UINT32_MAX ? (uint32_t)index : UINT32_MAX;
    }
    return indices;
}

static int read_choice(struct parser *p, const struct value *object, const char *key,
                       const char *const *names)
{
    const char *name = member_text(p->in, object, key);
    int index = name_index(name, names);
    if (index < 0)
        reader_fail(p->in, "unknown %s \"%.40s\"", key, name);
    return index < 0 ? 0 : index;
}

static struct histogram read_histogram(struct parser *p, const struct value *object,
                                       const char *key)
{
    const struct value *list = collection(p, object, key, VALUE_LIST, MAX_BUCKETS);
    struct histogram result = {arena_array(p->arena, list->count, sizeof(struct bucket)), 0};
    for (const struct value *pair = list->first; pair; pair = pair->next) {
        if (pair->count != 2) {
            reader_fail(p->in, "\"%s\" must be a list of pairs", key);
            break;
        }
        struct bucket bucket = {number_value(p->in, pair->first, key),
                                number_value(p->in, pair->first->next, key)};
        bool rising = !result.count || bucket.le > result.buckets[result.count - 1].le;
        if (!rising || (bucket.le != UINT64_MAX && (bucket.le & (bucket.le - 1))))
            reader_fail(p->in, "the bounds in \"%s\" must be rising powers of two", key);
        if (bucket.count)
            result.buckets[result.count++] = bucket;
    }
    return result;
}

static void read_module(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->modules, p->capture->module_count) =
        (struct captured_module){lasting_text(p, item, "path"), lasting_text(p, item, "build_id")};
}

static void read_frame(struct parser *p, const struct value *item)
{
    struct captured_frame *frame = APPEND(p->arena, p->capture->frames, p->capture->frame_count);
    frame->python = !find_member(item, "offset");
    frame->entry = member_flag(p->in, item, "entry");
    frame->module = frame->python ? -1 : member_index(p->in, item, "module");
    frame->offset = member_number(p->in, item, "offset");
    const struct value *names = collection(p, item, "names", VALUE_LIST, CAPTURE_MAX_DEPTH);
    frame->names.count = frame->python ? 1 : names->count;
    frame->names.items = arena_array(p->arena, frame->names.count, sizeof(struct source_name));
    const struct value *name = frame->python ? item : names->first;
    for (size_t i = 0; i < frame->names.count; i++, name = name->next) {
        frame->names.items[i] =
            (struct source_name){lasting_text(p, name, "function"), lasting_text(p, name, "file"),
                                 (uint32_t)member_number(p->in, name, "line")};
    }
}

static void read_stack(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->stacks, p->capture->stack_count) = (struct captured_stack){
        .native = read_indices(p, item, "native"),
        .python = read_indices(p, item, "python"),
        .native_truncated = member_flag(p->in, item, "native_truncated"),
        .python_truncated = member_flag(p->in, item, "python_truncated"),
    };
}

static void read_rise(struct parser *p, const struct value *object, struct rise *rise)
{
    *rise = (struct rise){
        .count = member_number(p->in, object, "count"),
        .first_call = member_number(p->in, object, "first_call"),
        .last_call = member_number(p->in, object, "last_call"),
        .first_us = member_number(p->in, object, "first_us"),
        .last_us = member_number(p->in, object, "last_us"),
        .driver_us = member_number(p->in, object, "driver_us"),
        .held_us = member_number(p->in, object, "held_us"),
        .window_calls = member_number(p->in, object, "window_calls"),
        .ended = member(p->in, object, "held_us", VALUE_NUMBER) != NULL,
        .freed_at_exit = member_flag(p->in, object, "freed_at_exit"),
        .highs = read_numbers(p, object, "highs", MAX_WINDOWS),
        .counts = read_numbers(p, object, "counts", MAX_WINDOWS),
    };
    if (rise->highs.count != rise->counts.count)
        reader_fail(p->in, "\"highs\" and \"counts\" differ in length");
}

static struct floor_steps read_steps(struct parser *p, const struct value *object, const char *key)
{
    enum { FIELDS = sizeof(struct floor_step) / sizeof(uint64_t) };
    struct number_list numbers = read_numbers(p, object, key, MAX_WINDOWS);
    struct floor_steps steps = {
        arena_copy(p->arena, numbers.items, numbers.count / FIELDS, sizeof *steps.items),
        numbers.count / FIELDS};
    for (size_t i = 1; i < steps.count; i++)
        if (steps.items[i].level <= steps.items[i - 1].level)
            reader_fail(p->in, "the levels in \"%s\" must rise", key);
    return steps;
}

static void read_site(struct parser *p, const struct value *item)
{
    struct captured_site *site = APPEND(p->arena, p->capture->sites, p->capture->site_count);
    site->id = member_number(p->in, item, "id");
    site->stack = (size_t)member_index(p->in, item, "stack");
    site->object =
        find_member(item, "type") ? read_choice(p, item, "type", object_names) : NO_OBJECT;
    site->kind = site->object == NO_OBJECT ? read_choice(p, item, "kind", kind_names) : KIND_DEVICE;
    site->device = member_index(p->in, item, "device");
    site->pool = optional_text(p, item, "pool");
    site->backs = optional_text(p, item, "backs");
    struct site_figures *figures = &site->figures;
    member_fields(p->in, item, site_keys, figures);
    figures->leaked_bytes = figures->live_bytes + figures->reclaimed_bytes;
    figures->leaked_blocks = figures->live_blocks + figures->reclaimed_blocks;
    site->fastest_alloc_ns = member_number(p->in, item, "fastest_alloc_ns");
    if (!site->fastest_alloc_ns && figures->driver_allocs)
        site->fastest_alloc_ns = figures->driver_alloc_ns / figures->driver_allocs;
    site->sizes = read_histogram(p, item, "sizes");
    site->lifetimes_us = read_histogram(p, item, "lifetimes_us");
    read_rise(p, member(p->in, item, "rise", VALUE_OBJECT), &site->rise);
    const struct value *floor = member(p->in, item, "floor", VALUE_OBJECT);
    member_fields(p->in, floor, floor_keys, &site->floor.figures);
    site->levels = read_numbers(p, item, "levels", (size_t)2 * IN_USE_STEPS);
    site->floor.steps = read_steps(p, floor, "steps");
    site->floor.fallen = read_steps(p, floor, "fallen");
}

static void read_event(struct parser *p, const struct value *item)
{
    struct captured_event *event = APPEND(p->arena, p->capture->events, p->capture->event_count);
    const struct value *block = member(p->in, item, "block", VALUE_OBJECT);
    event->details = (struct event){
        .type = read_choice(p, item, "type", event_names),
        .call = lasting_text(p, item, "call"),
        .error = lasting_text(p, item, "error"),
        .address = lasting_text(p, item, "address"),
        .count = member_number(p->in, item, "count"),
        .survived = member_flag(p->in, item, "survived"),
        .in_pool = !starts_with(member_text(p->in, item, "call"), "cu"),
        .time_us = member_number(p->in, item, "time_us"),
        .bytes = member_number(p->in, item, "bytes"),
        .device = member_index(p->in, item, "device"),
        .block_address = lasting_text(p, block, "address"),
        .block_bytes = member_number(p->in, block, "bytes"),
    };
    const struct value *memory = member(p->in, item, "memory", VALUE_OBJECT);
    member_fields(p->in, memory, memory_keys, &event->details.memory);
    event->details.limited = member(p->in, memory, "limit_bytes", VALUE_NUMBER) != NULL;
    event->stack = (size_t)member_index(p->in, item, "stack");
    event->block_site = member_index(p->in, block, "site");
    event->freed_stack = member_index(p->in, item, "freed_stack");
    for (const struct value *launch =
             collection(p, item, "launches", VALUE_LIST, MAX_SUSPECTS)->first;
         launch; launch = launch->next) {
        size_t at = event->details.launch_count++;
        event->details.launches[at].kernel = lasting_text(p, launch, "kernel");
        event->launch_stacks[at] = (size_t)member_index(p->in, launch, "stack");
    }
}

static void read_notice(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->notices, p->capture->notice_count) =
        arena_intern(p->lasting, item->text);
}

static void read_suppression(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->suppressions, p->capture->suppression_count) =
        arena_intern(p->lasting, item->text);
}

static void read_device_into(struct parser *p, const struct value *item, struct device *device)
{
    device->ordinal = member_index(p->in, item, "device");
    device->name = lasting_text(p, item, "name");
    member_fields(p->in, item, memory_keys, &device->memory);
    member_fields(p->in, item, device_keys, &device->figures);
    device->knows_other_processes = member_flag(p->in, item, "knows_other_processes");
    device->stack_limit_set_by = (uint32_t)member_number(p->in, item, "stack_limit_set_by");
}

static void read_device(struct parser *p, const struct value *item)
{
    struct process *process = &p->capture->process;
    read_device_into(p, item, APPEND(p->lasting, process->devices, process->device_count));
}

static void read_pool_off(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->pools_off, p->capture->pools_off_count) =
        arena_intern(p->lasting, item->text);
}

static void read_holding(struct parser *p, const struct value *item)
{
    struct captured_holding *holding =
        APPEND(p->arena, p->capture->holdings, p->capture->holding_count);
    holding->event = member_index(p->in, item, "event");
    holding->is_device = find_member(item, "device");
    if (holding->is_device)
        read_device_into(p, item, &holding->device);
    else
        member_fields(p->in, item, holding_keys, &holding->held);
}

static void read_keeper(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->keepers, p->capture->keeper_count) = (struct captured_keeper){
        member_number(p->in, item, "site"),
        {lasting_text(p, item, "path"), member_number(p->in, item, "bytes"),
         member_number(p->in, item, "blocks")}};
}

static void read_copies(struct parser *p, const struct value *item)
{
    struct captured_copies *copies = APPEND(p->arena, p->capture->copies, p->capture->copies_count);
    copies->stack = (size_t)member_index(p->in, item, "stack");
    member_fields(p->in, item, copy_keys, &copies->figures);
}

static void read_source(struct parser *p, const struct value *item)
{
    *APPEND(p->arena, p->capture->sources, p->capture->source_count) =
        (struct source_line){lasting_text(p, item, "file"), lasting_text(p, item, "text"),
                             (uint32_t)member_number(p->in, item, "line")};
}

static const struct list {
    const char *key;
    void (*read_item)(struct parser *, const struct value *);
    enum value_type item_type;
    size_t limit;
} lists[] = {
    {"modules", read_module, VALUE_OBJECT, 1 << 16},
    {"frames", read_frame, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"stacks", read_stack, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"sites", read_site, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"tensors", read_site, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"object_sites", read_site, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"copies", read_copies, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"sources", read_source, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"pools_off", read_pool_off, VALUE_TEXT, 4096},
    {"holdings", read_holding, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"keepers", read_keeper, VALUE_OBJECT, CAPTURE_MAX_ITEMS},
    {"events", read_event, VALUE_OBJECT, 4096},
    {"devices", read_device, VALUE_OBJECT, 4096},
    {"notices", read_notice, VALUE_TEXT, 4096},
    {"suppressions", read_suppression, VALUE_TEXT, 4096},
};

static void read_list(struct parser *p, const struct list *list)
{
    size_t start = p->in->at;
    struct reader_usage before = p->in->used;
    reader_expect(p->in, '[');
    for (size_t count = 0; reader_more(p->in, ']', count); count++) {
        const struct value *item = reader_piece(p->in);
        if (count == list->limit)
            reader_fail(p->in, "more than the limit of %zu %s", list->limit, list->key);
        else if (item && item->type != list->item_type)
            reader_fail(p->in, "an item of \"%s\" has the wrong type", list->key);
        else if (item)
            list->read_item(p, item);
        p->in->used = before;
    }
    if (list->read_item == read_frame)
        p->capture->frames_span = (struct span){start, p->in->at};
    if (list->read_item == read_source)
        p->capture->sources_span = (struct span){start, p->in->at};
    if (list->read_item == read_suppression)
        p->capture->suppressions_span = (struct span){start, p->in->at};
}

/* A long list is read into the capture as it goes by, and null stands in for it. */
static const struct value *read_member(struct parser *p, const char *key)
{
    static const struct value null;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (strcmp(key, lists[i].key) == 0) {
            read_list(p, &lists[i]);
            return &null;
        }
    }
    const struct value *value = reader_piece(p->in);
    return value ? value : &null;
}

static void read_members(struct parser *p, struct value *members)
{
    reader_expect(p->in, '{');
    for (; reader_more(p->in, '}', members->count); members->count++) {
        const char *key = reader_key(p->in);
        if (members->count == MAX_MEMBERS)
            reader_fail(p->in, "more than the limit of %d keys", MAX_MEMBERS);
        if (find_member(members, key))
            reader_fail(p->in, "\"%.40s\" appears twice", key);
        struct value *added = arena_copy(p->arena, read_member(p, key), 1, sizeof *added);
        added->key = key;
        added->next = members->first;
        members->first = added;
    }
    p->capture->closing_brace = p->in->at - 1;
    if (!reader_accept(p->in, '\0'))
        reader_fail(p->in, "there is more text after the capture's end");
}

static void read_timeline(struct parser *p, const struct value *object, struct timeline *timeline)
{
    struct number_list live = read_numbers(p, object, "live_bytes", MAX_TIMELINE_STEPS);
    struct number_list idle = read_numbers(p, object, "idle_bytes", MAX_TIMELINE_STEPS);
    timeline->step_us = member_number(p->in, object, "step_us");
    timeline->count = live.count < idle.count ? live.count : idle.count;
    timeline->live_bytes = arena_copy(p->lasting, live.items, timeline->count, sizeof(uint64_t));
    timeline->idle_bytes = arena_copy(p->lasting, idle.items, timeline->count, sizeof(uint64_t));
}

static struct timeline read_in_use(struct parser *p, const struct value *object)
{
    struct number_list bytes = read_numbers(p, object, "bytes", IN_USE_STEPS);
    uint64_t step_us = member_number(p->in, object, "step_us");
    return (struct timeline){step_us, step_us ? bytes.count : 0,
                             arena_copy(p->lasting, bytes.items, bytes.count, sizeof(uint64_t)),
                             NULL};
}

static void read_summary(struct parser *p, const struct value *members)
{
    static const char *const required[] = {"process", "totals", "frames", "stacks", "sites"};
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!find_member(members, required[i]))
            reader_fail(p->in, "the capture has no \"%s\"", required[i]);

    struct process *process = &p->capture->process;
    const struct value *identity = member(p->in, members, "process", VALUE_OBJECT);
    const struct value *totals = member(p->in, members, "totals", VALUE_OBJECT);
    p->capture->tells_of_pools = find_member(members, "pools_off");
    p->capture->has_floors = member(p->in, totals, "work", VALUE_NUMBER);
    p->capture->work = member_number(p->in, totals, "work");
    process->path = "";
    process->reason = lasting_text(p, members, "reason");
    process->complete = member_flag(p->in, members, "complete");
    process->program = lasting_text(p, identity, "program");
    process->host = lasting_text(p, identity, "host");
    process->python = optional_text(p, identity, "python");
    process->pid = member_number(p->in, identity, "pid");
    process->rank = member_index(p->in, identity, "rank");
    process->started = member_number(p->in, identity, "started");
    process->elapsed_us = member_number(p->in, identity, "elapsed_us");
    process->peak_us = member_number(p->in, totals, "peak_us");
    member_fields(p->in, totals, totals_keys, &process->totals);
    read_timeline(p, member(p->in, members, "timeline", VALUE_OBJECT), &process->timeline);
    process->in_use = read_in_use(p, member(p->in, members, "in_use", VALUE_OBJECT));

    const struct value *options = collection(p, members, "options", VALUE_OBJECT, MAX_MEMBERS);
    for (const struct value *option = options->first; option; option = option->next)
        *APPEND(p->lasting, process->settings, process->setting_count) = (struct setting){
            arena_intern(p->lasting, option->key), lasting_text(p, options, option->key)};

    member_fields(p->in, member(p->in, members, "pool", VALUE_OBJECT), pool_keys,
                  &p->capture->pool);
    const struct value *objects = member(p->in, members, "objects", VALUE_OBJECT);
    for (size_t i = 0; i < OBJECT_TYPE_COUNT; i++)
        member_fields(p->in, member(p->in, objects, object_plurals[i], VALUE_OBJECT), object_keys,
                      &p->capture->objects[i]);
}

static bool frames_exist(const struct capture *capture, struct index_list list, bool python)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] >= capture->frame_count ||
            capture->frames[list.items[i]].python != python)
            return false;
    return true;
}

static bool stacks_exist(const struct capture *capture, const struct captured_event *event)
{
    for (size_t i = 0; i < event->details.launch_count; i++)
        if (event->launch_stacks[i] >= capture->stack_count)
            return false;
    return event->stack < capture->stack_count &&
           event->freed_stack < (int64_t)capture->stack_count;
}

static bool check_references(const struct capture *capture, struct failure *failure)
{
    for (size_t i = 0; i < capture->frame_count; i++)
        if (capture->frames[i].module >= (int)capture->module_count)
            return fail(failure, "frame %zu refers to a module that is not there", i);
    for (size_t i = 0; i < capture->stack_count; i++)
        if (!frames_exist(capture, capture->stacks[i].native, false) ||
            !frames_exist(capture, capture->stacks[i].python, true))
            return fail(failure, "stack %zu refers to a frame that is not there", i);
    for (size_t i = 0; i < capture->site_count; i++)
        if (capture->sites[i].stack >= capture->stack_count)
            return fail(failure, "site %zu refers to a stack that is not there", i);
    for (size_t i = 0; i < capture->copies_count; i++)
        if (capture->copies[i].stack >= capture->stack_count)
            return fail(failure, "copy %zu refers to a stack that is not there", i);
    for (size_t i = 0; i < capture->event_count; i++)
        if (!stacks_exist(capture, &capture->events[i]))
            return fail(failure, "event %zu refers to a stack that is not there", i);
    return true;
}

bool capture_recognised(const char *text)
{
    return strstr(text, format_key) != NULL;
}

/* Comes before all else, since a newer format may not parse as this one. */
static bool check_format(const char *text, struct failure *failure)
{
    if (!text[strspn(text, " \t\r\n")])
        return fail(failure, "empty, so not a cupool capture");
    const char *key = strstr(text, format_key);
    if (!key && strstr(text, "\"verdict\""))
        return fail(failure, "a report, not a cupool capture: name the file that it was made from");
    if (!key)
        return fail(failure, "not a cupool capture");
    const char *value = key + strlen(format_key);
    value += strspn(value, " \t\r\n:");
    unsigned long format = strtoul(value, NULL, 10);
    if (format > CAPTURE_FORMAT)
        return fail(failure, "written by a newer cupool, in format %lu; this one reads format %d",
                    format, CAPTURE_FORMAT);
    return format == CAPTURE_FORMAT || !*value ||
           fail(failure, "not a cupool capture: its format is not a version number");
}

struct capture *capture_parse(const char *text, struct arena *lasting, struct failure *failure)
{
    if (!check_format(text, failure))
        return NULL;
    struct arena *arena = arena_new();
    struct capture *capture = arena_array(arena, 1, sizeof *capture);
    capture->arena = arena;
    capture->text = text;

    struct json_reader in;
    reader_open(&in, text, failure);
    struct parser parser = {&in, capture, arena, lasting};
    struct value members = {.type = VALUE_OBJECT};
    read_members(&parser, &members);
    read_summary(&parser, &members);
    reader_close(&in);
    if (!in.failed && check_references(capture, failure))
        return capture;
    capture_free(capture);
    return NULL;
}

void capture_free(struct capture *capture)
{
    if (capture)
        arena_free(capture->arena);
}
