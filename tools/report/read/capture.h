/* One capture as the library wrote it (docs/capture-format.md), checked but not yet explained. */
#pragma once

#include "tools/base/files.h"
#include "tools/report/report.h"

enum {
    CAPTURE_MAX_BYTES = 512 << 20,
    CAPTURE_MAX_ITEMS = 1 << 22, /* in one of the top-level lists */
    CAPTURE_MAX_DEPTH = 1024,    /* frames in a stack; names in a frame */
};

struct source_name {
    const char *function, *file; /* "" if unknown */
    uint32_t line;
};

/* What one return address stands for: several calls if some were inlined, innermost first. */
struct source_names {
    struct source_name *items;
    size_t count;
};

struct captured_module {
    const char *path, *build_id;
};

struct captured_frame {
    bool python, entry;
    int module; /* -1 for none */
    uint64_t offset;
    struct source_names names; /* a Python frame has one; a native frame none until resolved */
};

struct index_list {
    uint32_t *items;
    size_t count;
};

struct captured_stack {
    struct index_list native, python;
    bool native_truncated, python_truncated;
};

struct number_list {
    uint64_t *items;
    size_t count;
};

struct rise {
    uint64_t count; /* 0 if the site has no rise */
    uint64_t first_call, last_call, first_us, last_us, driver_us, held_us, window_calls;
    bool ended; /* whether `held_us` applies */
    bool freed_at_exit;
    struct number_list highs, counts; /* of equal length */
};

struct floor_steps {
    struct floor_step *items;
    size_t count;
};

struct captured_floor {
    struct floor_figures figures;
    struct floor_steps steps, fallen;
};

struct captured_site {
    uint64_t id;
    size_t stack;
    enum memory_kind kind;
    int device;
    const char *pool, *backs; /* or NULL */
    int object;               /* the type of what it makes; NO_OBJECT for blocks */
    struct site_figures figures;
    uint64_t fastest_alloc_ns; /* 0 if none reached the driver */
    struct histogram sizes, lifetimes_us;
    struct rise rise;
    struct captured_floor floor;
    struct number_list levels;
};

struct captured_event {
    struct event details; /* but for its process and stacks */
    size_t stack;
    int64_t block_site, freed_stack; /* -1 for none */
    size_t launch_stacks[MAX_SUSPECTS];
};

/* A device's figures, or else what a site held. */
struct captured_holding {
    int event; /* -1 for the end */
    bool is_device;
    struct device device;
    struct holding held;
};

struct captured_keeper {
    uint64_t site;
    struct keeper keeper;
};

struct captured_copies {
    size_t stack;
    struct copy_figures figures;
};

struct source_line {
    const char *file, *text;
    uint32_t line;
};

struct span {
    size_t start, end;
};

struct capture {
    struct process process;
    struct pool_totals pool;
    struct object_counts objects[OBJECT_TYPE_COUNT];
    struct captured_module *modules;
    struct captured_frame *frames;
    struct captured_stack *stacks;
    struct captured_site *sites; /* the driver's, the tensors' and the objects' */
    struct source_line *sources;
    struct captured_holding *holdings;
    struct captured_keeper *keepers;
    struct captured_copies *copies;
    const char **pools_off;
    uint64_t work;
    bool has_floors;     /* else growth is judged by each site's rise */
    bool tells_of_pools; /* an older library wrote none of these */
    size_t holding_count, keeper_count, pools_off_count, source_count, copies_count;
    struct captured_event *events;
    const char **notices, **suppressions;
    size_t module_count, frame_count, stack_count, site_count, event_count, notice_count,
        suppression_count;

    /* Where the parts that capture_save rewrites lie in the text; an absent one is empty. */
    const char *text;
    struct span frames_span, suppressions_span, sources_span;
    size_t closing_brace;
    struct arena *arena;
};

/* Strings and the contents of `process` go to `lasting`, and outlive the capture. The text must
 * stay as it is until capture_free. NULL on failure. */
struct capture *capture_parse(const char *text, struct arena *lasting, struct failure *failure);
void capture_free(struct capture *capture);

/* Whether a file's first bytes are those of a capture. */
bool capture_recognised(const char *text);

/* Replaces `path` with the capture's text, plus its frames' names, suppressions and sources. */
bool capture_save(const struct capture *capture, const char *path, struct failure *failure);
