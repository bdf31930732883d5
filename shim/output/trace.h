/* CUPOOL_TRACE: one CSV row for each call. Rows are queued under the ledger's lock, which keeps
 * them in the order of their totals, and are formatted and written outside it. */
#pragma once

#include "shim/system/lock.h"
#include "tracker/schema.h"

struct trace_row {
    enum trace_action action;
    enum memory_kind kind;
    uint64_t address, bytes;
    const void *stream;
    int device;
    unsigned context, flags;
    int64_t site; /* -1: none */
    bool hit;
    uint64_t live_bytes, idle_bytes;
};

void trace_start(struct lock *ledger_lock);
bool trace_is_on(void);

/* Before taking the lock: notes the thread and the time for the rows that it will add. */
void trace_prepare(void);
/* Returns whether trace_flush is due. */
bool trace_add(const struct trace_row *row);
void trace_flush(void);
