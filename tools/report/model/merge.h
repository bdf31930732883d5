/* Adding sites together, and putting them in order. */
#pragma once

#include "tools/report/report.h"

/* Sites that are equal in these respects, and in kind, become one. */
enum merge_by {
    MERGE_BY_ID,
    MERGE_BY_STACK,   /* frames and device: within one capture */
    MERGE_BY_SOURCE,  /* source line and holder: across captures, taking the worst verdict */
    MERGE_BY_VERDICT, /* source line, holder and verdict: report.lines */
};

struct site_set {
    struct arena *arena;
    enum merge_by by;
    struct table *index;
    struct site **sites;
    size_t count;
};

/* Adds a copy, or merges it into its equal. Returns the set's site. */
struct site *site_set_add(struct site_set *set, const struct site *site);
/* The set's sites as a sorted array. */
struct site *site_set_sorted(const struct site_set *set, enum sort_order order);

/* Adds to the keeper with that path, which must be interned, or as a new one. */
void keepers_add(struct arena *arena, struct keepers *keepers, struct keeper more);
