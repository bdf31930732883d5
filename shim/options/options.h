/* The CUPOOL_ settings. One table feeds the parser, the command's flags and help, and the docs. */
#pragma once

#include "shim/options/values.h"

#define OPTION_PREFIX "CUPOOL_"

struct options {
    int mode; /* enum mode */
    struct size_option max_cached, max_cached_host, max_cached_registered;
    struct size_option max_block, max_slack, limit, min_growth;
    uint64_t decay_ns, interval_ns; /* OPTION_NEVER: off */
    int free_mode;                  /* enum free_mode */
    int fill;                       /* enum fill */
    /* Empty for "none". All but `suppress` may hold % patterns; `log` may be "stderr" or "stdout".
     */
    char output[PATH_MAX], log[PATH_MAX], trace[PATH_MAX], suppress[PATH_MAX];
    int stack_depth, leak_exit_code;
    int signal; /* 0: none */
    int tensors, why;
    int guard; /* enum guard_mode */
    uint64_t guard_before, guard_after;
    struct size_option quarantine;
    int copy_threads; /* or OPTION_AUTO_THREADS */
    int see_through;  /* the frameworks' own pools are off */
};

static inline bool options_cache(const struct options *options)
{
    return options->mode == MODE_FULL || options->mode == MODE_POOL;
}

static inline bool options_track(const struct options *options)
{
    return options->mode == MODE_FULL || options->mode == MODE_TRACK;
}

static inline bool options_guard(const struct options *options)
{
    return options->guard != GUARD_OFF && options->mode == MODE_FULL;
}

/* Rounded up, so that the program's pointer is as aligned as it may count on. */
static inline uint64_t options_zone_before(const struct options *options, bool pinned)
{
    uint64_t alignment = pinned ? 4096 : 512;
    return (options->guard_before + alignment - 1) & ~(alignment - 1);
}

struct option_row {
    const char *name;     /* without the prefix */
    const char *fallback; /* the default, as text */
    const char *help;
    /* NULL on success; else what was expected, with the field left alone. */
    const char *(*parse)(const char *text, void *field);
    size_t offset;
};

extern const struct option_row OPTION_TABLE[];
extern const size_t OPTION_COUNT;

void options_set_defaults(struct options *options);

/* NULL on success; else what was expected, such as "a size such as 512M or 50%". */
const char *options_set(struct options *options, const struct option_row *row, const char *text);

/* Defaults, then every CUPOOL_ variable of `environment`. A bad value or an unknown name keeps the
 * default and is described to `complain`, once, as in "CUPOOL_MODE=fast: expected ...". An empty
 * value means the default. Returns the number of complaints. */
int options_read(struct options *options, char *const *environment,
                 void (*complain)(const char *problem, void *context), void *context);

/* The bytes that `size` means where `total` is 100%: UINT64_MAX if unlimited, `automatic` if auto.
 */
uint64_t options_bytes(struct size_option size, uint64_t total, uint64_t automatic);
