/* What went wrong: out-of-memory and misuse. The caller serialises, as for tracker.h. */
#pragma once

#include "tracker/sites.h"

#define MAX_EVENTS 256

struct event_block {
    struct site *site; /* NULL if the event concerns no known block */
    uint64_t address, bytes;
    struct stack *freed_by; /* NULL unless the program freed it */
};

/* A launch that may have made a stray write. */
struct suspect {
    const char *kernel;
    struct stack *stack;
};

struct event {
    enum event_type type;
    const char *call, *error; /* lasting; the error is empty for what the guard found */
    struct stack *stack;
    uint64_t address, bytes, now, count;
    uint64_t calls; /* the run's progress */
    int device;
    struct event_block block;
    struct memory_figures memory; /* for out-of-memory */
    struct suspect suspects[MAX_SUSPECTS];
    unsigned suspect_count;
};

struct event_log {
    unsigned count;
    struct event events[MAX_EVENTS];
};

/* How many there were of each type. */
extern uint64_t *event_totals;

/* Merges the event with its like, and sets its count. An invalid free of a block that was freed
 * lately becomes a double free, and a use after free gets its free. Returns the event's index, or
 * -1 if the log is full. */
int events_record(struct event *event);

/* Remembers how a block ended, for as long as no other address takes its slot. */
void events_block_ended(struct event_block block);

const struct event_log *events_log(void);
