/* A context's latest launches, one of which made any damage that is new. Time is counted in scans.
 * The guard serialises, and visits the context. */
#pragma once

#include "shim/cuda/driver.h"
#include "tracker/events.h"

#define KEPT_LAUNCHES 32

struct suspects {
    struct launch {
        struct suspect suspect;
        CUevent event;
        uint64_t number;
        uint64_t ended_by; /* the first scan that began after its end; UINT64_MAX until then */
        bool recorded;     /* the event follows it */
    } launches[KEPT_LAUNCHES];
    uint64_t count;
    uint64_t forgotten_until; /* as ended_by, for those that are no longer listed */
    bool incomplete;          /* a peer's kernels can write here too */
};

/* Before a launch, of a graph if `kernel` is NULL. Returns its number. */
uint64_t suspects_add(struct suspects *all, CUfunction kernel, struct stack *stack);

/* After it: returns the event that follows it; NULL if there is none. */
CUevent suspects_launched(struct suspects *all, uint64_t number, CUstream stream, CUresult result);

/* Whether an earlier launch still ran at the last scan. */
bool suspects_are_running(const struct suspects *all, uint64_t before);

void suspects_begin_scan(struct suspects *all, uint64_t scan);

/* Gives the event those that ran since that scan, unless they are too many. */
void suspects_since(const struct suspects *all, uint64_t scan, struct event *event);
