/* Any bytes as an environment, with NUL between its entries, and the first entry as the value of
 * every option. A refused value changes nothing, and an accepted one is safe to use. */
#include "shim/options/options.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ENTRIES 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool truth)
{
    if (!truth)
        abort();
}

/* The library expands a pattern without looking out for its end. */
static void check_pattern(const char *pattern)
{
    require(strnlen(pattern, PATH_MAX) < PATH_MAX);
    for (const char *at = pattern; (at = strchr(at, '%')); at++) {
        require(*++at);
        if (*at == 'q')
            require(at[1] == '{' && (at = strchr(at, '}')));
    }
}

static void check_size(struct size_option size)
{
    const uint64_t total = (uint64_t)80 << 30;
    uint64_t bytes = options_bytes(size, total, 0);
    require(size.form != SIZE_PERCENT || bytes <= total);
}

static void check_options(const struct options *options)
{
    check_pattern(options->output);
    check_pattern(options->log);
    check_pattern(options->trace);
    check_size(options->max_cached);
    check_size(options->limit);
    require(strnlen(options->suppress, PATH_MAX) < PATH_MAX);
    require(options->stack_depth >= 0 && options->stack_depth <= OPTION_MAX_STACK_DEPTH);
    require(options->leak_exit_code >= 0 && options->leak_exit_code <= 255);
    require(options->signal >= 0 && options->signal <= SIGRTMAX && options->signal != SIGKILL);
}

static void check_complaint(const char *problem, void *count)
{
    for (; *problem; problem++)
        require((unsigned char)*problem >= ' ');
    ++*(int *)count;
}

static void try_as_every_value(const char *text)
{
    static struct options options;
    static char before[sizeof options];
    options_set_defaults(&options);
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        memcpy(before, &options, sizeof before);
        if (options_set(&options, &OPTION_TABLE[i], text))
            require(memcmp(before, (const char *)&options, sizeof before) == 0);
    }
    check_options(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct options options;
    char *text = calloc(1, size + 1), *entries[MAX_ENTRIES + 1] = {0};
    int complaints = 0;
    if (!text)
        return 0;
    memcpy(text, data, size);
    for (size_t i = 0, at = 0; i < MAX_ENTRIES && at < size; at += strlen(entries[i++]) + 1)
        entries[i] = text + at;
    int said = options_read(&options, entries, check_complaint, &complaints);
    require(said == complaints);
    check_options(&options);
    try_as_every_value(text);
    free(text);
    return 0;
}
