/* What changed between two reports: two moments of one process, or runs of two builds. */
#pragma once

#include "tools/report/report.h"

/* One source line on both sides. A side that lacks the line has NULL. */
struct change {
    const struct site *before, *after;
    int64_t bytes, blocks;            /* the rise in what is unfreed */
    int64_t growth_bytes, peak_bytes; /* the rise in those, between runs; 0 unless it is notable */
};

struct diff {
    const struct report *before, *after;
    bool same_process;
    struct change *changes; /* the largest rise first */
    size_t count;
    bool is_worse; /* a line leaks or grows anew, or by more; or more objects pile up */
};

/* The diff lives as long as both reports. */
struct diff diff_reports(const struct report *before, const struct report *after);
