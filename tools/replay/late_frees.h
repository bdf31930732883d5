/* A real free is logged after the driver's call, so its row may follow that of another thread's
 * allocation that was given the same pointer. The replay ends the old block at that allocation;
 * this tells its overtaken free from the new block's own. */
#pragma once

#include <stddef.h>

#include "tools/replay/trace.h"

/* A thread is late with one free at most. Past this many, the oldest is taken to be lost. */
enum { MAX_LATE_FREES = 256 };

struct late_frees {
    struct late_free {
        uint64_t pointer, size;
        uint64_t overtaken_by; /* a thread's own rows are in order, so it is not the late one */
    } items[MAX_LATE_FREES];
    size_t count;
};

/* `allocation` was given the pointer of a live block of `size` bytes. */
void late_frees_expect(struct late_frees *late, const struct trace_row *allocation, uint64_t size);
/* Whether this free is one that was expected, and now no longer is. */
bool late_frees_settle(struct late_frees *late, const struct trace_row *row);
