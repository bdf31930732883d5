/* Builds a report from captures, taken one at a time so that only one is ever in memory. */
#pragma once

#include "tools/report/read/capture.h"
#include "tools/report/read/suppressions.h"

/* Which sites to keep. Totals, the headline and advice always cover them all. */
struct selection {
    unsigned kinds;    /* a bit for each enum memory_kind; 0 for all */
    int device;        /* -1 for all */
    const char *match; /* a pattern for any frame; or NULL */
};

struct build_options {
    struct selection selection;
    enum sort_order sort;
    bool merge_by_line;       /* for many captures; else only equal stacks merge */
    bool keep_sites_apart;    /* even those with equal stacks, so that each id is listed */
    bool with_levels;         /* for a chart */
    const char *debug_folder; /* or NULL */
    int event; /* -1; or the one event to keep, with only the sites that explain it */
};

#define BUILD_DEFAULTS                                                                             \
    ((struct build_options){.selection.device = -1, .sort = SORT_WORST, .event = -1})

struct builder;

struct builder *builder_new(const struct build_options *options, size_t capture_count);
/* The arena of the report to come, for capture_parse and suppressions_parse. */
struct arena *builder_arena(const struct builder *builder);
/* Rules for every capture added from now on, beside those saved in it. */
bool builder_suppress(struct builder *builder, const char *path, struct failure *failure);
/* The rules in force are added to the capture's own, ready for capture_save. */
void builder_add(struct builder *builder, struct capture *capture, const char *path);
void builder_name_frames(struct builder *builder, struct capture *capture);
/* Ends the builder. */
struct report *builder_finish(struct builder *builder);
