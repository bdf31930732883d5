/* Runs a trace through the pool's policy, on devices that are only numbers. */
#pragma once

#include "shim/options/options.h"
#include "tools/command/replay/trace.h"

#define REPLAY_MAX_BLOCKS 8000000 /* live and idle at once */
#define REPLAY_MAX_CONTEXTS 4096
#define REPLAY_MAX_PASSES 100

struct replay_settings {
    const struct options *options;
    uint64_t device_bytes, host_bytes; /* at most TRACE_MAX_SIZE */
    unsigned passes;
    void (*progress)(unsigned pass, uint64_t rows); /* or NULL */
};

struct replay_pass {
    uint64_t allocs, frees; /* that succeeded; each would be a driver call with no cache */
    uint64_t hits, out_of_memory;
    uint64_t driver_allocs, driver_frees;
    uint64_t evicted, decayed, flushed; /* idle blocks given back */
    /* Rows that could not be replayed as they stand. */
    uint64_t unpooled, unmatched_frees, missing_frees;
};

struct replay_result {
    struct replay_pass passes[REPLAY_MAX_PASSES];
    uint64_t peak_live_bytes;     /* as requested */
    uint64_t peak_uncached_bytes; /* what the driver would have set aside with no cache */
    uint64_t peak_reserved_bytes;
};

/* False if the trace has a problem. */
bool replay_trace(struct trace *trace, const struct replay_settings *settings,
                  struct replay_result *result);
