/* The report: one or more captures with their names resolved and their verdicts given.
 * Every view reads this model and nothing else. All of it is owned by the report and lives until
 * report_free. Strings are valid UTF-8 and never NULL unless said, but may hold any character:
 * each view escapes them for its own medium. Bytes are as requested. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum memory_kind {
    KIND_DEVICE,
    KIND_PINNED,
    KIND_REGISTERED,
    KIND_MANAGED,
    KIND_ASYNC,
    KIND_VIRTUAL,
    KIND_ARRAY,
    KIND_COUNT
};

/* Worst first. */
enum verdict {
    VERDICT_LEAKED,
    VERDICT_GROWING,
    VERDICT_LIBRARY,
    VERDICT_SUPPRESSED,
    VERDICT_FREED,
    VERDICT_COUNT
};

enum event_type {
    EVENT_OUT_OF_MEMORY,
    EVENT_DOUBLE_FREE,
    EVENT_INVALID_FREE,
    EVENT_FAILED_FREE,
    EVENT_ALREADY_REGISTERED,
    EVENT_TYPE_COUNT
};

enum object_type { OBJECT_CONTEXTS, OBJECT_STREAMS, OBJECT_EVENTS, OBJECT_MODULES, OBJECT_COUNT };

/* As spelled in captures and in the JSON report. */
extern const char *const kind_names[KIND_COUNT];
extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const event_names[EVENT_TYPE_COUNT];
extern const char *const object_names[OBJECT_COUNT];

/* Whose code a frame is. */
enum code_owner {
    CODE_USER,
    CODE_PACKAGE,     /* a library or an installed package */
    CODE_SYSTEM,      /* the driver, cudart, Thrust, a standard library */
    CODE_INTERPRETER, /* CPython and its foreign-function glue */
};

/* Interned: within one report, equal frames are the same pointer. */
struct frame {
    uint32_t id;          /* index into report.frames */
    const char *function; /* demangled and shortened; "libx.so+0x1a2b" if it has no name */
    const char *file;     /* "" if unknown */
    uint32_t line;        /* 0 if unknown */
    const char *module;   /* the binary's path; "" for Python frames and code in no binary */
    bool python;
    bool named;       /* false if `function` is only a module and an offset */
    bool binary_lost; /* its binary is gone or has changed, so it could not be named */
    enum code_owner owner;
    const char *holder; /* the library that keeps what is allocated through here; or NULL */
};

/* Native and Python frames woven together, innermost first, with the interpreter's folded away. */
struct call_stack {
    const struct frame *const *frames;
    size_t count;              /* 0 for the callsites past the tracker's limits */
    const struct frame *where; /* the user's line, or the best frame there is; never NULL */
    size_t where_index;        /* of `where` in `frames`; 0 if there are none */
    const char *holder;        /* the library between the driver and `where`; or NULL */
    bool truncated;
};

struct bucket {
    uint64_t le, count; /* `le` is a power of two */
};

struct histogram {
    struct bucket *buckets; /* rising, none empty */
    size_t count;
};

/* Everything here adds up when sites are merged. */
struct site_figures {
    uint64_t allocs, frees, bytes, hits, misses;
    uint64_t leaked_bytes, leaked_blocks;       /* not freed, whatever the verdict */
    uint64_t reclaimed_bytes, reclaimed_blocks; /* the part of those that died with a context */
    uint64_t peak_bytes, at_peak_bytes;         /* its own peak; its share of the process's */
    uint64_t driver_allocs, driver_alloc_ns, driver_frees, driver_free_ns;
    uint64_t repeats;
    uint64_t saved_ns;     /* by the cache: an estimate */
    uint64_t growth_bytes; /* a growing site's highest level; else 0 */
    uint64_t growth_steps; /* and how many new highs led there */
};

/* What one process adds to a site. */
struct share {
    const struct process *process;
    uint64_t leaked_bytes, peak_bytes;
};

struct site {
    uint64_t id; /* as in the trace; the first one's, if several were merged */
    enum memory_kind kind;
    int device; /* -1 if several were merged */
    enum verdict verdict;
    bool growing;
    bool freed_at_exit;      /* it grew, and was freed only as the program shut down */
    struct call_stack stack; /* the weightiest one's, if several were merged */
    size_t stack_count;      /* how many sites with differing stacks were merged, at least 1 */
    struct site_figures figures;
    struct histogram sizes, lifetimes_us;
    struct share *shares; /* one for each process that has the site */
    size_t share_count;
    const struct site *next_in_line; /* from a line to its first site, and on through the rest */
};

