#include "tools/report/views/text_events.h"

#include "tools/report/views/text_account.h"
#include "tools/report/views/text_locations.h"
#include "tools/report/views/text_sites.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { INDENT = 8, LABEL_WIDTH = 20, TOP_HOLDERS = 5 };

static void print_step(struct text *text, const char *label, const struct call_stack *stack)
{
    if (!stack->where)
        return;
    put(text, PLAIN, "%*s%-*s", INDENT, "", LABEL_WIDTH, label);
    put_location(text, stack->where, 0);
    put_callers(text, stack, " < ");
    end_line(text);
}

const char *event_title(const struct event *event)
{
    if (!event_is_damage(event))
        return event_words[event->type].title;
    return event->type == EVENT_OVERFLOW    ? "write past the end"
           : event->type == EVENT_UNDERFLOW ? "write before the start"
                                            : "write after free";
}

char *damage_text(const struct event *event)
{
    return format_text("%" PRIu64 " byte%s at offset %" PRId64 " of a block of %" PRIu64 " bytes",
                       event->bytes, plural(event->bytes), event_offset(event), event->block_bytes);
}

static void put_what_happened(struct text *text, const struct event *event)
{
    put(text, RED, "%s", event_title(event));
    if (event->count > 1)
        put(text, PLAIN, " (%s times)", human_count(event->count).text);
    if (event_is_damage(event)) {
        char *damage = damage_text(event);
        put(text, PLAIN, ": %s", damage);
        free(damage);
        return;
    }
    put(text, PLAIN, ": %s of ", event->call);
    if (event->type == EVENT_OUT_OF_MEMORY)
        put(text, PLAIN, "%s (%" PRIu64 " bytes)", human_bytes(event->bytes).text, event->bytes);
    else if (event->type == EVENT_ALREADY_REGISTERED || event_is_access(event))
        put(text, PLAIN, "%" PRIu64 " bytes at %s", event->bytes, event->address);
    else
        put(text, PLAIN, "%s", event->address);
    put_wrapped(text, PLAIN, INDENT, " gave %s", event->error);
}

static void print_memory(struct text *text, const struct event *event)
{
    const struct memory_figures *memory = &event->memory;
    put(text, PLAIN, "%*s", INDENT, "");
    if (event->device >= 0)
        put(text, PLAIN, "device %d: ", event->device);
    if (memory->total_bytes)
        put(text, PLAIN, "%s free of %s; ", human_bytes(memory->free_bytes).text,
            human_bytes(memory->total_bytes).text);
    put(text, PLAIN, "this process has %s live and %s idle", human_bytes(memory->live_bytes).text,
        human_bytes(memory->idle_bytes).text);
    if (event->limited)
        put_wrapped(text, PLAIN, INDENT, "; CUPOOL_LIMIT is %s",
                    human_bytes(memory->limit_bytes).text);
    end_line(text);
}

static void print_damage(struct text *text, const struct event *event)
{
    print_step(text, "allocated at", &event->allocated_stack);
    print_step(text, "freed at", &event->freed_stack);
    for (size_t i = 0; i < event->launch_count; i++) {
        put(text, PLAIN, "%*s%-*s", INDENT, "", LABEL_WIDTH, i ? "or by" : "written by");
        put_fitted(text, BOLD, text_room(text), event->launches[i].kernel);
        end_line(text);
        if (event->launches[i].stack.count)
            print_step(text, "  launched at", &event->launches[i].stack);
    }
    if (!event->launch_count && event->stack.count)
        print_step(text, "found at", &event->stack);
}

static void print_details(struct text *text, const struct event *event, size_t lines)
{
    if (event_is_damage(event)) {
        print_damage(text, event);
        return;
    }
    const struct event_words *words = &event_words[event->type];
    bool call_first = event->type == EVENT_ALREADY_REGISTERED; /* the block's size follows it */
    if (call_first)
        print_step(text, words->call_label, &event->stack);
    print_step(text, words->block_label, &event->allocated_stack);
    print_step(text, event_is_access(event) ? "freed at" : "first freed at", &event->freed_stack);
    if (!call_first)
        print_step(text, words->call_label, &event->stack);
    if (event->type == EVENT_OUT_OF_MEMORY)
        print_memory(text, event);
    if (event->account && lines)
        print_account_parts(text, event->account, INDENT, lines);
    bool overlaps = strcmp(event->address, event->block_address) != 0;
    if (*event->block_address &&
        (overlaps || event_is_access(event) || event->type == EVENT_ALREADY_REGISTERED)) {
        put(text, PLAIN, "%*sthat was %" PRIu64 " bytes at %s%s", INDENT, "", event->block_bytes,
            event->block_address,
            event->type == EVENT_ALREADY_REGISTERED ? ", and was never unregistered" : "");
        end_line(text);
    }
}

void print_event(struct text *text, const struct report *report, const struct event *event,
                 size_t lines, bool brief)
{
    put(text, PLAIN, "  ");
    if (report->process_count > 1)
        put(text, PLAIN, "%s: ", process_label(event->process).text);
    if (brief && event->in_pool && event->survived) {
        put(text, PLAIN, "out of memory, and survived: %s", human_bytes(event->bytes).text);
        if (event->count > 1)
            put(text, PLAIN, ", the last of %s failures,", human_count(event->count).text);
        put(text, PLAIN, " at ");
        put_location(text, event->stack.where, 0);
        end_line(text);
        return;
    }
    put_what_happened(text, event);
    end_line(text);
    print_details(text, event,
                  brief && !event->in_pool ? 0 : lines); /* the driver's got a message */
}

/* What the line holds of the memory that ran out. */
static uint64_t competing_bytes(const struct site *line, const void *context)
{
    const struct event *event = context;
    bool host = event_is_on_host(event);
    uint64_t bytes = 0;
    for (const struct site *site = line->next_in_line; site; site = site->next_in_line)
        if (kind_is(site->kind, ON_HOST) == host &&
            (host || event->device < 0 || site->device == event->device))
            bytes += site->figures.live_bytes;
    return bytes;
}

void print_event_now(struct text *text, const struct report *report, const struct event *event)
{
    put(text, BOLD, "cupool: ");
    if (event->process->rank >= 0)
        put(text, PLAIN, "%s: ", process_label(event->process).text);
    put_what_happened(text, event);
    end_line(text);
    print_details(text, event, TOP_HOLDERS);
    if (event->account)
        return;

    const struct site *top[TOP_HOLDERS];
    size_t count = top_lines(report, competing_bytes, event, top, TOP_HOLDERS);
    if (!count)
        return;
    uint64_t total = 0;
    for (size_t i = 0; i < report->line_count; i++)
        total += competing_bytes(&report->lines[i], event);
    put(text, PLAIN, "%*sheld by:", INDENT, "");
    end_line(text);
    for (size_t i = 0; i < count; i++) {
        put(text, PLAIN, "%*s", INDENT, "");
        print_holding(text, top[i], competing_bytes(top[i], event), total);
    }
}
