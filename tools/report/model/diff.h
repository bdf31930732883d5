/* What changed between two reports: two moments of one process, or runs of two builds. */
#pragma once

#include "tools/report/report.h"

/* One source line on both sides. A side that lacks the line has NULL. */
struct change {
    const struct site *before, *after;
    int64_t bytes, blocks; /* the rise in what is unfreed */
};

struct diff {
    const struct report *before, *after;
    bool same_process;
    struct change *changes; /* the largest rise first */
    size_t count;
};

/* The diff lives as long as both reports. */
struct diff diff_reports(const struct report *before, const struct report *after);
