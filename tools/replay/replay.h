/* Runs a trace through the pool's policy, on devices that are only numbers. */
#pragma once

#include "shim/options/options.h"
#include "tools/replay/trace.h"
#include "tracker/schema.h"

#define REPLAY_MAX_BLOCKS 8000000 /* live and idle at once */
#define REPLAY_MAX_CONTEXTS 4096
#define REPLAY_MAX_PASSES 100

struct replay_settings {
    const struct options *options;
    uint64_t device_bytes, host_bytes; /* at most TRACE_MAX_SIZE */
    unsigned passes;
    void (*progress)(unsigned pass, uint64_t rows); /* or NULL */
};

// clang-format off

/* `allocs` and `frees` are those that succeeded; each would be a driver call with no cache. */
#define PASS_FIELDS(FIELD)                                                                         \
    FIELD(allocs) FIELD(frees) FIELD(hits) FIELD(out_of_memory)                                    \
    FIELD(driver_allocs) FIELD(driver_frees) FIELD(evicted) FIELD(decayed) FIELD(flushed)

/* Peaks, and the first pass's rows that could not be replayed as they stand. */
#define SUMMARY_FIELDS(FIELD)                                                                      \
    FIELD(peak_live_bytes) FIELD(peak_uncached_bytes) FIELD(peak_reserved_bytes)                   \
    FIELD(unpooled_rows) FIELD(unmatched_frees) FIELD(missing_frees)

struct replay_pass { PASS_FIELDS(FIELD_MEMBER) };

struct replay_result {
    SUMMARY_FIELDS(FIELD_MEMBER)
    struct replay_pass passes[REPLAY_MAX_PASSES];
};

// clang-format on

/* False if the trace has a problem. */
bool replay_trace(struct trace *trace, const struct replay_settings *settings,
                  struct replay_result *result);
