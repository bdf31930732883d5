/* Reads an allocation trace row by row: cupool's, RMM's, or any CSV with the columns Action,
 * Pointer and Size. It may be gzipped. */
#pragma once

#include "tracker/schema.h"

#define TRACE_MAX_LINE 65536
#define TRACE_MAX_LINES 1000000000
#define TRACE_MAX_SIZE ((uint64_t)1 << 48)
#define TRACE_MAX_DEVICES 256

struct trace_row {
    enum trace_action action;
    enum memory_kind kind;
    uint64_t pointer, size, device, context, flags;
    uint64_t thread;  /* 0 if unknown */
    uint64_t time_ns; /* since the first row, never falling; 0 if the trace has no times */
};

struct trace;

/* Takes over the descriptor. */
struct trace *trace_open(int descriptor);
void trace_close(struct trace *trace);

/* False at the end, or once there is a problem. */
bool trace_next(struct trace *trace, struct trace_row *row);
bool trace_rewind(struct trace *trace);
bool trace_has_times(const struct trace *trace);

/* Stops the reading, with the current line's number before the reason. Always false. */
bool trace_refuse(struct trace *trace, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* NULL if nothing is wrong. */
const char *trace_problem(const struct trace *trace);
