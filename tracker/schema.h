/* What a capture is made of. Each kind of memory, type of event and numeric field is declared here
 * once, for the library that writes captures and for the command that reads and shows them.
 * docs/capture-format.md says what they mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_FORMAT 1
#define IN_USE_STEPS 256
#define MAX_SUSPECTS 4
/* A field with this value is written as null, which reads as 0. */
#define NO_LIMIT UINT64_MAX

/* What a block's address is. The same number can be in each space at once. */
enum address_space { SPACE_POINTER, SPACE_REGISTERED, SPACE_HANDLE, SPACE_ARRAY };

enum kind_trait {
    POOLED = 1,    /* an idle block can serve any request of about its size */
    ON_HOST = 2,   /* it takes no device memory */
    UNCOUNTED = 4, /* it may exceed the device, or is another process's: no limit counts it */
    OUTLIVES_CONTEXT = 8, /* the context that made it does not own it */
};

// clang-format off

/* Its functions are in shim/cuda/kind_NAME.c. */
#define MEMORY_KINDS(KIND)                                                                         \
    KIND(DEVICE,     device,     SPACE_POINTER,    POOLED)                                         \
    KIND(PINNED,     pinned,     SPACE_POINTER,    POOLED | ON_HOST)                               \
    KIND(REGISTERED, registered, SPACE_REGISTERED, ON_HOST)                                        \
    KIND(MANAGED,    managed,    SPACE_POINTER,    POOLED | UNCOUNTED)                             \
    KIND(ASYNC,      async,      SPACE_POINTER,    OUTLIVES_CONTEXT)                               \
    KIND(VIRTUAL,    virtual,    SPACE_HANDLE,     OUTLIVES_CONTEXT)                               \
    KIND(ARRAY,      array,      SPACE_ARRAY,      0)                                              \
    KIND(GRAPH,      graph,      SPACE_POINTER,    OUTLIVES_CONTEXT)                               \
    KIND(IMPORTED,   imported,   SPACE_POINTER,    UNCOUNTED)

/* With what a report calls the event, the failing call's line, and the line that made the block. */
#define EVENT_TYPES(EVENT)                                                                         \
    EVENT(OUT_OF_MEMORY, out_of_memory, "out of memory", "asked for at", "allocated at")           \
    EVENT(DOUBLE_FREE, double_free, "double free", "freed again at", "allocated at")               \
    EVENT(INVALID_FREE, invalid_free, "invalid free", "free called at", "allocated at")            \
    EVENT(FAILED_FREE, failed_free, "failed free", "free called at", "allocated at")               \
    EVENT(ALREADY_REGISTERED, already_registered, "already registered", "registered again at",     \
          "first registered at")                                                                   \
    EVENT(USE_AFTER_FREE, use_after_free, "use after free", "used at", "allocated at")             \
    EVENT(OVERFLOW, overflow, "write or read past the end", "used at", "allocated at")             \
    EVENT(UNDERFLOW, underflow, "write or read before the start", "used at", "allocated at")

/* With how many, at one line and on one device, are more than a program needs: if they kept coming
 * through the run, and if they were left at its end. */
#define OBJECT_TYPES(OBJECT)                                                                       \
    OBJECT(CONTEXT, context, 3, 3)        OBJECT(STREAM, stream, 20, 100)                          \
    OBJECT(EVENT, event, 20, 100)         OBJECT(MODULE, module, 20, 100)                          \
    OBJECT(GRAPH, graph, 20, 100)         OBJECT(GRAPH_EXEC, graph_exec, 20, 100)                  \
    OBJECT(TEXTURE, texture, 20, 100)     OBJECT(SURFACE, surface, 20, 100)                        \
    OBJECT(MEMORY_POOL, memory_pool, 5, 20)

/* Each list of fields makes a record of uint64_t members, and their keys in JSON. A site's fields
 * add up when sites are merged. Those that every hit changes come first, in one cache line. */
#define SITE_FIELDS(FIELD)                                                                         \
    FIELD(allocs) FIELD(frees) FIELD(bytes) FIELD(hits)                                            \
    FIELD(live_bytes) FIELD(peak_bytes) FIELD(at_peak_bytes)                                       \
    FIELD(misses) FIELD(live_blocks) FIELD(reclaimed_bytes) FIELD(reclaimed_blocks)                \
    FIELD(driver_allocs) FIELD(driver_alloc_ns) FIELD(driver_frees) FIELD(driver_free_ns)          \
    FIELD(repeats)

#define TOTALS_FIELDS(FIELD)                                                                       \
    FIELD(allocs) FIELD(frees) FIELD(hits) FIELD(misses)                                           \
    FIELD(invalid_frees) FIELD(failed_frees) FIELD(out_of_memory) FIELD(calls)                     \
    FIELD(peak_live_bytes) FIELD(peak_reserved_bytes) FIELD(leaked_bytes) FIELD(leaked_blocks)

#define POOL_FIELDS(FIELD)                                                                         \
    FIELD(idle_bytes) FIELD(idle_blocks) FIELD(evicted) FIELD(decayed) FIELD(flushed)              \
    FIELD(uncached)

