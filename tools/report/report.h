/* The report: one or more captures with their names resolved and their verdicts given.
 * Every view reads this model and nothing else. All of it is owned by the report and lives until
 * report_free. Strings are valid UTF-8 and never NULL unless said, but may hold any character:
 * each view escapes them for its own medium. Bytes are as requested. */
#pragma once

#include "tools/base/arena.h"
#include "tools/base/format.h"
#include "tracker/schema.h"

/* Worst first. */
enum verdict {
    VERDICT_LEAKED,
    VERDICT_GROWING,
    VERDICT_LIBRARY,
    VERDICT_HELD, /* a tensor, which its pool would take back */
    VERDICT_SUPPRESSED,
    VERDICT_FREED,
    VERDICT_COUNT
};

enum sort_order { SORT_LEAKED, SORT_GROWTH, SORT_PEAK, SORT_CALLS, SORT_TIME, SORT_WORST };

/* As spelled in the JSON report. Each ends with NULL. */
extern const char *const verdict_names[], *const part_names[], *const figure_keys[];

extern const struct event_words {
    const char *title, *call_label, *block_label;
} event_words[];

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
    size_t count;                      /* 0 for the callsites past the tracker's limits */
    const struct frame *where;         /* the user's line, or the best frame there is; never NULL */
    size_t where_index;                /* of `where` in `frames`; 0 if there are none */
    const char *holder;                /* the library between the driver and `where`; or NULL */
    const struct frame *library_frame; /* what a package was doing on behalf of `where`; or NULL */
    bool truncated;
};

struct bucket {
    uint64_t le, count; /* `le` is a power of two */
};

struct histogram {
    struct bucket *buckets; /* rising, none empty */
    size_t count;
};

// clang-format off

/* What the report works out for a site, beside the capture's own fields. These add up too. */
#define DERIVED_FIELDS(FIELD)                                                                      \
    FIELD(leaked_bytes) FIELD(leaked_blocks) /* live or reclaimed, whatever the verdict */         \
    FIELD(saved_ns)                          /* by the cache: an estimate */                       \
    FIELD(growth_bytes) FIELD(growth_steps)  /* a growing site's level, and the highs before it */ \
    FIELD(growth_per_minute) FIELD(growth_per_step)                                                \
    FIELD(slight_growth_bytes) FIELD(pile_up_bytes) FIELD(loading_bytes) /* none is an alarm */

struct site_figures { SITE_FIELDS(FIELD_MEMBER) DERIVED_FIELDS(FIELD_MEMBER) };

// clang-format on

/* What one process adds to a site. */
struct share {
    const struct process *process;
    uint64_t leaked_bytes, peak_bytes;
};

/* What refers to a site's blocks. */
struct keeper {
    const char *path; /* "" for the blocks that nothing was found for */
    uint64_t bytes, blocks;
};

struct keepers {
    struct keeper *items; /* largest first */
    size_t count;
};

/* What a site held at the highest moment of each of its process's steps of `in_use`. */
struct site_levels {
    const struct process *process;
    const uint64_t *changes; /* pairs: a step, and the bytes from then on */
    size_t count;            /* of pairs */
};

#define NO_OBJECT (-1)

struct site {
    uint64_t id; /* as in the trace; the first one's, if several were merged */
    enum memory_kind kind;
    int device;        /* -1 if several were merged */
    const char *pool;  /* that its blocks lie in, which makes them tensors; or NULL */
    const char *backs; /* the pool that carves its blocks; or NULL */
    /* An enum object_type if it makes objects. Its "bytes" then count them, but for `bytes` itself,
     * which is what they were seen to cost. */
    int object;
    const char *source; /* the text of its line; or NULL */
    bool unseen;        /* that pool told of no tensor */
    struct keepers keepers;
    enum verdict verdict;
    bool growing;
    bool freed_at_exit;      /* it grew, and was freed only as the program shut down */
    struct call_stack stack; /* the weightiest one's, if several were merged */
    size_t stack_count;      /* how many sites with differing stacks were merged, at least 1 */
    struct site_figures figures;
    struct histogram sizes, lifetimes_us;
    struct share *shares; /* one for each process that has the site */
    size_t share_count;
    struct site_levels *levels; /* to be added up; only if the build asked for them */
    size_t level_count;
    const struct site *next_in_line; /* from a line to its first site, and on through the rest */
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
    bool has_finding; /* it grew, or it ran to its end and leaked */
    struct timeline timeline;
    struct timeline in_use; /* of tensors and the blocks that hold none; it has no idle bytes */
    struct device *devices;
    size_t device_count;
    struct setting *settings;
    size_t setting_count;
};

