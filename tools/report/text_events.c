/* Out-of-memory and misuse in words, with the lines involved. */
#include "tools/report/model.h"
#include "tools/report/text_places.h"
#include "tools/report/views.h"

#include <inttypes.h>
#include <string.h>

enum { INDENT = 8, LABEL_WIDTH = 20, TOP_HOLDERS = 5 };

static void print_step(struct text *text, const char *label, const struct call_stack *stack)
{
    if (!stack->where)
        return;
    put(text, PLAIN, "%*s%-*s", INDENT, "", LABEL_WIDTH, label);
    put_place(text, stack->where, 0);
    put_callers(text, stack, " < ");
    end_line(text);
}

static void put_what_happened(struct text *text, const struct event *event)
{
    static const char *const titles[EVENT_TYPE_COUNT] = {
        "out of memory", "double free", "invalid free", "failed free", "already registered"};
    put(text, RED, "%s", titles[event->type]);
    if (event->count > 1)
        put(text, PLAIN, " (%s times)", human_count(event->count).text);
    put(text, PLAIN, ": %s of ", event->call);
    if (event->type == EVENT_OUT_OF_MEMORY)
        put(text, PLAIN, "%s (%" PRIu64 " bytes)", human_bytes(event->bytes).text, event->bytes);
    else if (event->type == EVENT_ALREADY_REGISTERED)
        put(text, PLAIN, "%" PRIu64 " bytes at %s", event->bytes, event->address);
    else
        put(text, PLAIN, "%s", event->address);
    put_wrapped(text, PLAIN, INDENT, " gave %s", event->error);
}

static void print_memory(struct text *text, const struct event *event)
{
    put(text, PLAIN, "%*s", INDENT, "");
    if (event->device >= 0)
        put(text, PLAIN, "device %d: ", event->device);
    if (event->total_bytes)
        put(text, PLAIN, "%s free of %s; ", human_bytes(event->free_bytes).text,
            human_bytes(event->total_bytes).text);
    put(text, PLAIN, "this process has %s live and %s idle", human_bytes(event->live_bytes).text,
        human_bytes(event->idle_bytes).text);
    if (event->limit_bytes)
        put_wrapped(text, PLAIN, INDENT, "; CUPOOL_LIMIT is %s",
                    human_bytes(event->limit_bytes).text);
    end_line(text);
}

static void print_details(struct text *text, const struct event *event)
{
    switch (event->type) {
    case EVENT_OUT_OF_MEMORY:
        print_step(text, "asked for at", &event->stack);
        print_memory(text, event);
        return;
    case EVENT_ALREADY_REGISTERED:
        print_step(text, "registered again at", &event->stack);
        print_step(text, "first registered at", &event->allocated_stack);
        break;
    default:
        print_step(text, "allocated at", &event->allocated_stack);
        print_step(text, "first freed at", &event->freed_stack);
        print_step(text, event->type == EVENT_DOUBLE_FREE ? "freed again at" : "free called at",
                   &event->stack);
    }
    bool overlaps = strcmp(event->address, event->block_address) != 0;
    if (*event->block_address && (overlaps || event->type == EVENT_ALREADY_REGISTERED)) {
        put(text, PLAIN, "%*sthat was %" PRIu64 " bytes at %s%s", INDENT, "", event->block_bytes,
            event->block_address,
            event->type == EVENT_ALREADY_REGISTERED ? ", and was never unregistered" : "");
        end_line(text);
    }
}

void print_event(struct text *text, const struct report *report, const struct event *event)
{
    put(text, PLAIN, "  ");
    if (report->process_count > 1)
        put(text, PLAIN, "%s: ", process_label(event->process).text);
    put_what_happened(text, event);
    end_line(text);
    print_details(text, event);
}

/* What the line holds of the memory that ran out. */
static uint64_t competing_bytes(const struct site *line, const void *context)
{
    const struct event *event = context;
    bool host = strstr(event->call, "Host");
    uint64_t bytes = 0;
    for (const struct site *site = line->next_in_line; site; site = site->next_in_line)
        if (kind_is_host(site->kind) == host &&
            (host || event->device < 0 || site->device == event->device))
            bytes += site->figures.leaked_bytes - site->figures.reclaimed_bytes;
    return bytes;
}

void print_event_now(struct text *text, const struct report *report, const struct event *event)
{
    put(text, BOLD, "cupool: ");
    if (event->process->rank >= 0)
        put(text, PLAIN, "%s: ", process_label(event->process).text);
    put_what_happened(text, event);
    end_line(text);
    print_details(text, event);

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
