/* Where blocks come from: the driver, or a pool that carves the driver's blocks. Each source has
 * its own sites and totals, so the same address can be in two at once and nothing counts twice. */
#pragma once

#include "tracker/timeline.h"

#define MAX_SOURCES 18
#define MAX_SOURCE_NAME 47
#define DRIVER_SOURCE 0
/* Of sites that make objects, not blocks. Their kind is an object's type, each counts as one live
 * byte, and `bytes` is what they were seen to cost. It has no totals. */
#define OBJECT_SOURCE (MAX_SOURCES - 2)
/* Of sites that copy pageable memory. A copy counts as a block that is freed at once, and a staged
 * one as a hit. */
#define COPY_SOURCE (MAX_SOURCES - 1)

struct source {
    uint64_t live_bytes, peak_live_bytes, peak_ns;
    uint64_t peaks; /* how many new peaks there have been */
    struct timeline timeline;
    char name[MAX_SOURCE_NAME + 1];
};

struct sources {
    unsigned added;
    struct source all[MAX_SOURCES];
};

extern struct sources *source_table;

/* The number of the source with that name, which is added if it is new; -1 past the limit. */
int sources_open(const char *name);
unsigned sources_count(void);
struct source *sources_get(unsigned number);