/* A launch that ran since the damaged bytes were last seen sound. */
struct launch {
    const char *kernel;
    struct call_stack stack;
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
    struct memory_figures memory; /* for out-of-memory */
    bool survived;                /* the program went on, or ended well */
    bool in_pool;                 /* a framework's pool failed, and not a call of the driver's */
    const struct device_account *account; /* or NULL */
    struct launch launches[MAX_SUSPECTS];
    size_t launch_count;
    bool limited; /* a limit_bytes of 0 is a limit, and not the lack of one */
};

/* In this order; the first three once for each pool. */
enum part_type {
    PART_TENSORS,
    PART_UNUSED,
    PART_UNSEEN,
    PART_LIBRARIES,
    PART_BLOCKS,
    PART_CACHE,
    PART_SPARE_ASYNC,
    PART_SPARE_GRAPH,
    PART_STACKS,
    PART_CONTEXTS,
    PART_OTHER_PROCESSES,
    PART_REST
};

struct part {
    enum part_type type;
    const char *pool; /* or NULL */
    uint64_t bytes;
    /* Largest first, with their share as leaked_bytes. Of unused memory, the lines that pin it. */
    struct site *lines;
    size_t line_count;
};

/* A device's memory at one moment, with no byte in two parts. */
struct device_account {
    const struct process *process;
    struct device device;
    bool at_out_of_memory; /* else at the program's end, or at the capture */
    bool has_pools;
    struct part *parts;
    size_t part_count;
};

/* One line's large pageable copies. */
struct copies {
    const struct frame *where;
    struct copy_figures figures;
};

struct suppression {
    const char *pattern;
    uint64_t sites, bytes, blocks; /* what it hid */
};

struct report {
    bool complete; /* every capture was written at exit; if not, say "still held", not "leaked" */
    struct totals totals;
    struct pool_totals pool;
    struct object_counts objects[OBJECT_TYPE_COUNT];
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

    /* The driver's blocks behind the tensors, which stand in for them in `sites` and `lines`. */
    struct site *pool_blocks;
    size_t pool_block_count;
    uint64_t pool_bytes;            /* unfreed, of those */
    struct site_figures of_tensors; /* summed, before any filter */
    struct site *object_lines;      /* one for each line and type, worst first; --match applies */
    size_t object_line_count;
    const char
        *object_findings; /* "2,000 events, 4 contexts", at the lines that are alarms; or "" */
    struct device_account **accounts;
    size_t account_count;
    struct copies *copies;
    size_t copies_count;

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

/* Adds an interned sentence, unless the report has it or has too many. */
void report_add_notice(struct report *report, const char *notice);

bool report_has_finding(const struct report *report);
/* A double free, or an access outside a live block. Other failed calls may be a library's probes.
 */
bool report_has_stray_use(const struct report *report);
/* Whether a process that ran to its end left it unfreed. If not, it is only still held. */
bool site_was_left(const struct site *site);
/* What its undestroyed objects take of the device, as far as that was measured; else 0. */
uint64_t objects_cost(const struct site *line);

/* Whether the site counts against the user's code: it leaked or grew. */
bool site_is_alarm(const struct site *site);
/* Whether its blocks are a pool's whose tensors are tracked, and stand in for it. */
bool site_stands_behind_tensors(const struct site *site);
/* What the order goes by: for SORT_WORST, the larger of the bytes unfreed and grown. */
uint64_t site_weight(const struct site *site, enum sort_order order);

/* The guard found it afterwards, so `stack` is where that was, and no call failed. */
bool event_is_damage(const struct event *event);
/* Of its address from its block's start. */
int64_t event_offset(const struct event *event);
bool event_is_access(const struct event *event);
bool event_is_on_host(const struct event *event);

/* The value of CUPOOL_name in that process, or NULL. */
const char *process_setting(const struct process *process, const char *name);
/* Whether that setting was given, and as no word for off. */
bool process_has_on(const struct process *process, const char *name);
bool same_process(const struct process *a, const struct process *b);
