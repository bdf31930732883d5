/* Writes the capture, as docs/capture-format.md describes it. */
#pragma once

#include "tracker/snapshot.h"

#define CAPTURE_FORMAT 1
#define NO_LIMIT UINT64_MAX

enum object_type { OBJECT_CONTEXT, OBJECT_STREAM, OBJECT_EVENT, OBJECT_MODULE, OBJECT_TYPE_COUNT };

struct object_counts {
    uint64_t created, live, reclaimed;
};

struct device_figures {
    int device;
    const char *name;
    uint64_t total_bytes, free_bytes, live_bytes, idle_bytes, limit_bytes;
    uint64_t unexplained_bytes, unexplained_growth_bytes;
};

struct pool_figures {
    uint64_t idle_bytes, idle_blocks, peak_reserved_bytes;
    uint64_t evicted, decayed, flushed, uncached;
};

struct process_figures {
    const char *program, *host;
    int pid, rank; /* rank -1: none */
    int64_t started;
    struct setting {
        const char *name, *value;
    } * settings; /* ends with a NULL name */
};

/* All that the capture needs from outside the tracker. */
struct capture_figures {
    const char *reason;
    const struct process_figures *process;
    const char *notice; /* or NULL */
    struct pool_figures pool;
    struct object_counts objects[OBJECT_TYPE_COUNT];
    const struct device_figures *devices;
    unsigned device_count;
};

struct capture_sums {
    uint64_t allocs, frees, hits, misses, leaked_bytes, leaked_blocks;
};

struct capture_sums capture_sum(const struct snapshot *snapshot);

/* Returns 0 or an errno value. Needs no lock. */
int capture_write(int fd, const struct snapshot *snapshot, const struct capture_figures *figures);
