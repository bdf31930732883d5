/* What went wrong: out-of-memory and misuse. The caller serialises, as for tracker.h. */
#pragma once

#include "tracker/tracker.h"

#define MAX_EVENTS 256

enum event_type {
    EVENT_OUT_OF_MEMORY,
    EVENT_DOUBLE_FREE,
    EVENT_INVALID_FREE,
    EVENT_FAILED_FREE,
    EVENT_ALREADY_REGISTERED,
    EVENT_TYPE_COUNT
};

struct event_block {
    struct site *site; /* NULL if the event concerns no known block */
    uint64_t address, bytes;
    struct stack *freed_by; /* NULL unless the program freed it */
};

struct event {
    enum event_type type;
    const char *call, *error; /* must outlive the process's last capture */
    struct stack *stack;
    uint64_t address, bytes, now, count;
    int device;
    struct event_block block;
    struct {
        uint64_t free_bytes, total_bytes, live_bytes, idle_bytes, limit_bytes;
    } memory;
};

struct event_log {
    unsigned count;
    uint64_t totals[EVENT_TYPE_COUNT];
    struct event events[MAX_EVENTS];
};

/* Merges the event with its like, and sets its count. An invalid free of a block that was freed
 * lately becomes a double free. Returns the event's index, or -1 if the log is full. */
int events_record(struct event *event);

/* Remembers how a block ended, for as long as no other address takes its slot. */
void events_block_ended(struct event_block block);

const struct event_log *events_log(void);
