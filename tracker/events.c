#include "tracker/events.h"

#include "tracker/progress.h"

#define ENDED_BITS 14

static uint64_t own_totals[EVENT_TYPE_COUNT];
uint64_t *event_totals = own_totals;
static struct event_log event_log;
static struct event_block ended[1U << ENDED_BITS];

static struct event_block *slot_of(uint64_t address)
{
    return &ended[address * 0x9E3779B97F4A7C15U >> (64 - ENDED_BITS)];
}

void events_block_ended(struct event_block block)
{
    *slot_of(block.address) = block;
}

static bool is_like(const struct event *a, const struct event *b)
{
    if (a->type != b->type || a->error != b->error)
        return false;
    /* Where the guard happened to look says nothing of the fault. */
    if (!*a->error)
        return a->block.site == b->block.site &&
               (!a->suspect_count || !b->suspect_count || a->suspects->stack == b->suspects->stack);
    return a->stack == b->stack;
}

int events_record(struct event *event)
{
    if (event->type == EVENT_INVALID_FREE && !event->block.site &&
        slot_of(event->address)->address == event->address) {
        event->block = *slot_of(event->address);
        if (event->block.freed_by)
            event->type = EVENT_DOUBLE_FREE;
    }
    if (event->type == EVENT_USE_AFTER_FREE && !event->block.freed_by &&
        slot_of(event->block.address)->address == event->block.address)
        event->block.freed_by = slot_of(event->block.address)->freed_by;
    event->calls = progress->calls;
    event_totals[event->type]++;
    unsigned index = 0;
    while (index < event_log.count && !is_like(&event_log.events[index], event))
        index++;
    if (index == MAX_EVENTS)
        return -1;
    if (index == event_log.count)
        event_log.count++;
    event->count = event_log.events[index].count + 1;
    if (event_log.events[index].suspect_count && !event->suspect_count)
        event_log.events[index].count = event->count;
    else
        event_log.events[index] = *event;
    return (int)index;
}

const struct event_log *events_log(void)
{
    return &event_log;
}
