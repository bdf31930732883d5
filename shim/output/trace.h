/* CUPOOL_TRACE: one CSV row for each call. But for trace_start, hold the ledger's lock, which
 * keeps the rows in the order of their totals. */
#pragma once

#include "tracker/tracker.h"

struct trace_row {
    const char *action;
    uint64_t address, bytes;
    const void *stream;
    enum memory_kind kind;
    int device;
    unsigned context, flags;
    int64_t site; /* -1: none */
    bool hit;
    uint64_t live_bytes, idle_bytes;
};

void trace_start(void);
void trace_add(const struct trace_row *row);
void trace_flush(void);