#define OBJECT_FIELDS(FIELD) FIELD(created) FIELD(live) FIELD(reclaimed)

#define MEMORY_FIELDS(FIELD)                                                                       \
    FIELD(total_bytes) FIELD(free_bytes) FIELD(live_bytes) FIELD(idle_bytes) FIELD(limit_bytes)

/* What a device holds outside the process's blocks. No byte is in two of these. */
#define DEVICE_FIELDS(FIELD)                                                                       \
    FIELD(unexplained_bytes) FIELD(unexplained_growth_bytes)                                       \
    FIELD(spare_async_bytes) FIELD(spare_graph_bytes) FIELD(stack_bytes) FIELD(context_bytes)      \
    FIELD(other_process_bytes)

/* See floor.h. `rises` counts the steps that were merged into one. */
#define FLOOR_STEP_FIELDS(FIELD) FIELD(work) FIELD(us) FIELD(level) FIELD(rises)

/* The highest level, the deepest fall from it, and the most work for which a level held that was
 * lost in the end; the last two also as they were before the fall at `fell_at`. */
#define FLOOR_FIELDS(FIELD)                                                                        \
    FIELD(high) FIELD(fall) FIELD(hold) FIELD(fell_at) FIELD(earlier_fall) FIELD(earlier_hold)     \
    FIELD(last_level) /* after the latest allocation */                                            \
    FIELD(largest) FIELD(size_records) /* its largest block, and how often that was outdone */     \
    FIELD(freed_at_exit)

/* Pinned: unused in a pool's half-empty blocks, which the site's tensors keep from going back. */
#define HOLDING_FIELDS(FIELD) FIELD(site) FIELD(bytes) FIELD(pinned_bytes)

#define COPY_FIELDS(FIELD) FIELD(calls) FIELD(staged) FIELD(bytes) FIELD(ns)

#define FIELD_MEMBER(name) uint64_t name;
#define FIELD_KEY(name) #name,

struct site_counts { SITE_FIELDS(FIELD_MEMBER) };
struct totals { TOTALS_FIELDS(FIELD_MEMBER) };
struct pool_totals { POOL_FIELDS(FIELD_MEMBER) };
struct object_counts { OBJECT_FIELDS(FIELD_MEMBER) };
struct memory_figures { MEMORY_FIELDS(FIELD_MEMBER) };
struct floor_step { FLOOR_STEP_FIELDS(FIELD_MEMBER) };
struct floor_figures { FLOOR_FIELDS(FIELD_MEMBER) };
struct holding { HOLDING_FIELDS(FIELD_MEMBER) };
struct copy_figures { COPY_FIELDS(FIELD_MEMBER) };
struct device_figures { DEVICE_FIELDS(FIELD_MEMBER) };

#define KIND_ID(id, ...) KIND_##id,
#define EVENT_ID(id, ...) EVENT_##id,
#define OBJECT_ID(id, ...) OBJECT_##id,

enum memory_kind { MEMORY_KINDS(KIND_ID) KIND_COUNT };
enum event_type { EVENT_TYPES(EVENT_ID) EVENT_TYPE_COUNT };
enum object_type { OBJECT_TYPES(OBJECT_ID) OBJECT_TYPE_COUNT };

// clang-format on

/* Added to the Flags of a trace's row. */
#define TRACE_FOR_FRAMEWORK 256U

enum trace_action { TRACE_ALLOCATE, TRACE_FREE, TRACE_FAILURE, TRACE_RECLAIM };

struct device {
    int ordinal;
    const char *name;
    struct memory_figures memory;
    struct device_figures figures;
    bool knows_other_processes;  /* else they are part of what is unexplained */
    uint32_t stack_limit_set_by; /* the id of a stack; or 0 */
};

struct setting {
    const char *name, *value; /* the name is without CUPOOL_ */
};

/* Each ends with NULL. */
extern const char *const kind_names[], *const event_names[], *const trace_actions[];
extern const char *const object_names[], *const object_plurals[];
extern const char *const site_keys[], *const totals_keys[], *const pool_keys[];
extern const char *const object_keys[], *const memory_keys[], *const device_keys[];
extern const char *const holding_keys[], *const floor_step_keys[], *const floor_keys[];
extern const char *const copy_keys[];

uint64_t field_get(const void *record, size_t index);
void field_set(void *record, size_t index, uint64_t value);
void fields_add(void *sum, const void *record, const char *const *keys);

/* Inline, so that a hook whose kind is a constant pays nothing to ask. */
static inline bool kind_is(enum memory_kind kind, enum kind_trait trait)
{
#define KIND_TRAITS(id, name, space, traits) traits,
    static const uint8_t traits[] = {MEMORY_KINDS(KIND_TRAITS)};
    return traits[kind] & trait;
}

static inline enum address_space kind_space(enum memory_kind kind)
{
#define KIND_SPACE(id, name, space, traits) space,
    static const uint8_t spaces[] = {MEMORY_KINDS(KIND_SPACE)};
    return spaces[kind];
}
