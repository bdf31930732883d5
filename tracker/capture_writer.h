/* Writes the capture, as docs/capture-format.md describes it. */
#pragma once

#include "tracker/snapshot.h"

#define MAX_DEVICES 128

struct process_identity {
    const char *program, *host;
    int pid, rank; /* rank -1: none */
    int64_t started;
    const struct setting *settings; /* ends with a NULL name */
};

/* Who held what at one moment. It is one allocation. */
struct holdings {
    int event; /* the out-of-memory that it is for; or -1 */
    unsigned device_count, count;
    struct device devices[MAX_DEVICES];
    struct holding items[];
};

enum { AT_OUT_OF_MEMORY, AT_THE_END, HOLDINGS_COUNT };

/* All that a capture needs from outside the tracker. */
struct capture_figures {
    const char *reason;
    const struct process_identity *process;
    const char *const *notices; /* ends with NULL */
    struct pool_totals pool;
    uint64_t peak_reserved_bytes;
    struct object_counts objects[OBJECT_TYPE_COUNT];
    struct device devices[MAX_DEVICES];
    unsigned device_count;
    int exit_status;                           /* -1 before the end */
    const char *const *pools_off;              /* ends with NULL */
    struct holdings *holdings[HOLDINGS_COUNT]; /* each may be NULL */
    char *keepers;                             /* a list in JSON; or NULL */
};

/* Of the driver's blocks. */
struct totals capture_totals(const struct snapshot *snapshot,
                             const struct capture_figures *figures);

/* Returns 0 or an errno value. Needs no lock. */
int capture_write(int fd, const struct snapshot *snapshot, const struct capture_figures *figures);