struct totals {
    uint64_t allocs, frees, hits, misses, invalid_frees, failed_frees, out_of_memory, calls;
    uint64_t peak_live_bytes, peak_reserved_bytes; /* over several processes, the sum of peaks */
    uint64_t leaked_bytes, leaked_blocks;          /* everything unfreed, whoever holds it */
};

struct pool_totals {
    uint64_t idle_bytes, idle_blocks, evicted, decayed, flushed, uncached;
};

struct object_counts {
    uint64_t created, live, reclaimed;
};

/* Over all sites of one verdict, before any filter. */
struct verdict_totals {
    uint64_t sites, leaked_bytes, leaked_blocks, reclaimed_bytes;
};

struct timeline {
    uint64_t step_us;
    size_t count; /* at most 512 */
    uint64_t *live_bytes, *idle_bytes;
};

struct device {
    int ordinal;
    const char *name;
    uint64_t total_bytes, free_bytes, live_bytes, idle_bytes;
    uint64_t limit_bytes; /* 0 for none */
    uint64_t unexplained_bytes, unexplained_growth_bytes;
};

struct setting {
    const char *name, *value; /* without CUPOOL_ */
};

struct process {
    const char *path; /* of its capture; "" if it has no file */
    const char *program, *host, *reason;
    const char *python; /* the version; or NULL */
    uint64_t pid;
    int64_t rank; /* -1 for none */
    uint64_t started, elapsed_us, peak_us;
    bool complete;
    bool stands_out; /* it leaks or peaks at far more than the others */
    struct totals totals;
    uint64_t user_leaked_bytes, growth_bytes;
    struct timeline timeline;
    struct device *devices;
    size_t device_count;
    struct setting *settings;
    size_t setting_count;
};

struct event {
    enum event_type type;
    const struct process *process;
    const char *call, *error, *address;
    uint64_t count, time_us, bytes;
    int device;
    struct call_stack stack;
    /* The block concerned and its first free: `where` is NULL in a stack that does not apply. */
    struct call_stack allocated_stack, freed_stack;
    const char *block_address;
    uint64_t block_bytes;
    /* For out-of-memory; a limit of 0 is none. */
    uint64_t free_bytes, total_bytes, live_bytes, idle_bytes, limit_bytes;
};

struct suppression {
    const char *pattern;
    uint64_t sites, bytes, blocks; /* what it hid */
};

struct report {
    bool complete; /* every capture was written at exit; if not, say "still held", not "leaked" */
    struct totals totals;
    struct pool_totals pool;
    struct object_counts objects[OBJECT_COUNT];
    struct verdict_totals verdicts[VERDICT_COUNT];
    uint64_t growing_sites, growth_bytes; /* unsuppressed, whether or not they also leaked */
    uint64_t saved_ns;                    /* an estimate */
    const char *headline;                 /* the verdict in one sentence */
    struct timeline timeline;             /* the sum over processes, each from its own start */

    /* Filtered, and in the order asked for: by default worst first. */
    struct site *sites;
    size_t site_count;
    /* The same sites, merged by `where`, kind and verdict: what a person reads as one entry. */
    struct site *lines;
    size_t line_count;

    const struct frame **frames; /* by id; may hold frames that no site uses */
    size_t frame_count;
    struct process *processes;
    size_t process_count;
    const char *undestroyed;           /* "1 context, 2,000 streams", reclaimed or not; or "" */
    bool objects_notable;              /* far more were left alive than a program needs */
    uint64_t unexplained_growth_bytes; /* the most on any device, in no block; 0 unless notable */
    struct event *events;
    size_t event_count;
    struct suppression *suppressions;
    size_t suppression_count;
    const char **notices, **advice; /* sentences */
    size_t notice_count, advice_count;

    struct arena *arena; /* owns all of the above */
};

void report_free(struct report *report);

/* For people: "512 B", "1.5 MiB"; "1,234,567"; "850 ns", "3.2 ms". The text lives in the returned
 * value, so use it within the expression: printf("%s", human_bytes(n).text). */
struct short_text {
    char text[32];
};
struct short_text human_bytes(uint64_t bytes);
struct short_text human_count(uint64_t count);
struct short_text human_time(uint64_t nanoseconds);
/* "97.5%"; never rounded up to 100. */
struct short_text human_share(uint64_t part, uint64_t whole);

/* What follows a path's last slash. */
const char *base_name(const char *path);
